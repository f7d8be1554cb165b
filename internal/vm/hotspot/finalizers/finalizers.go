// Package finalizers reads the queues from which the JDK's threads take finalizers and cleaning actions.
package finalizers

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

const (
	finalizerClass = "java.lang.ref.Finalizer"
	cleanerClass   = "jdk.internal.ref.CleanerImpl"
)

// Reader implements vm.BacklogReader.
type Reader struct {
	Objects *oop.Objects
	Threads *threads.List
}

// Backlogs implements vm.BacklogReader. The Reference Handler has none: its list keeps no count.
func (fr *Reader) Backlogs(stacks []*vm.Stack) (backlogs []vm.Backlog) {
	for _, walked := range stacks {
		isCleaner, found := servesQueue(walked.Frames)
		if !found {
			continue
		}
		r := fr.Objects.Memory.Metadata().Reader()
		var owner oop.Instance
		if isCleaner {
			owner = fr.cleanerOf(r, walked)
		} else {
			owner = fr.finalizerStatics(r, walked.Frames)
		}
		if owner.Class == nil {
			continue
		}
		queue := owner.Ref("queue").As("java.lang.ref.ReferenceQueue")
		if count := queue.Int("queueLength"); r.Err() == nil && count >= 0 {
			backlogs = append(backlogs, vm.Backlog{Stack: walked, Count: int(count), Counters: []mem.Addr{queue.FieldAddr("queueLength")}, Header: queue.Addr})
		}
	}
	return backlogs
}

// servesQueue looks among a thread's first calls for the loop of the finalizer or of a Cleaner.
func servesQueue(frames []unwind.Frame) (isCleaner, found bool) {
	const mostCalls = 4
	for i, calls := len(frames)-1, 0; i >= 0 && calls < mostCalls; i-- {
		method := stack.MethodOf(frames[i])
		if method == nil {
			continue
		}
		if calls++; method.Class.Name == cleanerClass || method.Class.Name == finalizerClass+"$FinalizerThread" {
			return method.Class.Name == cleanerClass, true
		}
	}
	return false, false
}

// cleanerOf returns the Cleaner whose action a thread runs, or null. That is the thread's task, unless its factory has wrapped it.
func (fr *Reader) cleanerOf(r *mem.Reader, walked *vm.Stack) (cleaner oop.Instance) {
	java := fr.Threads.ByTID[walked.Thread.TID]
	if java == nil || !slices.ContainsFunc(walked.Frames, func(f unwind.Frame) bool { return stack.Runs(f, "jdk.internal.ref.PhantomCleanable", "clean") }) {
		return cleaner
	}
	thread := fr.Objects.Instance(r, java.Object).As("java.lang.Thread")
	if thread.Has("holder") { // from JDK 19
		thread = thread.Ref("holder")
	}
	return thread.Ref("task", "target").As(cleanerClass)
}

// finalizerStatics returns the static fields of the JDK's Finalizer, or null if the frames run no finalizer.
func (fr *Reader) finalizerStatics(r *mem.Reader, frames []unwind.Frame) (statics oop.Instance) {
	for _, frame := range slices.Backward(frames) {
		for _, call := range stack.AppendPositions(nil, frame.Code) {
			if call.Method.Class.Name == finalizerClass {
				return fr.Objects.StaticsOf(r, call.Method.Class)
			}
		}
	}
	return statics
}
