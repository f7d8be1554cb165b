package libc

import (
	"math"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// LeastTimeouts returns, for the threads whose waits have a time limit, a lower bound on it. A core has no clock.
// But no deadline has come yet, so the earliest is no earlier than the present. It belongs inside the pause.
func (w *Waits) LeastTimeouts() map[*vm.Stack]time.Duration {
	timeouts, earliest := map[*vm.Stack]time.Duration{}, time.Duration(math.MaxInt64)
	for i := range w.calls {
		if call := &w.calls[i]; call.futex != nil && call.futex.Deadline != 0 && !call.returned {
			if deadline, ok := w.readTime(call.futex.Deadline); ok {
				timeouts[call.stack], earliest = deadline, min(earliest, deadline)
			}
		}
	}
	for stack := range timeouts {
		timeouts[stack] -= earliest
	}
	for i := range w.calls {
		const flags, length = 1, 2 // with no flag, the time is relative
		call, cpu := &w.calls[i], w.process.CPU
		if regs := &call.stack.Frames[call.frame].Regs; call.futex == nil && !call.returned && cpu.SystemCallOf(w.process.Memory, regs) == arch.CallClockNanosleep {
			if args, known := cpu.SystemCallArguments(regs); known && args[flags] == 0 {
				timeouts[call.stack], _ = w.readTime(args[length])
			}
		}
	}
	return timeouts
}

// Woken lists the threads whose sleep on a futex has just ended. Threads are stopped one by one, so one may also have been
// signalled after its stop. That costs a read to see, and is looked for only in those that are wanted.
func (w *Waits) Woken(wanted map[*vm.Stack]bool) (woken []*vm.Stack) {
	for i := range w.calls {
		call := &w.calls[i]
		if call.futex == nil || call.frame != 0 || !call.returned && !wanted[call.stack] {
			continue
		}
		if r := w.process.Memory.Reader(); call.returned || r.U32(call.futex.Word) != call.futex.Value && r.Err() == nil {
			woken = append(woken, call.stack)
		}
	}
	return woken
}

// SleepOf says how a thread sleeps.
func (w *Waits) SleepOf(stack *vm.Stack) model.Sleep {
	index, inCall := w.youngest[stack]
	if !inCall {
		return ""
	}
	switch call := &w.calls[index]; {
	case call.futex != nil && !call.futex.Timed && !call.returned:
		return model.SleepUntilWoken
	case call.futex == nil && w.process.CPU.SystemCallInterrupted(w.process.Memory, &stack.Frames[0].Regs):
		return model.SleepInterruptible
	default:
		return ""
	}
}

// readTime reads a timespec of a 64-bit process.
func (w *Waits) readTime(addr mem.Addr) (time.Duration, bool) {
	const size, mostSeconds = 16, math.MaxInt64/int64(time.Second) - 1
	r := w.process.Memory.Search().Reader()
	seconds, nanoseconds := r.I64(addr), time.Duration(r.I64(addr+8))
	if r.Err() != nil || w.process.CPU.WordSize != 8 || seconds <= 0 || nanoseconds < 0 || nanoseconds >= time.Second {
		return 0, false
	}
	w.process.Memory.KeepWhole(mem.Span(addr, size))
	return time.Duration(min(seconds, mostSeconds))*time.Second + nanoseconds, true
}
