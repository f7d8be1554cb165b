package libc

import (
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// sameDeadline is how far apart two computations of one deadline may come out.
const sameDeadline = 900 * time.Microsecond

// Naps returns those of the threads that are seen to wait for no more than a moment. It takes their named calls.
func (w *Waits) Naps(threads map[*vm.Stack][]*model.Frame) (napping []*vm.Stack) {
	for i := range w.calls {
		call := &w.calls[i]
		if calls, wanted := threads[call.stack]; wanted && (w.hasNearDeadline(call) || w.asksForNap(call, calls)) {
			napping = append(napping, call.stack)
		}
	}
	return napping
}

// hasNearDeadline needs no clock, which a core lacks. Whoever computes a deadline reads one first, and that reading
// mostly still lies on the stack, as a count or as a timespec.
func (w *Waits) hasNearDeadline(call *systemCall) bool {
	const reach, second = 2 << 10, int64(time.Second)
	if call.futex == nil || call.futex.Deadline == 0 {
		return false
	}
	deadline, known := w.readTime(call.futex.Deadline)
	if !known {
		return false
	}
	isNear := func(ticks int64, tick time.Duration) bool {
		before := deadline - time.Duration(ticks)*tick
		return ticks > 0 && ticks <= int64(deadline/tick) && before-tick > sameDeadline && before <= model.LongestNap
	}
	memory, seconds := w.process.Memory, int64(0)
	for slot, value := range memory.Search().Words(mem.Span(call.futex.Deadline-reach/2, 2*reach)) {
		switch reading := int64(value); {
		case isNear(reading, time.Nanosecond), isNear(reading, 100*time.Nanosecond), isNear(reading, time.Millisecond):
			memory.KeepWhole(mem.Span(slot, memory.WordSize))
			return true
		case seconds > 0 && seconds <= int64(deadline/time.Second) && reading < second && isNear(seconds*second+reading, time.Nanosecond):
			memory.KeepWhole(mem.Span(slot.Add(-memory.WordSize), 2*memory.WordSize))
			return true
		}
		seconds = int64(value)
	}
	return false
}

// asksForNap reads the length of a sleep. That of sleep(3) is a second or more, though the kernel leaves only the rest there.
func (w *Waits) asksForNap(call *systemCall, calls []*model.Frame) bool {
	const flags, length, size = 1, 2, 16
	arguments, known := w.process.CPU.SystemCallArguments(&call.stack.Frames[call.frame].Regs)
	if !known || len(calls) == 0 || calls[0].PublicName() != "clock_nanosleep" || arguments[flags] != 0 || w.process.CPU.WordSize != 8 ||
		slices.ContainsFunc(calls, func(frame *model.Frame) bool {
			return frame.Origin == model.OriginSystem && frame.PublicName() == "sleep"
		}) {
		return false
	}
	r := w.process.Memory.Search().Reader()
	seconds, rest := r.I64(arguments[length]), time.Duration(r.I64(arguments[length]+8))
	if r.Err() != nil || seconds != 0 || rest <= 0 || rest > model.LongestNap {
		return false
	}
	w.process.Memory.KeepWhole(mem.Span(arguments[length], size))
	return true
}
