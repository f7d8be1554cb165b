package mono

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

// Snapshot is a Mono runtime at one instant.
type Snapshot struct {
	*Runtime
	vm.ValueReader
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
	gaps     *model.Gaps
}

// Snapshot implements vm.Runtime.
func (rt *Runtime) Snapshot(threads []process.Thread, gaps *model.Gaps) vm.Snapshot {
	s := rt.newSnapshot(gaps)
	s.readThreads(threads)
	return s
}

func (rt *Runtime) newSnapshot(gaps *model.Gaps) *Snapshot {
	s := &Snapshot{Runtime: rt, gaps: gaps, memory: rt.process.Memory, byTID: map[int]*thread{}}
	s.sites, s.instances, s.monitors = map[siteKey]*site{}, map[instanceKey]*site{}, map[mem.Addr]*monitor{}
	s.loader = loader.New(s.memory, rt.layout, rt.files)
	s.code = code.NewMap(rt.roots, s.loader)
	s.ValueReader = &valueReader{
		Runtime: rt, memory: s.memory, loader: s.loader, gaps: gaps,
		sgen: s.sgen, codeAt: s.codeAt, threadAt: s.threadAt, keepsLocations: s.keepsLocations,
	}
	gaps.Watch(s.lateGaps)
	return s
}

func (s *Snapshot) codeAt(addr mem.Addr) (*code.Unit, []model.Frame) {
	unit := cmp.Or(s.code.At(addr), s.interpreter().unitAt(addr))
	if unit == nil {
		return nil, nil
	}
	return unit, (&site{s: s, unit: unit, pc: addr}).Describe(nil)
}

func (s *Snapshot) threadAt(info mem.Addr) *model.ThreadRef {
	for _, t := range s.threads {
		if t.info == info {
			return new(t.Ref())
		}
	}
	return nil
}

// keepsLocations reports whether mdb-optimizations is on, which also stops the interpreter from
// optimising. It is the seventh of the flags with which the runtime's debug options start.
func (s *Snapshot) keepsLocations() bool {
	const flag = 6 * 4
	if !s.roots.DebugEnabled() {
		return false
	}
	options, ok := s.exportedVariable("mini_get_debug_options")
	return ok && s.memory.Reader().U32(options.Add(flag)) == 1
}

// Threads implements vm.Snapshot.
func (s *Snapshot) Threads() []model.Thread {
	threads := make([]model.Thread, len(s.threads))
	for i, t := range s.threads {
		threads[i] = t.Thread
	}
	return threads
}

// Program implements vm.Snapshot.
func (s *Snapshot) Program() model.Program {
	var program model.Program
	if image := s.loader.EntryAssembly(); image != nil {
		program.Main = path.Base(image.Path)
	}
	if s.roots.DebugEnabled() {
		program.Flags = []string{"--debug"}
	}
	return program
}

// Date implements vm.StateReader. Mono keeps no clock.
func (s *Snapshot) Date() time.Time { return time.Time{} }

// VirtualThreads implements vm.ThreadReader. Mono has none.
func (s *Snapshot) VirtualThreads([]vm.Stack, *unwind.Walker) ([]vm.VirtualThread, error) {
	return nil, nil
}

// RuntimeWaits implements vm.LockReader. Mono's own locks are the C library's.
func (s *Snapshot) RuntimeWaits([]*vm.Stack) []vm.LockUse { return nil }

// Classes implements vm.CodeReader.
func (s *Snapshot) Classes(func(string) bool) ([]model.ClassCopy, error) {
	return nil, model.Unsupported("the target runs no JVM", "for the classes of an assembly, use `corewalk il`")
}

// DumpHeap implements vm.HeapReader.
func (s *Snapshot) DumpHeap(context.Context, vm.HeapRequest, io.Writer) (*heap.Dump, error) {
	return nil, model.Unsupported("HPROF is a format for Java heaps", "for this runtime, use `corewalk heap leaks` or `corewalk heap classes`")
}

// Locks implements vm.LockReader.
func (s *Snapshot) Locks(ctx context.Context, stacks []*vm.Stack, search *vm.HeapRequest) (locks vm.Locks, err error) {
	if search != nil {
		if err := s.findLocks(ctx); err != nil {
			return locks, err
		}
	}
	locks.Uses, locks.Err = s.lockUses(stacks)
	return locks, nil
}

func (s *Snapshot) lateGaps() []model.Gap {
	if s.interp != nil && s.interp.missedFrames() {
		s.lose("interpreted frames", errUnknownFrames)
	}
	s.lose("part of the runtime's map of its code", s.code.Err)
	return s.files.Gaps()
}

// lose records a gap for an error that is not nil, once for each thing that is lost. A missing assembly has a gap of its own.
func (s *Snapshot) lose(what string, err error) {
	if !errors.Is(err, loader.ErrNoAssembly) {
		s.gaps.Add(what, err)
	}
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
		if s.process.Kind == model.TargetProcess {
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
