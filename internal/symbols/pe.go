package symbols

import (
	"bytes"
	"debug/pe"
	endian "encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
)

// peImage is a native Windows executable or library.
type peImage struct {
	*pe.File
	data        []byte
	base        mem.Addr
	directories [16]pe.DataDirectory
}

func parsePE(data []byte) (*peImage, error) {
	file, err := hardened(func() (*pe.File, error) { return pe.NewFile(bytes.NewReader(data)) })
	if err != nil {
		return nil, fmt.Errorf("it is a PE file that is cut off or damaged (%w)", err)
	}
	image := &peImage{File: file, data: data}
	switch header := file.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		image.base, image.directories = mem.Addr(header.ImageBase), header.DataDirectory
	case *pe.OptionalHeader64:
		image.base, image.directories = mem.Addr(header.ImageBase), header.DataDirectory
	}
	return image, nil
}

func (image *peImage) sectionAt(rva uint32) *pe.Section {
	for _, s := range image.Sections {
		if rva-s.VirtualAddress < s.Size {
			return s
		}
	}
	return nil
}

// at returns a cursor at an address relative to the image's base.
func (image *peImage) at(rva uint32) *mem.Cursor {
	c, offset := mem.NewCursor(image.data, endian.LittleEndian), -1
	if s := image.sectionAt(rva); s != nil {
		offset = int(s.Offset) + int(rva-s.VirtualAddress)
	}
	c.MoveTo(offset)
	return c
}

func (image *peImage) inCode(rva uint32) bool {
	s := image.sectionAt(rva)
	return s != nil && s.Characteristics&pe.IMAGE_SCN_MEM_EXECUTE != 0
}

// named takes an ELF name. Go's linker marks packed sections with a z.
func (image *peImage) named(name string) *pe.Section {
	if s := image.Section(name); s != nil {
		return s
	}
	return image.Section(".z" + name[1:])
}

func (image *peImage) contents(name string) []byte {
	s := image.named(name)
	if s == nil {
		return nil
	}
	return sectionContents(image.data, uint64(s.Offset), uint64(min(s.Size, s.VirtualSize)))
}

func (image *peImage) read() *binary {
	b := &binary{}
	b.Format, b.CPU, b.Kind = "pe", peCPU(image.Machine), kindExecutable
	if image.Characteristics&pe.IMAGE_FILE_DLL != 0 {
		b.Kind = kindLibrary
	}
	if text := image.Section(".text"); text != nil && text.Size == 0 {
		b.Kind = kindDebug
	}
	if slices.ContainsFunc(image.Sections, func(s *pe.Section) bool { return int(s.Offset)+int(s.Size) > len(image.data) }) {
		b.damage = "it is cut off"
	}
	has := func(name string) bool { return image.named(name) != nil }
	b.Has.UnwindTables = image.directories[pe.IMAGE_DIRECTORY_ENTRY_EXCEPTION].Size > 0 || has(".eh_frame") || has(".eh_fram") || has(".debug_frame")
	if b.Has.Lines = has(".debug_line") && has(".debug_info"); b.Has.Lines {
		b.dwarf = lines.FromSections(endian.LittleEndian, image.contents)
	}
	image.readExports(b)
	image.readSymbols(b)
	imported, _ := hardened(image.ImportedSymbols) // they only sharpen a "no"
	for _, name := range imported {
		name, _, _ = strings.Cut(name, ":")
		b.imports = append(b.imports, name)
	}
	return b
}

func (image *peImage) readExports(b *binary) {
	const countsAt, longestName = 24, 4096
	directory := image.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	if directory.Size == 0 {
		return
	}
	c := image.at(directory.VirtualAddress + countsAt)
	count, addresses, names, ordinals := c.U32(), c.U32(), image.at(c.U32()), image.at(c.U32())
	for range count {
		text := image.at(names.U32())
		name, _, _ := bytes.Cut(text.Bytes(min(text.Left(), longestName)), []byte{0})
		rva := image.at(addresses + 4*uint32(ordinals.U16())).U32()
		if names.Err() != nil || ordinals.Err() != nil || len(name) == 0 {
			return
		}
		if b.Has.Exports++; image.inCode(rva) {
			b.functions = append(b.functions, function{string(name), image.base + mem.Addr(rva)})
		}
	}
}

