package locks

import (
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// markVirtualNaps notes the owners of contended locks that have left their carriers for only a moment.
// No system call shows their deadlines.
func (l *reading) markVirtualNaps() {
	seen := map[*vm.Stack]bool{nil: true}
	for _, owner := range l.owners {
		if seen[owner.Stack] || owner.Stack.Virtual == nil || owner.Stack.Thread.TID != 0 || owner.Stack.Virtual.Status&threads.StatusTimed == 0 {
			continue
		}
		limit := l.parkLimit(owner.Stack)
		seen[owner.Stack], owner.Stack.Virtual.Napping = true, limit > 0 && limit <= model.LongestNap
	}
}

// parkLimit returns zero if it is not known.
func (l *reading) parkLimit(walked *vm.Stack) time.Duration {
	const nanosSlot, longSize = 1, 8
	for i := range walked.Frames[:min(len(walked.Frames), waitFrames)] {
		if !slices.ContainsFunc(stack.AppendPositions(nil, walked.Frames[i].Code), func(at meta.Position) bool { return isTimedPark(at.Method) }) {
			continue
		}
		if thread := l.Objects.Instance(l.Memory.Metadata().Reader(), walked.Virtual.Object); thread.Has("timeout") { // from JDK 24
			return time.Duration(thread.Int("timeout"))
		}
		for _, call := range l.Frames.Activation(walked.Frames, i).Calls() {
			if isTimedPark(call.Method) && len(call.Locals) > nanosSlot && call.Locals[nanosSlot].Err == nil {
				if slot := call.Locals[nanosSlot].Slot; slot != 0 {
					l.Memory.KeepWhole(mem.Span(slot, longSize))
				}
				return time.Duration(call.Locals[nanosSlot].Bits)
			}
		}
	}
	return 0
}

func isTimedPark(method *meta.Method) bool {
	return method.Name == "parkNanos" && method.Class.Name == threads.VirtualClass
}
