package pack

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"sync"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
	"corewalk/internal/process"
)

// storedMemory implements mem.Source.
type storedMemory struct {
	process  *process.Process
	held     runs
	faults   []fault
	filtered ranges
}

func (s *storedMemory) View(addr mem.Addr, size int) ([]byte, error) {
	failure := mem.Fault{Addr: addr, Reason: mem.Unmapped, Resume: ^mem.Addr(0)}
	if i := s.held.from(addr); i < len(s.held) && s.held[i].start <= addr {
		data := s.held[i].data[addr-s.held[i].start:]
		size = min(size, len(data))
		return data[:size:size], nil
	} else if i < len(s.held) {
		failure.Resume = s.held[i].start
	}
	if mapping, ok := s.process.MappingAt(addr); ok {
		failure.Reason, failure.File = mem.NotPacked, mapping.Path
	}
	if s.filtered.contain(addr) {
		failure.Reason = mem.Withheld
	}
	i := sort.Search(len(s.faults), func(i int) bool { return s.faults[i].Range.toRange().End > addr })
	if i < len(s.faults) && s.faults[i].Range.toRange().Contains(addr) {
		if reason, known := faultReasons[s.faults[i].Reason]; known {
			failure.Reason = reason
		}
	}
	return nil, new(failure)
}

// storedFiles implements process.Files.
type storedFiles struct {
	files   []file
	entries map[string][]byte
	memory  *storedMemory

	mutex sync.RWMutex
	open  []partial
	size  int
}

// partial is a file of full length, in which all but the held parts are zero.
type partial struct {
	data []byte
	held runs
	// base is the address that stands for the start of data in held.
	base mem.Addr
}

func (s *storedFiles) OpenFile(path string, accept func(data []byte) error) (*process.File, error) {
	missing := &locate.NotFoundError{Path: path}
	for _, f := range s.files {
		if f.Path != path {
			continue
		}
		for _, refused := range f.Refused {
			missing.Refused = append(missing.Refused, locate.Refusal{Path: refused.Path, Why: errors.New(refused.Why)})
		}
		if f.Entry == "" {
			continue
		}
		held, err := decodeRuns(s.entries[f.Entry])
		var data []byte
		if err == nil {
			data, err = s.spread(held, mem.Span(0, mem.Offset(f.Size)))
		}
		if err == nil {
			err = accept(data)
		}
		if err == nil {
			return &process.File{Path: f.FoundAt, Data: data}, nil
		}
		missing.Refused = append(missing.Refused, locate.Refusal{Path: f.FoundAt, Why: err})
	}
	return nil, missing
}

func (s *storedFiles) OpenMemory(within mem.Range) ([]byte, error) {
	if _, err := s.memory.View(within.Start, 1); err != nil {
		return nil, err
	}
	return s.spread(s.memory.held, within)
}

// spread lays out the runs that lie within a range. The pages between them are never touched, and so take no memory.
func (s *storedFiles) spread(held runs, within mem.Range) ([]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	size := within.Size()
	if size < 0 || size > mem.Offset(MaxSize-s.size) {
		return nil, fmt.Errorf("a size of %d takes the pack's files past the limit of %d MiB", size, MaxSize>>20)
	}
	data := make([]byte, size)
	for _, r := range held.only(ranges{within}) {
		copy(data[r.start-within.Start:], r.data)
	}
	s.open, s.size = append(s.open, partial{data, held, within.Start}), s.size+len(data)
	return data, nil
}

func (s *storedFiles) Use(part []byte) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	for _, f := range s.open {
		if offset, ok := offsetIn(f.data, part); ok && len(part) > 0 {
			return f.held.holds(mem.Span(f.base+offset, mem.Offset(len(part))))
		}
	}
	return true
}

// storedModule implements process.Tables.
type storedModule struct {
	stored     *module
	debugFrame []byte
}

func (m *storedModule) Export(name string) (mem.Addr, bool) {
	addr, ok := m.stored.Exports[name]
	return addr, ok
}

func (m *storedModule) Exports() (exports []process.Symbol) {
	for _, name := range slices.Sorted(maps.Keys(m.stored.Exports)) {
		exports = append(exports, process.Symbol{Name: name, Range: mem.Span(m.stored.Exports[name], 0)})
	}
	return exports
}

func (m *storedModule) Lookup(name string) (mem.Addr, bool) {
	if addr, ok := m.stored.Names[name]; ok {
		return addr, true
	}
	return m.Export(name)
}

func (m *storedModule) Symbols() iter.Seq[process.Symbol] {
	return func(yield func(process.Symbol) bool) {
		for _, stored := range m.stored.Symbols {
			if !yield(process.Symbol{Name: stored.Name, Range: stored.Range.toRange(), Function: !stored.Variable}) {
				return
			}
		}
	}
}

func (m *storedModule) SymbolAt(addr mem.Addr) (best process.Symbol, found bool) {
	for s := range m.Symbols() {
		if s.Contains(addr) && (!found || s.Better(best)) {
			best, found = s, true
		}
	}
	return best, found
}

func (m *storedModule) CallsAt(pc mem.Addr) []lines.Call {
	return convert(m.stored.Lines[pc], func(row line) lines.Call {
		return lines.Call{Function: row.Function, Position: lines.Position{File: row.File, Line: row.Line, Column: row.Column}}
	})
}

func (m *storedModule) EHFrame() (mem.Range, bool) {
	return m.stored.EHFrame.toRange(), m.stored.EHFrame != span{}
}

func (m *storedModule) DebugFrame() []byte { return m.debugFrame }

func (m *storedModule) Missing() error {
	if m.stored.Found.InTarget {
		return nil
	}
	return textError(m.stored.Found.Missing)
}

func (m *storedModule) Status() process.ModuleStatus {
	f := m.stored.Found
	return process.ModuleStatus{
		File: f.File, Proof: process.Proof(f.Proof), Missing: textError(f.Missing), InTarget: f.InTarget,
		Symbols: process.SymbolSource(f.Symbols), DebugFile: f.DebugFile,
	}
}
