package mono

import (
	"errors"
	"path"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

// Snapshot is a Mono runtime at one instant.
type Snapshot struct {
	*Runtime
	memory  *mem.Memory
	loader  *loader.Loader
	code    *code.Map
	threads []*thread
	byTID   map[int]*thread
	// jitDataField is where the last thread's MonoThreadInfo had its MonoJitTlsData.
	jitDataField mem.Offset
	sites        map[siteKey]*site
	instances    map[instanceKey]*site
	interp       *interpreter
	unwinds      *cfi.Table
	// current, heap and heapErr are set when first needed.
	current  *layout.Globals
	heap     *sgen.Heap
	heapErr  error
	monitors map[mem.Addr]*monitor
	// joiners is made when first needed. It leads from the condition on which a thread sleeps to the thread that it joins.
	joiners map[mem.Addr]*thread
	// locked lists the monitors that a search of the heap has found.
	locked []*monitor
	// locksErr is the first failure that may hide a lock, or its owner.
	locksErr error
	notes    []string
	gaps     []report.Gap
}

// Snapshot implements vm.Runtime.
func (rt *Runtime) Snapshot(threads []process.Thread) vm.Snapshot {
	s := rt.newSnapshot()
	s.readThreads(threads)
	return s
}

func (rt *Runtime) newSnapshot() *Snapshot {
	s := &Snapshot{Runtime: rt, memory: rt.process.Memory, byTID: map[int]*thread{}}
	s.sites, s.instances, s.monitors = map[siteKey]*site{}, map[instanceKey]*site{}, map[mem.Addr]*monitor{}
	s.loader = loader.New(s.memory, rt.layout, rt.files)
	s.code = code.NewMap(rt.roots, s.loader)
	return s
}

// Threads implements vm.Snapshot.
func (s *Snapshot) Threads() []report.Thread {
	threads := make([]report.Thread, len(s.threads))
	for i, t := range s.threads {
		threads[i] = t.Thread
	}
	return threads
}

// Program implements vm.Snapshot.
func (s *Snapshot) Program() report.Program {
	var program report.Program
	if image := s.loader.EntryAssembly(); image != nil {
		program.Main = path.Base(image.Path)
	}
	if s.roots.DebugEnabled() {
		program.Flags = []string{"--debug"}
	}
	return program
}

// Gaps implements vm.Snapshot.
func (s *Snapshot) Gaps() []report.Gap {
	if s.interp != nil && s.interp.missedFrames() {
		s.lose("interpreted frames", errUnknownFrames)
	}
	s.lose("part of the runtime's map of its code", s.code.Err)
	return slices.Concat(s.files.Gaps(), s.gaps)
}

// lose records a gap for an error that is not nil, once for each thing that is lost. A missing assembly has a gap of its own.
func (s *Snapshot) lose(what string, err error) {
	if err == nil || errors.Is(err, loader.ErrNoAssembly) || slices.ContainsFunc(s.gaps, func(gap report.Gap) bool { return gap.What == what }) {
		return
	}
	s.gaps = append(s.gaps, report.Gap{What: what, Why: err.Error()})
}

// functionAt returns the extent of the runtime's function that holds pc, as its unwind table has it.
func (s *Snapshot) functionAt(pc mem.Addr) (mem.Range, bool) {
	if s.unwinds == nil {
		header, ok := s.module.EHFrameHeader()
		if !ok {
			return mem.Range{}, false
		}
		s.unwinds = cfi.FromHeader(s.process.CPU, s.memory, header.Start)
	}
	function, err := s.unwinds.Find(pc)
	return function.Range, err == nil
}

// exportedVariable returns where the variable lies that an exported function of the runtime returns or points to.
func (s *Snapshot) exportedVariable(getter string) (mem.Addr, bool) {
	if function, exported := s.module.Export(getter); exported {
		if addrs := s.cpu.constants(s.memory, function); len(addrs) > 0 {
			return addrs[0], true
		}
	}
	return 0, false
}

// isSet reports whether such a variable is known not to be zero.
func (s *Snapshot) isSet(getter string) bool {
	addr, ok := s.exportedVariable(getter)
	return ok && s.memory.Reader().I32(addr) != 0
}

// currentGlobals returns the runtime's variables at this instant.
func (s *Snapshot) currentGlobals() *layout.Globals {
	if s.current == nil {
		s.current = s.globals
		if s.process.Kind == report.TargetProcess {
			s.current = layout.ScanGlobals(s.memory, s.module.Range, s.module.Data())
		}
	}
	return s.current
}

func (s *Snapshot) sgen() (*sgen.Heap, error) {
	if s.heap == nil && s.heapErr == nil {
		s.heap, s.heapErr = sgen.Open(s.loader, s.currentGlobals(), mem.Offset(s.process.Auxv[process.AuxPageSize]))
	}
	return s.heap, s.heapErr
}
