package symbols

import (
	"cmp"
	"debug/pe"
	endian "encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
)

func (f *peFile) read() *binary {
	b := newBinary("pe", f.data)
	b.CPU, b.Kind = peCPU(f.Machine), kindExecutable
	if f.Characteristics&pe.IMAGE_FILE_DLL != 0 {
		b.Kind = kindLibrary
	}
	if slices.ContainsFunc(f.Sections, func(s cil.Section) bool { return nameAt(s.Name, 0) == ".text" && s.Size == 0 }) {
		b.Kind = kindDebug
	}
	if f.cutOff {
		b.damage = errCutOff
	}
	has := f.sections.has
	b.Has.UnwindTables = f.Directories[pe.IMAGE_DIRECTORY_ENTRY_EXCEPTION].Size > 0 || has(".eh_frame") || has(".eh_fram") || has(".debug_frame")
	if b.Has.Lines = has(".debug_line") && has(".debug_info"); b.Has.Lines {
		b.dwarf = lines.FromSections(endian.LittleEndian, f.sections.reader(f.data))
	}
	b.readPESymbols(f)
	b.addImports(f.imports())
	return b
}

func (b *binary) readPESymbols(f *peFile) {
	for name, rva := range f.exports() {
		if !b.spend(name) {
			return
		}
		b.Has.Exports++
		if isCode(f.SectionAt(rva)) {
			b.functions = append(b.functions, function{name, f.address(rva)})
		}
	}
	for symbol := range f.codeSymbols() {
		if !b.spend(symbol.name) {
			return
		}
		if strings.HasPrefix(symbol.name, ".") { // a section
			continue
		}
		if f.Machine == pe.IMAGE_FILE_MACHINE_I386 { // _name, and for stdcall _name@8
			symbol.name, _, _ = strings.Cut(strings.TrimPrefix(symbol.name, "_"), "@")
		}
		b.functions = append(b.functions, symbol)
		b.Has.Functions++
		b.Has.SymbolTable = true
	}
}

func (s *examiner) openPE(file string, data []byte) (*binary, error) {
	image, err := parsePE(data)
	if err != nil {
		return nil, err
	}
	b := image.read()
	var pdb cil.PDBRef
	if info, _ := image.DebugInfo(); len(info.PDBs) > 0 { // a damaged directory names none
		pdb = info.PDBs[0]
		b.PDBID = fmt.Sprintf("%v age %d", pdb.ID.GUID, pdb.Age)
	}
	link := mem.NewCursor(image.sections.reader(data)(".gnu_debuglink"), endian.LittleEndian)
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
	case pdb.Path != "":
		s.findBeside(b, file, pdb.Path, func(candidate []byte) error {
			if has, err := windowsPDBID(candidate); err != nil || has == pdb.ID.GUID {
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
func (s *examiner) findBeside(b *binary, file, name string, accept func([]byte) error) {
	base := baseName(name)
	beside := filepath.Join(filepath.Dir(files.RealPath(file)), base)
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
	copy(id[:], c.Bytes(len(id)))
	if c.Err() != nil {
		return id, errors.New("it is a Windows PDB that is cut off or damaged")
	}
	return id, nil
}

func peCPU(machine uint16) string { return cmp.Or(peCPUs[machine], fmt.Sprintf("%#x", machine)) }

var peCPUs = map[uint16]string{
	pe.IMAGE_FILE_MACHINE_I386: "386", pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64", pe.IMAGE_FILE_MACHINE_ARMNT: "arm",
}
