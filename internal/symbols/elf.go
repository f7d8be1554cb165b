package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/locate"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/native/lines"
)

func (s *survey) openELF(path string, data []byte) (*binary, error) {
	if header, err := elfimage.ParseHeader(data); err == nil && header.Type == elf.ET_CORE {
		return nil, errors.New("it is a core: corewalk modules lists the symbols of its libraries")
	}
	file, err := elfimage.Parse(data)
	if err != nil {
		return nil, err
	}
	path = filepath.ToSlash(realPath(path))
	b := s.readELF(path, file)
	if b.Has.Lines || b.Kind == kindDebug || b.Kind == kindObject {
		return b, nil
	}
	wanted := locate.Binary{File: file, BuildID: file.BuildID(), Path: path, Found: path}
	if inside, ok := strings.CutPrefix(path, filepath.ToSlash(realPath(s.options.Sysroot))+"/"); ok && s.options.Sysroot != "" {
		wanted.Path = "/" + inside
	}
	query := wanted.DebugQuery()
	if len(query.Paths) == 0 {
		b.Fix = "It names no debug file. Build it again with -g, and don't strip it."
		return b, nil
	}
	query.Accept = func(candidate *locate.File) error {
		debug, err := elfimage.Parse(candidate.Data)
		if bytes.Equal(candidate.Data, data) {
			return errUnrelated
		} else if err != nil {
			return err
		}
		if err = wanted.CheckDebugFile(debug); err == nil {
			b.debug = s.readELF(candidate.Path, debug)
		}
		return err
	}
	b.Fix = "Install the package's debug symbols (-dbgsym, -dbg or -debuginfo), name their folder with --symbols, or build it again with -g."
	s.findDebugFile(b, query, slices.DeleteFunc(slices.Clone(query.Paths), func(path string) bool { return path == wanted.Path }))
	return b, nil
}

func (s *survey) readELF(path string, file *elfimage.File) *binary {
	b := &binary{}
	b.Format, b.CPU, b.BuildID = "elf", elfCPU(&file.Header), hex.EncodeToString(file.BuildID())
	has := func(name string) bool { return file.Section(name) != nil }
	header, _ := file.Segment(elf.PT_GNU_EH_FRAME)
	b.Has.UnwindTables = has(".eh_frame") || has(".debug_frame") || has(".ARM.exidx") || header.FileSize > 0
	b.Has.Lines = has(".debug_line") && has(".debug_info")

	var exports *elfimage.Table
	if dynamic, err := file.Dynamic(file.Loaded(0)); err == nil && dynamic != nil {
		exports = dynamic.Symbols()
	}
	for symbol := range exports.All() {
		b.Has.Exports++
		b.addELF(symbol)
	}
	full := file.Symbols()
	if full == nil {
		full = file.MiniDebugInfo().Symbols()
	}
	exported := len(b.functions)
	for symbol := range full.All() {
		b.addELF(symbol)
	}
	b.Has.Functions = len(b.functions) - exported
	b.Has.SymbolTable = b.Has.Functions > 0
	b.readELFSections(file)
	if b.Has.Lines && b.Kind != kindObject {
		b.dwarf = lines.New(file, s.sharedDWARF(path, file))
	}
	return b
}

func (b *binary) addELF(symbol elfimage.Symbol) {
	if symbol.Function {
		b.functions = append(b.functions, function{symbol.Name, symbol.Start})
	}
}

// readELFSections finds the kind of file, its imports, and whether it is whole.
func (b *binary) readELFSections(file *elfimage.File) {
	_, interpreted := file.Segment(elf.PT_INTERP)
	var named bool
	if dynamic, err := file.Dynamic(file.Loaded(0)); err == nil && dynamic != nil {
		named, interpreted = dynamic.Value(elf.DT_SONAME) != 0, interpreted || dynamic.Value(elf.DT_FLAGS_1)&uint64(elf.DF_1_PIE) != 0
	}
	switch {
	case file.Type == elf.ET_REL:
		b.Kind = kindObject
	case file.Type == elf.ET_EXEC, interpreted && !named:
		b.Kind = kindExecutable
	default:
		b.Kind = kindLibrary
	}
	parsed, err := hardened(func() (*elf.File, error) { return elf.NewFile(bytes.NewReader(file.Data)) })
	if err != nil {
		b.damage = fmt.Sprintf("its section headers are cut off or damaged (%v)", err)
		return
	}
	if slices.ContainsFunc(parsed.Sections, func(s *elf.Section) bool {
		return s.Type != elf.SHT_NOBITS && s.Offset+s.FileSize > uint64(len(file.Data))
	}) {
		b.damage = "it is cut off"
	}
	if text := parsed.Section(".text"); text != nil && text.Type == elf.SHT_NOBITS || text == nil && b.Has.Lines {
		b.Kind = kindDebug
	}
	imported, _ := hardened(parsed.DynamicSymbols) // a static program has none
	for _, symbol := range imported {
		if symbol.Section == elf.SHN_UNDEF {
			b.imports = append(b.imports, symbol.Name)
		}
	}
}

func (s *survey) sharedDWARF(path string, file *elfimage.File) (shared *elfimage.File) {
	query, ok := locate.SharedDebugQuery(file, path)
	if !ok || s.wanted == "" {
		return nil
	}
	query.Accept = func(candidate *locate.File) (err error) {
		if shared, err = elfimage.Parse(candidate.Data); err != nil {
			return err
		}
		return locate.SameBuildID(shared, query.BuildID)
	}
	if _, err := s.finder.Find(query); err != nil {
		return nil
	}
	return shared
}

func elfCPU(header *elfimage.Header) string {
	if cpu, err := arch.ForMachine(header.Machine, header.Class, header.Order); err == nil {
		return cpu.Name
	}
	return strings.ToLower(strings.TrimPrefix(header.Machine.String(), "EM_"))
}
