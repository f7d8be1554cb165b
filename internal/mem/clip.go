package mem

import "bytes"

// Clip returns as much of data[offset:offset+size] as there is.
func Clip(data []byte, offset, size uint64) []byte {
	data = data[min(offset, uint64(len(data))):]
	return data[:min(size, uint64(len(data)))]
}

// TextAt returns the text at an offset in a string table, up to its zero byte or the given length.
func TextAt(table []byte, offset uint32, longest uint64) []byte {
	text, _, _ := bytes.Cut(Clip(table, uint64(offset), longest), []byte{0})
	return text
}
