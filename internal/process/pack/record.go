package pack

import (
	"errors"
	"maps"
	"sync"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/lines"
	"corewalk/internal/process"
)

// Recording notes what is read of a paused process.
type Recording struct {
	// Process stands in for the original. Its Pause does nothing but give the same threads again.
	Process *process.Process

	original *process.Process
	threads  []process.Thread
	modules  []*recordedModule

	mutex sync.Mutex
	// read holds what was read for each purpose. Of the reads of values, words were one word long, and fields shorter.
	read          [mem.ForSearch]rangeSet
	words, fields rangeSet
	faults        [mem.ReasonCount]rangeSet
	files         []*recordedFile
}

// Record starts a recording. It must begin and end within one pause of p. Locals says whether
// the caller will read the values of local variables.
func Record(p *process.Process, threads []process.Thread, locals bool) *Recording {
	r := &Recording{original: p, threads: threads}
	r.Process = &process.Process{
		Kind: model.TargetPack, PID: p.PID, OwnPID: p.OwnPID, OS: p.OS, CPU: p.CPU, Machine: p.Machine, Mappings: p.Mappings,
		Time: p.Time.UTC(), Started: p.Started.UTC(), Resident: p.Resident, NotForked: p.NotForked, ByDebugger: p.ByDebugger, Auxv: p.Auxv, Gaps: p.Gaps, LacksLocals: !locals,
		Memory:  &mem.Memory{Source: recordedMemory{r, mem.ForValue}, Order: p.Memory.Order, WordSize: p.Memory.WordSize},
		Backend: process.Still(threads), Files: recordedFiles{r}, Fault: p.Fault, Footprint: p.Footprint,
	}
	for _, original := range p.Modules {
		recorded := &recordedModule{Tables: original.Tables, note: r.note, exports: map[string]mem.Addr{}, names: map[string]mem.Addr{},
			symbols: map[symbol]bool{}, lines: map[mem.Addr][]line{}}
		standIn := *original
		standIn.Tables = recorded
		r.modules, r.Process.Modules = append(r.modules, recorded), append(r.Process.Modules, &standIn)
		if original == p.Executable {
			r.Process.Executable = &standIn
		}
	}
	return r
}

func (r *Recording) note(change func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change()
}

// Walked is what the walks of the stacks have met.
type Walked struct {
	// Stacks has the memory of the frames. A pack holds its allowed words even if no question reads them.
	Stacks []mem.Range
	// PCs has the places at which the frames run.
	PCs []mem.Addr
}

// recordedMemory implements mem.Recorder.
type recordedMemory struct {
	*Recording
	purpose mem.Purpose
}

func (r recordedMemory) For(purpose mem.Purpose) mem.Source {
	return recordedMemory{r.Recording, max(r.purpose, purpose)}
}

