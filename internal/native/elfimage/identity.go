package elfimage

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"

	"corewalk/internal/mem"
)

// ErrNoEvidence says that memory holds nothing by which to tell one build from another.
var ErrNoEvidence = errors.New("the target holds none of its pages")

// Verify checks that f is the build whose first byte is mapped at base, by comparing everything
// that memory holds of it and that the process can't have changed. It is for files with no build id.
func (f *File) Verify(memory *mem.Memory, base mem.Addr) error {
	v := verifier{file: f, image: f.At(base), memory: memory, allCode: true}
	v.linked = f.Loaded(v.image.Bias)
	dynamic, _ := v.image.Dynamic(v.linked)
	if err := v.constantBytes(dynamic); err != nil {
		return err
	}
	// Where all the code is equal, relocations add nothing, and a stripped copy is as good as the original.
	if v.allCode && v.evidence {
		return nil
	}
	if header, err := memory.Bytes(v.image.Base(), f.size()); err == nil && !bytes.HasPrefix(f.Data, header) {
		return errors.New("its ELF header differs")
	}
	if err := v.relocations(dynamic); err != nil {
		return err
	}
	if !v.evidence {
		return ErrNoEvidence
	}
	return nil
}

type verifier struct {
	file           *File
	image          *Image
	memory, linked *mem.Memory
	// evidence says that something was compared, and allCode that every instruction was.
	evidence, allCode bool
}

// constantBytes compares the read-only segments, and the bytes that share a page with the start of
// a writable one. In a small library those are its constants and unwind tables.
func (v *verifier) constantBytes(dynamic *Dynamic) error {
	patched := dynamic != nil && dynamic.hasTextRelocations()
	for _, s := range v.file.Segments {
		if s.Type != elf.PT_LOAD {
			continue
		}
		if _, ok := slice(v.file.Data, s.Offset, s.FileSize); !ok {
			return errors.New("it is truncated")
		}
		start, offset, size := v.image.Placed(s).Start, s.Offset, s.FileSize
		isCode := s.Flags&elf.PF_X != 0
		if s.Flags&elf.PF_W != 0 {
			size = min(uint64(start%smallestPage), offset)
			start, offset = start-mem.Addr(size), offset-size
		} else if isCode && patched {
			size = min(size, uint64(len(v.file.Segments)*v.file.segmentSize()))
		}
		compared, err := v.compare(start, offset, size, isCode)
		if err != nil {
			return err
		}
		v.evidence = v.evidence || compared > 0
		v.allCode = v.allCode && (!isCode || compared == s.FileSize)
	}
	return nil
}

func (v *verifier) compare(start mem.Addr, offset, size uint64, isCode bool) (compared uint64, err error) {
	const breakpoint = 0xcc // a debugger's or a uprobe's, on x86
	for addr, loaded := range v.memory.Pieces(mem.Span(start, mem.Offset(size))) {
		compared += uint64(len(loaded))
		at := offset + uint64(addr-start)
		if at < uint64(v.file.size()) { // stripping changes the header
			skip := min(uint64(v.file.size())-at, uint64(len(loaded)))
			loaded, at = loaded[skip:], at+skip
		}
		stored := v.file.Data[at:][:len(loaded)]
		if bytes.Equal(loaded, stored) {
			continue
		}
		for i, b := range loaded {
			if b != stored[i] && (!isCode || b != breakpoint) {
				return 0, fmt.Errorf("its contents differ at offset %#x", at+uint64(i))
			}
		}
	}
	return compared, nil
}

func (d *Dynamic) hasTextRelocations() bool {
	_, tagged := d.tags[elf.DT_TEXTREL]
	return tagged || elf.DynFlag(d.tags[elf.DT_FLAGS])&elf.DF_TEXTREL != 0
}

// relocations compares the pointers that the dynamic linker wrote and then sealed. A core always
// holds them, and as they point at functions and constants, they move when any code changes size.
func (v *verifier) relocations(dynamic *Dynamic) error {
	sealed, ok := v.image.Segment(elf.PT_GNU_RELRO)
	if dynamic == nil || !ok {
		return nil
	}
	// The linker counts the relative relocations, and sorts them first.
	word := v.file.WordSize()
	size := min(dynamic.tags[elf.DT_RELACOUNT]*3*uint64(word), dynamic.tags[elf.DT_RELASZ], uint64(len(v.file.Data)))
	table, _ := v.linked.Bytes(dynamic.table(elf.DT_RELA), int(size)) //nolint:misspell // an ELF name
	const samples = 4096
	stride := int(3*word) * (len(table)/int(3*word)/samples + 1)
	var same, different int
	for at := 0; at < len(table); at += stride {
		c := mem.NewCursor(table[at:], v.file.Order)
		slot, _, target := mem.Addr(c.Word(word)), c.Word(word), mem.Addr(c.Word(word))
		if !sealed.Contains(slot) {
			continue
		}
		switch value, err := v.memory.Ptr(slot.Add(v.image.Bias)); {
		case err != nil:
		case value == target.Add(v.image.Bias):
			same++
		case v.image.Extent().Contains(value): // a hook redirects to another module
			different++
		}
	}
	// The dynamic linker itself sets a few sealed variables twice.
	if different > same/100 {
		return fmt.Errorf("%d of %d pointers to its functions and data differ", different, same+different)
	}
	v.evidence = v.evidence || same > 0
	return v.dynamicSection(dynamic)
}

// dynamicSection compares the places and sizes of the dynamic linker's tables.
func (v *verifier) dynamicSection(linked *Dynamic) error {
	loaded, err := v.image.Dynamic(v.memory)
	if err != nil {
		return nil // what was not saved is no evidence either way
	}
	for _, tag := range [...]elf.DynTag{
		elf.DT_STRTAB, elf.DT_STRSZ, elf.DT_SYMTAB, elf.DT_INIT, elf.DT_FINI, elf.DT_PLTGOT, elf.DT_RELASZ, elf.DT_RELSZ, elf.DT_PLTRELSZ,
	} {
		if got, want := loaded.tags[tag], linked.tags[tag]; got != want && got != want+uint64(v.image.Bias) {
			return fmt.Errorf("its dynamic section differs in %v", tag)
		}
	}
	v.evidence = true
	return nil
}
