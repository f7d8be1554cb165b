package hotspot

import (
	"context"
	"io"
	"regexp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/hprof"
)

// Collection implements vm.HeapReader.
func (s *snapshot) Collection() vm.Collection {
	switch {
	case s.collector == nil:
		return vm.NotCollecting
	case !s.collector.Collecting() && slices.ContainsFunc(s.javaThreads, s.mayBeTakingBuffer):
		return vm.Moving // as short a wait, for as exact a count
	case !s.collector.Collecting():
		return vm.NotCollecting
	case !s.collector.Traced && s.isMarking():
		return vm.Marking
	default:
		return vm.Moving
	}
}

// isMarking reports whether a full collection is in its first phase, which only the stack of the VM's thread tells.
// A JVM that is running out of memory is hardly ever outside such a collection.
func (s *snapshot) isMarking() bool {
	marks := regexp.MustCompile(`^(G1|Gen|PS|Serial)\w+::(mark_sweep_phase1|marking_phase|phase1_mark)`)
	for i := range s.osThreads {
		thread := &s.osThreads[i]
		if s.byTID[thread.TID] != nil {
			continue
		}
		if described, _ := s.vmThread(thread); described.Name == "VM Thread" {
			walker := unwind.New(s.process, nil)
			return slices.ContainsFunc(walker.Describe(walker.Walk(thread, nil)), func(f model.Frame) bool { return marks.MatchString(f.Function) })
		}
	}
	return false
}

// Heap implements vm.HeapReader.
func (s *snapshot) Heap(ctx context.Context, request vm.HeapRequest) (heap.Heap, error) {
	return s.openHeap(ctx, &rootReader{snapshot: s, request: request})
}

// DumpHeap implements vm.HeapDumper.
func (s *snapshot) DumpHeap(ctx context.Context, request vm.HeapRequest, out io.Writer) (*heap.Dump, error) {
	roots := &rootReader{snapshot: s, request: request, nameless: true}
	h, err := s.openHeap(ctx, roots)
	if err != nil {
		return nil, err
	}
	h.AllRoots() // which also reads the traces
	parked := roots.findUnmounted()
	dumped, err := hprof.Write(ctx, out, hprof.Source{
		Heap: h, Traces: roots.traces, Unmounted: parked.each, Time: s.Date(), Progress: request.Progress,
	})
	if err == nil {
		dumped.Gaps = append(dumped.Gaps, parked.gaps()...)
	}
	return dumped, err
}

func (s *snapshot) openHeap(ctx context.Context, roots *rootReader) (*heapwalk.Heap, error) {
	if s.collectorErr != nil {
		return nil, s.collectorErr
	}
	s.collector.Marking = s.Collection() == vm.Marking
	source := heapwalk.VM{
		Process: s.process, Libjvm: mem.Range{Start: s.libjvm.Start, End: s.libjvm.End}, Tables: s.tables, Objects: s.objects, Collector: s.collector,
		Account:     heap.Summary{Collector: string(s.collector.Kind)},
		ThreadRoots: roots.read, FrozenRefs: roots.frozenRefs, InCode: s.code.Contains, CodeRoots: roots.constantsAt,
	}
	if usage := s.heapUsage(); usage != nil {
		source.Account.Used, source.Account.Max = usage.Used, usage.Max
	}
	for _, thread := range s.javaThreads {
		if thread.state == s.thread.InJava || thread.state == s.thread.InVM {
			source.Running = append(source.Running, thread.addr)
		} else {
			source.Idle = append(source.Idle, thread.addr)
		}
	}
	source.Waking = s.framesInVM(roots.request.Stacks)
	source.Unbuffered = s.unbufferedWords(roots.request.Stacks)
	return heapwalk.Open(ctx, source, roots.request.Progress)
}

// framesInVM returns the native frames of the threads that the VM holds up, though to Java they run.
func (s *snapshot) framesInVM(stacks []vm.Stack) map[mem.Addr]mem.Range {
	found := map[mem.Addr]mem.Range{}
	for _, walked := range stacks {
		thread := s.byTID[walked.Thread.TID]
		if thread == nil || thread.state == s.thread.InJava || thread.state == s.thread.InNative ||
			thread.status&(statusTimed|statusUntimed|statusBlocked) != 0 {
			continue
		}
		if java := slices.IndexFunc(walked.Frames, func(f unwind.Frame) bool { return f.Code != nil }); java > 0 {
			frames := mem.Range{Start: s.frames.Activation(walked.Frames, 0).SP(), End: s.frames.Activation(walked.Frames, java).SP()}
			if thread.stack.Contains(frames.Start) && thread.stack.Contains(frames.End) {
				found[thread.addr] = frames
			}
		}
	}
	return found
}

// mayBeTakingBuffer reports whether a thread can be between taking memory and recording it as its allocation buffer.
func (s *snapshot) mayBeTakingBuffer(thread *javaThread) bool {
	if thread.state != s.thread.InVM || s.collector.Traced || !s.frames.CalledVM(thread.addr) {
		return false
	}
	if buffers, err := s.tables.Flags.Bool("UseTLAB"); err == nil && !buffers {
		return false
	}
	own, err := s.collector.Buffers([]mem.Addr{thread.addr})
	return err == nil && len(own) == 0
}

// unbufferedWords returns the registers and the innermost native frames of each such thread.
func (s *snapshot) unbufferedWords(stacks []vm.Stack) (all [][]mem.Addr) {
	const redZone, mostBytes = 128, 2 << 10
	for _, walked := range stacks {
		thread := s.byTID[walked.Thread.TID]
		if thread == nil || len(walked.Frames) == 0 || !s.mayBeTakingBuffer(thread) {
			continue
		}
		sp := s.frames.Activation(walked.Frames, 0).SP()
		all = append(all, s.wordsOf(&walked.Frames[0], mem.Span(sp.Add(-redZone), mostBytes)))
	}
	return all
}
