package javaheap

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm"
)

// IsSignalled implements vm.ProgressReader.
func (*Reader) IsSignalled(*vm.Stack) bool { return false }

// ProgressCounters implements vm.ProgressReader.
func (h *Reader) ProgressCounters(stack *vm.Stack) (counters []mem.Range) {
	const longSize = 8
	java := h.Threads.ByTID[stack.Thread.TID]
	if java == nil {
		return counters
	}
	if h.Collector != nil {
		counters = append(counters, h.Collector.AllocationPointer(java.Addr))
	}
	if java.Object == 0 {
		return counters
	}
	// The worker of a ThreadPoolExecutor, or of a copy of that class, counts its tasks. They may all be one object.
	r := h.Memory.Reader()
	thread := h.Objects.Instance(r, java.Object).As("java.lang.Thread")
	if thread.Has("holder") { // from JDK 19
		thread = thread.Ref("holder")
	}
	if worker := thread.Ref("task", "target"); r.Err() == nil && worker.Has("completedTasks") {
		counters = append(counters, mem.Span(worker.FieldAddr("completedTasks"), longSize))
	}
	return counters
}