func (r recordedMemory) View(addr mem.Addr, size int) ([]byte, error) {
	data, err := r.original.Memory.Source.View(addr, size)
	if err != nil {
		r.noteFault(err)
	}
	if err != nil || r.purpose == mem.ForSearch {
		return data, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	read, word := mem.Span(addr, mem.Offset(len(data))), r.original.Memory.WordSize
	r.read[r.purpose].add(read)
	isValue := r.purpose == mem.ForValue || r.purpose == mem.ForMetadata
	if isValue && mem.Offset(size) == word {
		r.words.add(read)
	} else if isValue && mem.Offset(size) < word {
		r.fields.add(read)
	}
	return data, nil
}

// noteFault records why the target lacks mapped memory, so that the pack gives the same reason.
func (r *Recording) noteFault(err error) {
	fault, ok := errors.AsType[*mem.Fault](err)
	if !ok || fault.Reason == mem.NotPacked {
		return
	}
	if _, mapped := r.original.MappingAt(fault.Addr); mapped {
		r.note(func() { r.faults[fault.Reason].add(mem.Range{Start: fault.Addr, End: max(fault.Resume, fault.Addr+1)}) })
	}
}

// recordedFile is a file that was found, or memory that was read as one.
type recordedFile struct {
	file
	data []byte
	used rangeSet
	// addr is where data lies in the target, if it is no file.
	addr mem.Addr
}

// recordedFiles implements process.Files.
type recordedFiles struct{ *Recording }

func (r recordedFiles) OpenFile(path string, accept func(data []byte) error) (*process.File, error) {
	recorded := &recordedFile{file: file{Path: path}}
	r.note(func() { r.files = append(r.files, recorded) })
	found, err := r.original.OpenFile(path, func(data []byte) error {
		r.note(func() { recorded.data = data }) // what proves the file's identity must be in the pack
		err := accept(data)
		if err != nil {
			r.note(func() { recorded.data, recorded.used = nil, rangeSet{} })
		}
		return err
	})
	if err == nil {
		recorded.FoundAt, recorded.Size = found.Path, len(found.Data)
	} else if missing, ok := errors.AsType[*locate.NotFoundError](err); ok {
		for _, refused := range missing.Refused {
			recorded.Refused = append(recorded.Refused, refusal{refused.Path, refused.Why.Error()})
		}
	}
	return found, err
}

func (r recordedFiles) OpenMemory(within mem.Range) ([]byte, error) {
	data, err := r.original.OpenMemory(within)
	if err == nil {
		r.note(func() { r.files = append(r.files, &recordedFile{data: data, addr: within.Start}) })
	}
	r.noteFault(err)
	return data, err
}

func (r recordedFiles) Use(part []byte) bool {
	if !r.original.Use(part) {
		return false
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, f := range r.files {
		if offset, ok := offsetIn(f.data, part); ok && f.addr != 0 {
			r.read[mem.ForKeeping].add(mem.Span(f.addr+offset, mem.Offset(len(part))))
		} else if ok {
			f.used.add(mem.Span(offset, mem.Offset(len(part))))
		}
	}
	return true
}

// recordedModule notes the entries of a module's tables that were looked up.
type recordedModule struct {
	process.Tables
	note func(change func())

	exports, names map[string]mem.Addr
	symbols        map[symbol]bool
	lines          map[mem.Addr][]line
	ehFrame        mem.Range
	debugFrame     []byte
}

func (m *recordedModule) Export(name string) (mem.Addr, bool) {
	addr, ok := m.Tables.Export(name)
	if ok {
		m.note(func() { m.exports[name] = addr })
	}
	return addr, ok
}

func (m *recordedModule) Lookup(name string) (mem.Addr, bool) {
	addr, ok := m.Tables.Lookup(name)
	if ok {
		m.note(func() { m.names[name] = addr })
	}
	return addr, ok
}

func (m *recordedModule) SymbolAt(addr mem.Addr) (process.Symbol, bool) {
	found, ok := m.Tables.SymbolAt(addr)
	if ok {
		m.note(func() { m.symbols[symbol{found.Name, spanOf(found.Range), !found.Function}] = true })
	}
	return found, ok
}

func (m *recordedModule) CallsAt(pc mem.Addr) []lines.Call {
	calls := m.Tables.CallsAt(pc)
	if rows := convert(calls, func(c lines.Call) line { return line{c.Function, c.File, c.Line, c.Column} }); rows != nil {
		m.note(func() { m.lines[pc] = rows })
	}
	return calls
}

func (m *recordedModule) EHFrame() (mem.Range, bool) {
	section, ok := m.Tables.EHFrame()
	m.note(func() { m.ehFrame = section })
	return section, ok
}

func (m *recordedModule) DebugFrame() []byte {
	data := m.Tables.DebugFrame()
	m.note(func() { m.debugFrame = data })
	return data
}

// allExports widens the exports that were looked up to all of them, unless they are very many. Readers
// tell runtime builds apart by what they export, and a later one may ask for another name.
func (m *recordedModule) allExports() map[string]mem.Addr {
	const most = 4096
	exports := maps.Clone(m.exports)
	if len(exports) == 0 {
		return nil
	}
	if all := m.Exports(); len(all) <= most {
		for _, export := range all {
			if addr, ok := m.Tables.Export(export.Name); ok {
				exports[export.Name] = addr
			}
		}
	}
	return exports
}
