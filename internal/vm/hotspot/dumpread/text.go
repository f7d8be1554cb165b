package dumpread

import (
	"encoding/binary"
	"unicode/utf16"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// text returns what a java.lang.String holds.
func (d *Dump) text(id mem.Addr) (string, bool) {
	s, found := d.Find(id)
	if !found || s.Class.Name != "java.lang.String" {
		return "", false
	}
	array, found := d.Find(d.fieldOf(s, "", "value").ref())
	var units []uint16
	switch data := array.Data; {
	case !found:
	case array.Class.Element == hprof.Char:
		for ; len(data) >= 2; data = data[2:] {
			units = append(units, binary.BigEndian.Uint16(data))
		}
	case d.fieldOf(s, "", "coder").bits() != 0:
		for ; len(data) >= 2; data = data[2:] {
			units = append(units, binary.LittleEndian.Uint16(data))
		}
	default:
		for _, unit := range data {
			units = append(units, uint16(unit))
		}
	}
	return string(utf16.Decode(units)), found
}
