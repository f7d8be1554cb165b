package libc

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

func TestFindUnloaded(t *testing.T) {
	const heap, start, end = 0x7f0004000000, 0x7f0009000000, 0x7f0009004018
	const bounds, record = 0x108, 0x200 // offsets in the heap
	for _, c := range []struct {
		name string
		addr mem.Addr
		text string
		want string
	}{
		{"whole name", start + 0x1100, "/opt/libcodec.so\x00", "/opt/libcodec.so"},
		{"the block's size over its end", start + 0x1100, "/opt/lib\xc0\x04\x00\x00\x00\x00\x00\x00", "/opt/lib…"},
		{"past the library", end + 0x1000, "/opt/libcodec.so\x00", ""},
		// The pointer before the bounds is aligned to a page by chance, and makes a range with their start.
		{"below the library", start - 0x1000, "/opt/libcodec.so\x00", ""},
	} {
		data := make([]byte, 0x2000)
		for offset, word := range map[int]uint64{
			bounds - 8: heap + 0x1000, bounds: start, bounds + 8: end, bounds + 48: 4, bounds + 56: heap + bounds + 16, record: heap + record + 24,
		} {
			binary.LittleEndian.PutUint64(data[offset:], word)
		}
		copy(data[record+24:], c.text)
		p := &process.Process{
			CPU: arch.AMD64(), Mappings: []process.Mapping{{Range: mem.Span(heap, 0x2000), Read: true, Write: true}},
			Memory: &mem.Memory{Source: mem.Image{heap: data}, Order: binary.LittleEndian, WordSize: 8},
		}
		got := ""
		if library := FindUnloaded(p, c.addr); library != nil {
			got = library.Path
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
