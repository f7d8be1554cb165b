package symbols

import (
	"bytes"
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
	pe.FileHeader
	data        []byte
	word        mem.Offset
	base        mem.Addr
	directories [16]pe.DataDirectory
	sections    []peSection
	cutOff      bool

	symbolTable, names []byte
}

type peSection struct {
	pe.SectionHeader32
	name string
}

func parsePE(data []byte) (*peFile, error) {
	f := &peFile{data: data}
	if err := f.readHeaders(); err != nil {
		return nil, fmt.Errorf("it is a PE file that is cut off or damaged (%w)", err)
	}
	return f, nil
}

func (f *peFile) readHeaders() error {
	const headerOffsetAt, mostSections = 0x3c, 96
	c := mem.NewCursor(f.data, endian.LittleEndian)
	c.MoveTo(headerOffsetAt)
	if c.MoveTo(int(c.U32())); string(c.Bytes(4)) != "PE\x00\x00" {
		return errors.New("it has no PE signature")
	}
	decode := func(header any) {
		_, err := endian.Decode(c.Bytes(endian.Size(header)), endian.LittleEndian, header)
		c.Fail(err)
	}
	if decode(&f.FileHeader); f.NumberOfSections > mostSections {
		return fmt.Errorf("it has more than %d sections", mostSections)
	}
	f.readOptionalHeader(c.Bytes(int(f.SizeOfOptionalHeader)))
	f.findSymbolTable()
	f.sections = make([]peSection, f.NumberOfSections)
	for i := range f.sections {
		s := &f.sections[i]
		decode(&s.SectionHeader32)
		s.name = untilZero(s.Name[:])
		if offset, err := strconv.Atoi(strings.TrimPrefix(s.name, "/")); err == nil && s.name[0] == '/' {
			s.name = nameAt(f.names, uint32(offset))
		}
		f.part(uint64(s.PointerToRawData), uint64(s.SizeOfRawData))
	}
	return c.Err()
}

func (f *peFile) readOptionalHeader(header []byte) {
	const magic64 = 0x20b
	var wide pe.OptionalHeader64
	var narrow pe.OptionalHeader32
	// A file may have fewer directories than the structures do.
	header = append(bytes.Clone(header), make([]byte, endian.Size(&wide))...)
	if _, _ = endian.Decode(header, endian.LittleEndian, &wide); wide.Magic == magic64 {
		f.word, f.base, f.directories = 8, mem.Addr(wide.ImageBase), wide.DataDirectory
		return
	}
	_, _ = endian.Decode(header, endian.LittleEndian, &narrow)
	f.word, f.base, f.directories = 4, mem.Addr(narrow.ImageBase), narrow.DataDirectory
}

// findSymbolTable finds the COFF table, which the GNU and Go linkers keep and Microsoft's does not.
func (f *peFile) findSymbolTable() {
	if f.PointerToSymbolTable == 0 {
		return
	}
	offset, size := uint64(f.PointerToSymbolTable), uint64(f.NumberOfSymbols)*pe.COFFSymbolSize
	f.symbolTable = f.part(offset, size)
	// The names follow, and begin with their size.
	f.names = f.part(offset+size, uint64(mem.NewCursor(f.part(offset+size, 4), endian.LittleEndian).U32()))
}

// part returns as much of a part as the file has, and notes if that is not all.
func (f *peFile) part(offset, size uint64) []byte {
	part := clip(f.data, offset, size)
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
			if section < 0 || section >= len(f.sections) || !f.sections[section].isCode() {
				continue
			}
			name := untilZero(short)
			if name == "" {
				name = nameAt(f.names, endian.LittleEndian.Uint32(short[4:]))
			}
			if !yield(function{name, f.base + mem.Addr(f.sections[section].VirtualAddress+value)}) {
				return
			}
		}
	}
}

// imports yields the name of each import, or "" for one that goes by number.
func (f *peFile) imports() iter.Seq[string] {
	return func(yield func(string) bool) {
		directory := f.directories[pe.IMAGE_DIRECTORY_ENTRY_IMPORT]
		for libraries := f.at(directory.VirtualAddress); libraries.Left() > 0; {
			list, _ := libraries.U32(), libraries.Bytes(16)
			if list == 0 {
				return
			}
			entries := f.at(list)
			for entry := entries.Word(f.word); entry != 0; entry = entries.Word(f.word) {
				var name string
				if byNumber := entry>>(8*f.word-1) != 0; !byNumber {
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
func (f *peFile) exports() iter.Seq2[string, uint32] {
	return func(yield func(string, uint32) bool) {
		const countsAt = 24
		directory := f.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
		if directory.Size == 0 {
			return
		}
		c := f.at(directory.VirtualAddress + countsAt)
		count, addresses, names, ordinals := c.U32(), c.U32(), f.at(c.U32()), f.at(c.U32())
		for range count {
			name, rva := f.textAt(names.U32()), f.at(addresses+4*uint32(ordinals.U16())).U32()
			if names.Err() != nil || ordinals.Err() != nil || name == "" || !yield(name, rva) {
				return
			}
		}
	}
}

func (s *peSection) isCode() bool { return s != nil && s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0 }

func (f *peFile) sectionAt(rva uint32) *peSection {
	for i := range f.sections {
		if s := &f.sections[i]; rva-s.VirtualAddress < s.SizeOfRawData {
			return s
		}
	}
	return nil
}

// at returns a cursor at an address relative to the image's base.
func (f *peFile) at(rva uint32) *mem.Cursor {
	c, offset := mem.NewCursor(f.data, endian.LittleEndian), -1
	if s := f.sectionAt(rva); s != nil {
		offset = int(s.PointerToRawData) + int(rva-s.VirtualAddress)
	}
	c.MoveTo(offset)
	return c
}

func (f *peFile) textAt(rva uint32) string {
	c := f.at(rva)
	return nameAt(c.Bytes(c.Left()), 0)
}

// named takes an ELF name. Go's linker marks packed sections with a z.
func (f *peFile) named(name string) *peSection {
	for i := range f.sections {
		if s := &f.sections[i]; s.name == name || s.name == ".z"+name[1:] {
			return s
		}
	}
	return nil
}

func (f *peFile) contents(name string) []byte {
	s := f.named(name)
	if s == nil {
		return nil
	}
	return sectionContents(f.data, uint64(s.PointerToRawData), uint64(min(s.SizeOfRawData, s.VirtualSize)))
}

// pdb returns the path and identity of the PDB that the linker wrote, if any.
func (f *peFile) pdb() (name string, id cil.GUID, age uint32) {
	const entrySize, codeView, mostEntries = 28, 2, 64
	directory := f.directories[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	entries := f.at(directory.VirtualAddress)
	for range min(directory.Size/entrySize, mostEntries) {
		_, kind, _, offset := entries.Bytes(12), entries.U32(), entries.Bytes(8), entries.U32()
		c := mem.NewCursor(f.data, endian.LittleEndian)
		if c.MoveTo(int(offset)); kind == codeView && string(c.Bytes(4)) == "RSDS" {
			copy(id[:], c.Bytes(len(id)))
			age = c.U32()
			return c.CString(), id, age
		}
	}
	return "", id, 0
}
