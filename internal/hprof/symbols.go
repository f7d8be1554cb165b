package hprof

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// Symbols reads all the names in the file, in modified UTF-8, by their ids. Few questions need any but those of
// classes, fields and frames.
func (f *File) Symbols() map[mem.Addr][]byte {
	const afterVersion = 4 + 8
	symbols, c := map[mem.Addr][]byte{}, mem.NewCursor(f.data, binary.BigEndian)
	c.CString()
	for c.Bytes(afterVersion); c.Left() > 0 && c.Err() == nil; {
		tag, _, length := c.U8(), c.U32(), int(c.U32())
		if body := c.Bytes(length); tag == TagString && c.Err() == nil && length >= f.IDSize {
			symbols[f.ID(body)] = body[f.IDSize:]
		}
	}
	return symbols
}
