package gcheap

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/sgen"
)

// ProgressCounters implements vm.ProgressReader. Only SGen's allocations are seen.
func (h *Reader) ProgressCounters(stack *vm.Stack) []mem.Range {
	if t := h.threads.ByTID(stack.Thread.TID); t != nil && t.Info != 0 {
		return []mem.Range{sgen.AllocationPointer(h.Memory, h.globals, t.Info)}
	}
	return nil
}

// IsSignalled implements vm.ProgressReader.
func (h *Reader) IsSignalled(stack *vm.Stack) bool { return h.threads.ByTID(stack.Thread.TID) != nil }
