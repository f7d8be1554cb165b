package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/cil/files"
	"corewalk/internal/locate"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
)

func (s *examiner) openELF(path string, data []byte) (*binary, error) {
	if header, err := elfimage.ParseHeader(data); err == nil && header.Type == elf.ET_CORE {
		return nil, model.Because("it is a core: corewalk modules lists the symbols of its libraries", files.FixKind)
	}
	file, err := elfimage.Parse(data)
	if err != nil {
		return nil, err
	}
	path = filepath.ToSlash(files.RealPath(path))
	wanted := &locate.Binary{File: file, BuildID: file.BuildID(), Path: path, Found: path}
	if inside, ok := strings.CutPrefix(path, filepath.ToSlash(files.RealPath(s.options.Sysroot))+"/"); ok && s.options.Sysroot != "" {
		wanted.Path = "/" + inside
	}
	b := s.readELF(wanted, path, file)
	if b.Has.Lines || b.Kind == kindDebug || b.Kind == kindObject {
		return b, nil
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
			b.debug = s.readELF(wanted, candidate.Path, debug)
		}
		return err
	}
	b.Fix = "Install the package's debug symbols (-dbgsym, -dbg or -debuginfo), name their folder with --symbols, or build it again with -g."
	s.findDebugFile(b, query, slices.DeleteFunc(slices.Clone(query.Paths), func(path string) bool { return path == wanted.Path }))
	return b, nil
}

// readELF reads the binary itself or its debug file, found at path.
func (s *examiner) readELF(owner *locate.Binary, path string, file *elfimage.File) *binary {
	b := newBinary("elf", file.Data)
	b.CPU, b.BuildID, b.damage = elfCPU(&file.Header), hex.EncodeToString(file.BuildID()), file.Damage
	has := func(name string) bool { return file.Section(name) != nil }
	header, _ := file.Segment(elf.PT_GNU_EH_FRAME)
	b.Has.UnwindTables = has(".eh_frame") || has(".debug_frame") || has(".ARM.exidx") || header.FileSize > 0
	b.Has.Lines = has(".debug_line") && has(".debug_info")

	dynamic, _ := file.Dynamic(file.Loaded(0)) // a static program has none
	b.Kind = elfKind(file, dynamic, b.Has.Lines)
	if dynamic != nil {
		b.Has.Exports, _ = b.addELF(dynamic.Symbols())
	}
	full := file.Symbols()
	if full == nil {
		full = file.MiniDebugInfo().Symbols()
	}
	_, b.Has.Functions = b.addELF(full)
	b.Has.SymbolTable = b.Has.Functions > 0
	b.addImports(file.Imports())
	switch {
	case has(".debug_info.dwo") && !has(".debug_info"):
		b.Kind, b.unread = kindDebug, errors.New("it is the part of split DWARF that has no addresses: give the binary that it belongs to")
	case b.Has.Lines && b.Kind == kindObject:
		b.unread = errors.New("the DWARF of an object file is read only once it is linked")
	case b.Has.Lines:
		b.dwarf = s.finder.Lines(owner, file, path)
		b.missing = b.dwarf.MissingFile()
	}
	return b
}

// addELF adds the functions of a table, and counts what it has.
func (b *binary) addELF(table *elfimage.Table) (symbols, functions int) {
	for symbol := range table.All() {
		if !b.spend(symbol.Name) {
			break
		}
		symbols++
		if symbol.Function {
			functions++
			b.functions = append(b.functions, function{symbol.Name, symbol.Start})
		}
	}
	return symbols, functions
}

func elfKind(file *elfimage.File, dynamic *elfimage.Dynamic, hasLines bool) string {
	_, runnable := file.Segment(elf.PT_INTERP)
	if dynamic != nil { // the C library can be run too, but has a name to be linked by
		runnable = (runnable || dynamic.Value(elf.DT_FLAGS_1)&uint64(elf.DF_1_PIE) != 0) && dynamic.Value(elf.DT_SONAME) == 0
	}
	switch text := file.SectionType(".text"); {
	case text == elf.SHT_NOBITS || text == elf.SHT_NULL && hasLines:
		return kindDebug
	case file.Type == elf.ET_REL:
		return kindObject
	case file.Type == elf.ET_EXEC || runnable:
		return kindExecutable
	default:
		return kindLibrary
	}
}

func elfCPU(header *elfimage.Header) string {
	if cpu, err := arch.ForMachine(header.Machine, header.Class, header.Order); err == nil {
		return cpu.Name
	}
	return strings.ToLower(strings.TrimPrefix(header.Machine.String(), "EM_"))
}
