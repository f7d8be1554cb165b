package gcheap

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/sgen"
)

// boehmTallies is the start of GC_arrays, where each version of Boehm has the heap's size and how much was allocated.
const boehmTallies = 16 * word

// ProgressCounters implements vm.ProgressReader. Boehm counts only what all threads allocate together, so any of
// that may be the work of a thread that runs.
func (h *Reader) ProgressCounters(stack *vm.Stack) []mem.Range {
	t := h.threads.ByTID(stack.Thread.TID)
	if t == nil || t.Info == 0 {
		return nil
	}
	if tallies, isBoehm := h.Module.Export("GC_arrays"); isBoehm && !t.Waiting {
		return []mem.Range{mem.Span(tallies, boehmTallies)}
	}
	return []mem.Range{sgen.AllocationPointer(h.Memory, h.globals, t.Info)}
}

// IsSignalled implements vm.ProgressReader.
func (h *Reader) IsSignalled(stack *vm.Stack) bool { return h.threads.ByTID(stack.Thread.TID) != nil }
