// Package javaheap opens the Java heap for a walk or a dump. It supplies what heapwalk can't read by itself:
// the roots in threads and compiled code, and which threads may be allocating.
package javaheap

import (
	"context"
	"io"
	"regexp"
	"slices"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/dumpwrite"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader implements vm.HeapReader.
type Reader struct {
	Process *process.Process
	Libjvm  mem.Range
	Memory  *mem.Memory
	Tables  *vmstructs.Tables
	Objects *oop.Objects
	Code    *code.Cache
	Frames  *stack.Frames
	Threads *threads.Reader
	// Collector is nil if CollectorErr says why its state can't be read.
	Collector    *gc.Heap
	CollectorErr error
	Date         func() time.Time
	Gaps         *model.Gaps
}

// Collection implements vm.HeapReader.
func (h *Reader) Collection() vm.Collection {
	switch {
	case h.Collector == nil:
		return vm.NotCollecting
	case !h.Collector.Collecting() && slices.ContainsFunc(h.Threads.Java, h.mayBeTakingBuffer):
		return vm.Moving // a buffer that is not recorded yet makes the count inexact too, and is as brief
	case !h.Collector.Collecting():
		return vm.NotCollecting
	case !h.Collector.Traced && h.isMarking():
		return vm.Marking
	default:
		return vm.Moving
	}
}

// isMarking reports whether a full collection is in its first phase, which only the stack of the VM's thread tells.
// A JVM that is running out of memory is hardly ever outside such a collection.
func (h *Reader) isMarking() bool { return h.isInPhase(marking) }

// ReferencesStand reports whether a full collection is seen not to have changed any reference yet.
func (h *Reader) ReferencesStand() bool { return h.isInPhase(marking + "|" + planning) }

// The functions of the first two phases of a full collection.
const (
	marking  = "mark_sweep_phase1|marking_phase|phase1_mark"
	planning = "mark_sweep_phase2|summary_phase|phase2_|forward_to_new_addr"
)

func (h *Reader) isInPhase(functions string) bool {
	phase := regexp.MustCompile(`^(G1|Gen|PS|Serial)\w+::(` + functions + `)`)
	for i := range h.Threads.OSThreads {
		if thread := &h.Threads.OSThreads[i]; h.Threads.IsVMThread(thread) {
			walker := unwind.New(h.Process, nil)
			return slices.ContainsFunc(walker.Describe(walker.Walk(thread, nil)), func(f model.Frame) bool { return phase.MatchString(f.Function) })
		}
	}
	return false
}

// Heap implements vm.HeapReader.
func (h *Reader) Heap(ctx context.Context, request vm.HeapRequest) (heap.Heap, error) {
	return h.open(ctx, h.newRootFinder(request, true))
}

// DumpHeap implements vm.HeapReader.
func (h *Reader) DumpHeap(ctx context.Context, request vm.HeapRequest, out io.Writer) (*heap.Dump, error) {
	finder := h.newRootFinder(request, false)
	opened, err := h.open(ctx, finder)
	if err != nil {
		return nil, err
	}
	platform := finder.platformThreads()
	objects, findErr := h.Threads.Unmounted(request.Stacks)
	unmounted := &unmountedThreads{objects: objects, list: rootList{rootFinder: finder, running: platform.running, added: map[*code.Blob]bool{}}}
	dump, err := dumpwrite.Write(ctx, out, dumpwrite.Source{
		Heap: opened, Traces: platform.traces, Unmounted: unmounted.each, Time: h.Date(), Progress: request.Progress,
	})
	if err != nil {
		return nil, err
	}
	var gaps model.Gaps
	addRootGap(&gaps, "frames", unmounted.unread)
	gaps.Add("some virtual threads, and what their frames keep alive", findErr)
	dump.Gaps = append(dump.Gaps, gaps.List()...)
	return dump, nil
}

// FindInstances searches the heap for the objects of a class and its subclasses.
func (h *Reader) FindInstances(ctx context.Context, request vm.HeapRequest, class string) ([]mem.Addr, error) {
	opened, err := h.open(ctx, h.newRootFinder(request, true))
	if err != nil {
		return nil, err
	}
	found, lost, err := heap.Find(ctx, opened, request.Progress, func(id heap.ClassID) bool { return opened.Extends(id, class) })
	h.Gaps.Merge(slices.Concat(opened.Gaps(), lost.Gaps())...)
	return found, err
}

func (h *Reader) open(ctx context.Context, roots *rootFinder) (*heapwalk.Heap, error) {
	if h.CollectorErr != nil {
		return nil, h.CollectorErr
	}
	source := heapwalk.VM{
		Process: h.Process, Libjvm: h.Libjvm, Tables: h.Tables, Objects: h.Objects, Collector: h.Collector,
		Marking: h.Collection() == vm.Marking, Account: heap.Summary{Collector: string(h.Collector.Kind)},
		ThreadRoots: roots.threadRoots, FrozenRefs: roots.frozenRefs, InCode: h.Code.Contains, CodeRoots: roots.constantsAt,
	}
	if usage := h.Collector.Usage(); usage != nil {
		source.Account.Used, source.Account.Max = usage.Used, usage.Max
	}
	for _, thread := range h.Threads.Java {
		if thread.State == threads.InJava || thread.State == threads.InVM {
			source.Running = append(source.Running, thread.Addr)
		} else {
			source.Idle = append(source.Idle, thread.Addr)
		}
	}
	source.FramesInVM = h.framesInVM(roots.request.Stacks)
	source.Unbuffered = h.unbufferedWords(roots.request.Stacks)
	return heapwalk.Open(ctx, source, roots.request.Progress)
}

// framesInVM returns the native frames of the threads that are runnable to Java, but wait inside the VM.
func (h *Reader) framesInVM(stacks []vm.Stack) map[mem.Addr]mem.Range {
	found := map[mem.Addr]mem.Range{}
	for _, walked := range stacks {
		thread := h.Threads.ByTID[walked.Thread.TID]
		if thread == nil || thread.State == threads.InJava || thread.State == threads.InNative ||
			thread.Status&(threads.StatusTimed|threads.StatusUntimed|threads.StatusBlocked) != 0 {
			continue
		}
		if java := slices.IndexFunc(walked.Frames, func(f unwind.Frame) bool { return f.Code != nil }); java > 0 {
			frames := mem.Range{Start: h.Frames.Activation(walked.Frames, 0).SP(), End: h.Frames.Activation(walked.Frames, java).SP()}
			if thread.Stack.Contains(frames.Start) && thread.Stack.Contains(frames.End) {
				found[thread.Addr] = frames
			}
		}
	}
	return found
}

// mayBeTakingBuffer reports whether a thread can be between taking memory and recording it as its allocation buffer.
func (h *Reader) mayBeTakingBuffer(thread *threads.Java) bool {
	if thread.State != threads.InVM || h.Collector.Traced || !h.Frames.CalledVM(thread.Addr) {
		return false
	}
	if buffers, err := h.Tables.Flags.Bool("UseTLAB"); err == nil && !buffers {
		return false
	}
	own, err := h.Collector.Buffers([]mem.Addr{thread.Addr})
	return err == nil && len(own) == 0
}

// unbufferedWords returns the registers and the innermost native frames of each such thread.
func (h *Reader) unbufferedWords(stacks []vm.Stack) (all [][]mem.Addr) {
	const redZone, mostBytes = 128, 2 << 10
	for _, walked := range stacks {
		thread := h.Threads.ByTID[walked.Thread.TID]
		if thread == nil || len(walked.Frames) == 0 || !h.mayBeTakingBuffer(thread) {
			continue
		}
		sp := h.Frames.Activation(walked.Frames, 0).SP()
		all = append(all, h.wordsOf(&walked.Frames[0], mem.Span(sp.Add(-redZone), mostBytes)))
	}
	return all
}
