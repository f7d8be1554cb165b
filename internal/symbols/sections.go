package symbols

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// nameAt returns an entry of a string table, or its first bytes.
func nameAt(table []byte, offset uint32) string {
	return string(mem.TextAt(table, offset, elfimage.LongestName))
}

// section is where a PE or Mach-O file stores a section. Its name is spelled as in ELF.
type section struct {
	name         string
	offset, size uint64
	// cut says that the name fills its field, and so may be longer.
	cut bool
}

type sections []section

// named also finds a section that Go's linker has packed and marked with a z, or whose name Mach-O has cut.
func (all sections) named(name string) *section {
	for i, s := range all {
		for _, spelled := range []string{name, ".z" + name[1:]} {
			if s.name == spelled || s.cut && strings.HasPrefix(spelled, s.name) {
				return &all[i]
			}
		}
	}
	return nil
}

func (all sections) has(name string) bool { return all.named(name) != nil }

// reader returns a function that gives what a file has of a section, unpacked.
func (all sections) reader(file []byte) func(name string) []byte {
	return func(name string) []byte {
		const packedHeader = 12
		s := cmp.Or(all.named(name), &section{})
		data := mem.Clip(file, s.offset, s.size)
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
}
