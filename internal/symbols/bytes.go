package symbols

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zlib"

	"corewalk/internal/native/elfimage"
)

// clip returns as much of data[offset:offset+size] as there is.
func clip(data []byte, offset, size uint64) []byte {
	data = data[min(offset, uint64(len(data))):]
	return data[:min(size, uint64(len(data)))]
}

func untilZero(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

// nameAt returns an entry of a string table, or its first bytes.
func nameAt(table []byte, offset uint32) string {
	return untilZero(clip(table, uint64(offset), elfimage.LongestName))
}

// sectionContents returns what a file has of a DWARF section, unpacked.
func sectionContents(file []byte, offset, size uint64) []byte {
	const packedHeader = 12
	data := clip(file, offset, size)
	if !bytes.HasPrefix(data, []byte("ZLIB")) || len(data) < packedHeader {
		return data
	}
	reader, err := zlib.NewReader(bytes.NewReader(data[packedHeader:]))
	if err != nil {
		return nil
	}
	unpacked, _ := io.ReadAll(io.LimitReader(reader, elfimage.LargestUnpacked(file))) // damage costs the rest
	return unpacked
}
