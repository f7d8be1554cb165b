package process

import (
	"debug/elf"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// gdb leaves unchanged mappings out of a core, and lld begins a segment in the middle of a page.
func TestPermissionsAreGuessedWithLargePages(t *testing.T) {
	const base, page = 0x7f0000000000, 64 << 10
	image := &elfimage.Image{Bias: base, Segments: []elfimage.Segment{
		{Type: elf.PT_LOAD, Flags: elf.PF_R, Range: mem.Span(0, 0x5678)},
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Offset: 0x5678, Range: mem.Span(page+0x5678, 0x2000)},
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_W, Offset: 0x7678, Range: mem.Span(2*page+0x7678, 0x100)},
	}}
	p := &Process{}
	for i := range mem.Addr(3) {
		p.Mappings = append(p.Mappings, Mapping{Range: mem.Span(base+i*page, page), Path: "/lib.so"})
	}
	p.Modules = []*Module{p.newModule(p.Mappings, image)}
	for i, mapping := range p.Mappings {
		if p.GuessPermissions(&mapping); mapping.Execute != (i == 1) || mapping.Write != (i == 2) {
			t.Errorf("mapping %d: %+v", i, mapping)
		}
	}
}
