package process

import (
	"debug/elf"
	"encoding/hex"
	"path"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// Module is a loaded executable or library. Its file and symbols are loaded when first needed.
// It is safe for concurrent use.
type Module struct {
	mem.Range
	// Path is the file's name in the process, and Name its last element.
	Path, Name string
	// Bias turns an address in the file into one in the process.
	Bias mem.Offset

	process  *Process
	mappings []Mapping
	// image is nil if neither the target nor a file has the module's headers.
	image   *elfimage.Image
	buildID []byte

	binary, debug, debugAlt *lazy[foundFile]
	dynamic                 *lazy[*elfimage.Dynamic]
	tables                  *lazy[[]symbolTable]
}

// Symbol is a function or variable, with its range in the process.
type Symbol = elfimage.Symbol

// SymbolSource says where a module's names come from.
type SymbolSource string

// The sources of symbols, from the richest to the poorest.
const (
	SymbolsFull    SymbolSource = "symtab"
	SymbolsMini    SymbolSource = "minidebuginfo"
	SymbolsDynamic SymbolSource = "dynsym"
	SymbolsNone    SymbolSource = "none"
)

type symbolTable struct {
	*elfimage.Table
	source SymbolSource
}

// bareModule returns a module of which only the mappings are known.
func (p *Process) bareModule(mappings []Mapping) *Module {
	first, last := mappings[0], mappings[len(mappings)-1]
	m := &Module{
		Range: mem.Range{Start: first.Start, End: last.End}, Path: first.Path, Name: path.Base(first.Path),
		Bias: first.Start.Sub(0), process: p, mappings: mappings,
	}
	finder := p.origin.Finder
	m.binary, m.debug, m.debugAlt = newLazy(finder, m.findBinary), newLazy(finder, m.findDebug), newLazy(finder, m.findDebugAlt)
	m.dynamic, m.tables = newLazy(finder, m.readDynamic), newLazy(finder, m.readTables)
	return m
}

func (p *Process) newModule(mappings []Mapping, image *elfimage.Image) *Module {
	m := p.bareModule(mappings)
	m.image = image
	if image != nil {
		m.buildID = image.BuildID(p.origin.Held)
	} else if file := m.binary.get().elf; file != nil {
		m.image, m.buildID = file.At(m.Start), file.BuildID()
	}
	if m.image != nil {
		m.Bias, m.End = m.image.Bias, max(m.End, m.image.Extent().End)
	}
	return m
}

// BuildID returns the module's build id in hex, or "" if it has none.
func (m *Module) BuildID() string { return hex.EncodeToString(m.buildID) }

// Entry returns the module's own entry point, or zero.
func (m *Module) Entry() mem.Addr {
	if m.image == nil || m.image.Entry == 0 {
		return 0
	}
	return m.image.Entry.Add(m.Bias)
}

// Data returns the ranges that hold the module's variables.
func (m *Module) Data() []mem.Range { return m.ranges(elf.PF_W) }

// Code returns the ranges that hold the module's instructions.
func (m *Module) Code() []mem.Range { return m.ranges(elf.PF_X) }

// Segments returns all the ranges that were loaded from the module's file.
func (m *Module) Segments() []mem.Range { return m.ranges(elf.PF_R | elf.PF_W | elf.PF_X) }

func (m *Module) ranges(flags elf.ProgFlag) []mem.Range {
	if m.image == nil {
		return nil
	}
	return m.image.Ranges(flags)
}

// EHFrameHeader returns where .eh_frame_hdr lies in the process's memory.
func (m *Module) EHFrameHeader() (mem.Range, bool) {
	if m.image == nil {
		return mem.Range{}, false
	}
	segment, ok := m.image.Segment(elf.PT_GNU_EH_FRAME)
	return m.image.Placed(segment), ok && segment.Size() > 0
}

// EHFrame returns where .eh_frame lies in the process's memory. It needs the file: ask
// EHFrameHeader first.
func (m *Module) EHFrame() (mem.Range, bool) {
	section := m.binary.get().elf.Section(".eh_frame")
	if section == nil {
		return mem.Range{}, false
	}
	return mem.Span(section.Addr.Add(m.Bias), mem.Offset(section.Size)), true
}

// DebugFrame returns the bytes of .debug_frame, whose addresses lack the bias, or nil.
func (m *Module) DebugFrame() []byte {
	if section := m.binary.get().elf.Section(".debug_frame"); section != nil {
		return section.Bytes()
	}
	if section := m.debug.get().elf.Section(".debug_frame"); section != nil {
		return section.Bytes()
	}
	return m.binary.get().elf.MiniDebugInfo().Section(".debug_frame").Bytes()
}

// DWARF returns the file that holds the module's DWARF sections, or nil.
func (m *Module) DWARF() *elfimage.File {
	if file := m.debug.get().elf; hasDWARF(file) {
		return file
	}
	return nil
}

// SharedDWARF returns the file to which the forms DW_FORM_GNU_ref_alt and strp_alt refer, or nil.
func (m *Module) SharedDWARF() *elfimage.File { return m.debugAlt.get().elf }

func hasDWARF(file *elfimage.File) bool { return file.Section(".debug_info") != nil }

func (m *Module) readDynamic() *elfimage.Dynamic {
	if m.image == nil {
		return nil
	}
	dynamic, err := m.image.Dynamic(m.process.Memory)
	if err != nil && m.binary.get().elf != nil { // cut off
		dynamic, _ = m.image.Dynamic(m.binary.get().elf.Loaded(m.Bias))
	}
	return dynamic
}

// Export finds a symbol that the module offers to the dynamic linker. It is quick.
func (m *Module) Export(name string) (mem.Addr, bool) {
	if dynamic := m.dynamic.get(); dynamic != nil {
		return dynamic.Export(name)
	}
	return 0, false
}

// Lookup finds a symbol by its linker name in any table, which takes a pass over each.
func (m *Module) Lookup(name string) (mem.Addr, bool) {
	if addr, ok := m.Export(name); ok {
		return addr, true
	}
	for _, table := range m.tables.get() {
		if addr, ok := table.Lookup(name); ok {
			return addr.Add(m.Bias), true
		}
	}
	return 0, false
}

// SymbolAt returns the symbol that covers addr; never merely the nearest one before it.
func (m *Module) SymbolAt(addr mem.Addr) (best Symbol, found bool) {
	for _, table := range m.tables.get() {
		if symbol, ok := table.At(addr.Add(-m.Bias)); ok && (!found || symbol.Better(best)) {
			best, found = symbol, true
		}
	}
	if found {
		best.Range = mem.Span(best.Start.Add(m.Bias), best.Size())
	}
	return best, found
}

// readTables returns the symbol tables, the richest first.
func (m *Module) readTables() []symbolTable {
	binary := m.binary.get().elf
	full := binary.Symbols()
	if full == nil {
		full = m.debug.get().elf.Symbols()
	}
	var tables []symbolTable
	if full != nil {
		tables = append(tables, symbolTable{full, SymbolsFull})
	} else if mini := binary.MiniDebugInfo().Symbols(); mini != nil {
		tables = append(tables, symbolTable{mini, SymbolsMini})
	}
	if dynamic := m.dynamic.get(); dynamic != nil {
		if table := dynamic.Symbols(); table != nil {
			tables = append(tables, symbolTable{table, SymbolsDynamic})
		}
	}
	return tables
}
