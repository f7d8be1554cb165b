package process

import (
	"debug/elf"
	"encoding/hex"
	"iter"
	"path"
	"sync"
	"sync/atomic"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/native/lines"
)

// elfModule implements Tables.
type elfModule struct {
	module   *Module
	process  *Process
	mappings []Mapping
	// image is nil if neither the target nor a file has the module's headers.
	image   *elfimage.Image
	buildID []byte
	// logged is set if the target is a crash log.
	logged *LoggedModule

	binary, debug *lazy[foundFile]
	dynamic       *lazy[*elfimage.Dynamic]
	tables        *lazy[[]symbolTable]
	lines         *lazy[*lines.Table]
	linesMutex    sync.Mutex
	// hasNamed says that a symbol or line was found for an address.
	hasNamed atomic.Bool
}

type symbolTable struct {
	*elfimage.Table
	source SymbolSource
}

// bareModule returns a module of which only the mappings are known.
func (p *Process) bareModule(mappings []Mapping) *elfModule {
	first, last := mappings[0], mappings[len(mappings)-1]
	m := &elfModule{process: p, mappings: mappings}
	m.module = &Module{
		Range: mem.Range{Start: first.Start, End: last.End}, Path: first.Path, Name: path.Base(first.Path), Bias: first.Start.Sub(0), Tables: m,
	}
	finder := p.origin.Finder
	m.binary, m.debug = newLazy(finder, m.findBinary), newLazy(finder, m.findDebug)
	m.dynamic, m.tables, m.lines = newLazy(finder, m.readDynamic), newLazy(finder, m.readTables), newLazy(finder, m.readLines)
	return m
}

// newModule returns a module. Where the target lacks its headers, image is nil and they are taken from its file.
func (p *Process) newModule(mappings []Mapping, image *elfimage.Image) *Module {
	return p.bareModule(mappings).withImage(image)
}

func (m *elfModule) withImage(image *elfimage.Image) *Module {
	if m.image = image; image != nil {
		m.buildID = image.BuildID(m.process.origin.Held)
	} else if file := m.binary.get().elf; file != nil {
		m.image, m.buildID = file.At(m.module.Start), file.BuildID()
	} else {
		return m.module
	}
	m.module.Bias, m.module.End, m.module.Layout = m.image.Bias, max(m.module.End, m.image.Extent().End), m.layout()
	return m.module
}

func (m *elfModule) layout() Layout {
	layout := Layout{BuildID: hex.EncodeToString(m.buildID)}
	if m.image.Entry != 0 {
		layout.Entry = m.image.Entry.Add(m.image.Bias)
	}
	for _, s := range m.image.Segments {
		switch s.Type {
		case elf.PT_LOAD:
			layout.Segments = append(layout.Segments, Segment{m.image.Placed(s), s.Flags&elf.PF_W != 0, s.Flags&elf.PF_X != 0})
		case elf.PT_GNU_EH_FRAME:
			layout.EHFrameHeader = m.image.Placed(s)
		}
	}
	return layout
}

// elfAt returns the ELF module that holds addr, or nil.
func (p *Process) elfAt(addr mem.Addr) *elfModule {
	if module := p.ModuleAt(addr); module != nil {
		m, _ := module.Tables.(*elfModule)
		return m
	}
	return nil
}

func (m *elfModule) EHFrame() (mem.Range, bool) {
	section := m.binary.get().elf.Section(".eh_frame")
	if section == nil {
		return mem.Range{}, false
	}
	return mem.Span(section.Addr.Add(m.module.Bias), mem.Offset(section.Size)), true
}

func (m *elfModule) DebugFrame() []byte {
	if section := m.binary.get().elf.Section(".debug_frame"); section != nil {
		return section.Bytes()
	}
	if section := m.debug.get().elf.Section(".debug_frame"); section != nil {
		return section.Bytes()
	}
	return m.binary.get().elf.MiniDebugInfo().Section(".debug_frame").Bytes()
}

func (m *elfModule) readLines() *lines.Table {
	if debug := m.debug.get(); hasDWARF(debug.elf) {
		return m.process.origin.Finder.Lines(m.located(), debug.elf, debug.path)
	}
	return nil
}

func (m *elfModule) CallsAt(pc mem.Addr) []lines.Call {
	table := m.lines.get()
	if table == nil {
		return nil
	}
	m.hasNamed.Store(true)
	m.linesMutex.Lock()
	defer m.linesMutex.Unlock()
	return table.At(pc.Add(-m.module.Bias))
}

func (m *elfModule) Exports() []Symbol {
	var exports []Symbol
	for _, table := range m.tables.get() {
		if table.source == SymbolsDynamic {
			for symbol := range table.All() {
				symbol.Range = mem.Span(symbol.Start.Add(m.module.Bias), symbol.Size())
				exports = append(exports, symbol)
			}
		}
	}
	return exports
}

func hasDWARF(file *elfimage.File) bool { return file.Section(".debug_info") != nil }

func (m *elfModule) readDynamic() *elfimage.Dynamic {
	if m.image == nil {
		return nil
	}
	dynamic, err := m.image.Dynamic(m.process.Memory)
	if err != nil && m.binary.get().elf != nil { // cut off
		dynamic, _ = m.image.Dynamic(m.binary.get().elf.Loaded(m.module.Bias))
	}
	return dynamic
}

func (m *elfModule) Export(name string) (mem.Addr, bool) {
	if dynamic := m.dynamic.get(); dynamic != nil {
		return dynamic.Export(name)
	}
	return 0, false
}

func (m *elfModule) Lookup(name string) (mem.Addr, bool) {
	if addr, ok := m.Export(name); ok {
		return addr, true
	}
	for _, table := range m.tables.get() {
		if addr, ok := table.Lookup(name); ok {
			return addr.Add(m.module.Bias), true
		}
	}
	return 0, false
}

func (m *elfModule) Symbols() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for _, table := range m.tables.get() {
			for symbol := range table.All() {
				if symbol.Range = mem.Span(symbol.Start.Add(m.module.Bias), symbol.Size()); !yield(symbol) {
					return
				}
			}
		}
	}
}

func (m *elfModule) SymbolAt(addr mem.Addr) (best Symbol, found bool) {
	for _, table := range m.tables.get() {
		if symbol, ok := table.At(addr.Add(-m.module.Bias)); ok && (!found || symbol.Better(best)) {
			best, found = symbol, true
		}
	}
	if found {
		m.hasNamed.Store(true)
		best.Range = mem.Span(best.Start.Add(m.module.Bias), best.Size())
	}
	return best, found
}

// readTables returns the symbol tables, the richest first.
func (m *elfModule) readTables() []symbolTable {
	binary := m.binary.get().elf
	full := binary.Symbols()
	if full == nil {
		full = m.debug.get().elf.Symbols()
	}
	if full == nil {
		full = m.process.origin.Symbols[m.module.Start]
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