// readSymbols reads the COFF table, which the GNU and Go linkers keep and Microsoft's does not.
func (image *peImage) readSymbols(b *binary) {
	for _, symbol := range image.Symbols {
		index := int(symbol.SectionNumber) - 1
		if index < 0 || index >= len(image.Sections) || strings.HasPrefix(symbol.Name, ".") ||
			image.Sections[index].Characteristics&pe.IMAGE_SCN_MEM_EXECUTE == 0 {
			continue
		}
		name := symbol.Name
		if image.Machine == pe.IMAGE_FILE_MACHINE_I386 { // _name, and for stdcall _name@8
			name, _, _ = strings.Cut(strings.TrimPrefix(name, "_"), "@")
		}
		b.functions = append(b.functions, function{name, image.base + mem.Addr(image.Sections[index].VirtualAddress+symbol.Value)})
		b.Has.Functions++
		b.Has.SymbolTable = true
	}
}

// pdb returns the path and identity of the PDB that the linker wrote, if any.
func (image *peImage) pdb() (name string, id cil.GUID, age uint32) {
	const entrySize, codeView, mostEntries = 28, 2, 64
	directory := image.directories[pe.IMAGE_DIRECTORY_ENTRY_DEBUG]
	entries := image.at(directory.VirtualAddress)
	for range min(directory.Size/entrySize, mostEntries) {
		_, kind, _, offset := entries.Bytes(12), entries.U32(), entries.Bytes(8), entries.U32()
		c := mem.NewCursor(image.data, endian.LittleEndian)
		if c.MoveTo(int(offset)); kind == codeView && string(c.Bytes(4)) == "RSDS" {
			copy(id[:], c.Bytes(len(id)))
			age = c.U32()
			return c.CString(), id, age
		}
	}
	return "", id, 0
}

func (s *survey) openPE(file string, data []byte) (*binary, error) {
	image, err := parsePE(data)
	if err != nil {
		return nil, err
	}
	b := image.read()
	name, id, age := image.pdb()
	if id != (cil.GUID{}) {
		b.PDBID = fmt.Sprintf("%v age %d", id, age)
	}
	link := mem.NewCursor(image.contents(".gnu_debuglink"), endian.LittleEndian)
	switch linked := link.CString(); {
	case b.Has.Lines || b.Kind == kindDebug:
	case linked != "":
		link.Bytes(-link.Pos() & 3)
		checksum := link.U32()
		s.findBeside(b, file, linked, func(candidate []byte) error {
			debug, err := parsePE(candidate)
			if err != nil || crc32.ChecksumIEEE(candidate) != checksum {
				return errors.New("another build: its checksum differs")
			}
			b.debug = debug.read()
			return nil
		})
	case name != "":
		s.findBeside(b, file, name, func(candidate []byte) error {
			if has, err := windowsPDBID(candidate); err != nil || has == id {
				return err
			}
			return errors.New("another build: its id differs")
		})
	default:
		b.Fix = "It names no debug file. Build it again with /Zi and /DEBUG, or with -g, and don't strip it."
	}
	return b, nil
}

// findBeside looks for a debug file by the last element of the name that a binary gives it.
func (s *survey) findBeside(b *binary, file, name string, accept func([]byte) error) {
	base := baseName(name)
	beside := filepath.Join(filepath.Dir(realPath(file)), base)
	query := locate.Query{Exact: []string{beside}, Paths: []string{base}, Accept: func(candidate *locate.File) error { return accept(candidate.Data) }}
	expected := []string{beside}
	if name != base {
		expected = append(expected, name)
	}
	b.Fix = "Get " + base + " of this build, and put it beside the binary or name its folder with --symbols."
	s.findDebugFile(b, query, expected)
}

const windowsPDBMagic = "Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"

// windowsPDBID reads the identity from the second stream of a multi-stream file.
func windowsPDBID(data []byte) (id cil.GUID, err error) {
	c := mem.NewCursor(data, endian.LittleEndian)
	if string(c.Bytes(len(windowsPDBMagic))) != windowsPDBMagic {
		return id, errors.New("it is no Windows PDB")
	}
	blockSize, _ := int(max(c.U32(), 1)), c.Bytes(16)
	directoryBlocks := int(c.U32()) * blockSize
	directoryWord := func(index int) int {
		c.MoveTo(directoryBlocks + index*4/blockSize*4)
		c.MoveTo(int(c.U32())*blockSize + index*4%blockSize)
		return int(int32(c.U32()))
	}
	streams, firstSize := directoryWord(0), max(directoryWord(1), 0)
	const idAt = 12
	c.MoveTo(directoryWord(1+streams+(firstSize+blockSize-1)/blockSize)*blockSize + idAt)
	if copy(id[:], c.Bytes(len(id))); c.Err() != nil {
		return id, errors.New("it is a Windows PDB that is cut off or damaged")
	}
	return id, nil
}

func peCPU(machine uint16) string {
	switch machine {
	case pe.IMAGE_FILE_MACHINE_I386:
		return "386"
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return "amd64"
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return "arm64"
	case pe.IMAGE_FILE_MACHINE_ARMNT:
		return "arm"
	}
	return fmt.Sprintf("%#x", machine)
}
