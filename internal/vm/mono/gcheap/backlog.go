package gcheap

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/sgen"
	"corewalk/internal/vm/mono/threads"
)

// Backlogs implements vm.BacklogReader. Only SGen's queues are read.
func (h *Reader) Backlogs(stacks []*vm.Stack) []vm.Backlog {
	i := slices.IndexFunc(stacks, func(stack *vm.Stack) bool {
		t := h.threads.ByTID(stack.Thread.TID)
		return t != nil && threads.IsFinalizer(&t.Thread)
	})
	if i < 0 || !slices.ContainsFunc(stacks[i].Frames, callstack.IsManaged) {
		return nil
	}
	backlog := vm.Backlog{Stack: stacks[i]}
	for _, queue := range sgen.ReadyQueues(h.Memory, h.globals, func(addr mem.Addr) bool { return h.loader.DomainOf(h.Memory, addr) != nil }) {
		backlog.Count, backlog.Counters = backlog.Count+queue.Count, append(backlog.Counters, queue.Counter)
	}
	if backlog.Counters == nil {
		return nil
	}
	return []vm.Backlog{backlog}
}
