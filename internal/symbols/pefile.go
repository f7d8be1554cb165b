package symbols

import (
	"debug/pe"
	endian "encoding/binary"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
)

// peFile is a native Windows executable or library, with its tables left where they lie. pe.NewFile
// copies each name as often as it is referred to: a small file can make it take gigabytes.
type peFile struct {
	cil.PE
	data     []byte
	sections sections
	cutOff   bool

	symbolTable, names []byte
}

func parsePE(data []byte) (*peFile, error) {
	headers, err := cil.ParsePE(data, nil)
	if errors.Is(err, cil.ErrNotAssembly) {
		err = errors.New("it has no PE signature")
	}
	if err != nil {
		return nil, fmt.Errorf("it is a PE file that is cut off or damaged (%w)", err)
	}
	f := &peFile{PE: headers, data: data, cutOff: headers.Truncation() != nil}
	// The GNU and Go linkers keep the COFF table, and Microsoft's does not. The names follow it, and begin with their size.
	if offset, size := uint64(f.SymbolsAt), uint64(f.SymbolCount)*pe.COFFSymbolSize; offset != 0 {
		f.symbolTable = f.part(offset, size)
		f.names = f.part(offset+size, uint64(mem.NewCursor(f.part(offset+size, 4), endian.LittleEndian).U32()))
	}
	for _, s := range f.Sections {
		name := nameAt(s.Name, 0)
		if offset, err := strconv.Atoi(strings.TrimPrefix(name, "/")); err == nil && name[0] == '/' {
			name = nameAt(f.names, uint32(offset))
		}
		f.sections = append(f.sections, section{name: name, offset: uint64(s.Offset), size: uint64(min(s.Size, s.VirtualSize))})
	}
	return f, nil
}

// part returns as much of a part as the file has, and notes if that is not all.
func (f *peFile) part(offset, size uint64) []byte {
	part := mem.Clip(f.data, offset, size)
	f.cutOff = f.cutOff || uint64(len(part)) < size
	return part
}

// codeSymbols yields the entries of the COFF table that lie in code.
func (f *peFile) codeSymbols() iter.Seq[function] {
	return func(yield func(function) bool) {
		for c := mem.NewCursor(f.symbolTable, endian.LittleEndian); c.Left() >= pe.COFFSymbolSize; {
			short, value, section := c.Bytes(8), c.U32(), int(int16(c.U16()))-1
			c.Bytes(3)                               // type, storage class
			c.Bytes(int(c.U8()) * pe.COFFSymbolSize) // auxiliary records
			if section < 0 || section >= len(f.Sections) || !isCode(&f.Sections[section]) {
				continue
			}
			name := nameAt(short, 0)
			if name == "" {
				name = nameAt(f.names, endian.LittleEndian.Uint32(short[4:]))
			}
			if !yield(function{name, f.address(f.Sections[section].RVA + cil.RVA(value))}) {
				return
			}
		}
	}
}

// imports yields the name of each import, or "" for one that goes by number.
func (f *peFile) imports() iter.Seq[string] {
	return func(yield func(string) bool) {
		directory := f.Directories[pe.IMAGE_DIRECTORY_ENTRY_IMPORT]
		for libraries := f.at(uint32(directory.RVA)); libraries.Left() > 0; {
			list, _ := libraries.U32(), libraries.Bytes(16)
			if list == 0 {
				return
			}
			entries := f.at(list)
			for entry := entries.Word(mem.Offset(f.WordSize())); entry != 0; entry = entries.Word(mem.Offset(f.WordSize())) {
				var name string
				if byNumber := entry>>(8*f.WordSize()-1) != 0; !byNumber {
					name = f.textAt(uint32(entry) + 2) // after a hint at its number
				}
				if !yield(name) {
					return
				}
			}
		}
	}
}

// exports yields the exported names with their addresses, relative to the image's base.
func (f *peFile) exports() iter.Seq2[string, cil.RVA] {
	return func(yield func(string, cil.RVA) bool) {
		const countsAt = 24
		directory := f.Directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
		if directory.Size == 0 {
			return
		}
		c := f.at(uint32(directory.RVA) + countsAt)
		count, addresses, names, ordinals := c.U32(), c.U32(), f.at(c.U32()), f.at(c.U32())
		for range count {
			name, rva := f.textAt(names.U32()), f.at(addresses+4*uint32(ordinals.U16())).U32()
			if names.Err() != nil || ordinals.Err() != nil || name == "" || !yield(name, cil.RVA(rva)) {
				return
			}
		}
	}
}

func isCode(s *cil.Section) bool { return s != nil && s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0 }

func (f *peFile) address(rva cil.RVA) mem.Addr { return mem.Addr(f.ImageBase) + mem.Addr(rva) }

// at returns a cursor at an address relative to the image's base. It is empty if the file has nothing there.
func (f *peFile) at(rva uint32) *mem.Cursor {
	data, _ := f.From(cil.RVA(rva))
	return mem.NewCursor(data, endian.LittleEndian)
}

func (f *peFile) textAt(rva uint32) string {
	c := f.at(rva)
	return nameAt(c.Bytes(c.Left()), 0)
}
