package locks

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/threads"
)

const spinLockClass = threading + "SpinLock"

// A SpinLock is one int: the managed id of its owner or, if it has the top bit, a count of waiters and whether it is held.
const spinLockHeld = 1

// spinLockWait finds the wait of a thread for a SpinLock.
func (rd *reading) spinLockWait(w *waiter) []vm.LockUse {
	spinner := pausingSpinner(w.calls)
	if spinner == nil {
		return nil
	}
	addr, known := rd.loopArgument(spinner, 0)
	// Its sleeps are short whether or not it will give up. A limit that a pack has withheld is not the -1 that stands for none.
	if w.Timed = !w.runs(spinLockClass, "Enter"); w.Timed {
		limit, _ := rd.loopArgument(spinner, 1)
		w.Timed = int32(limit) != -1
	}
	r := rd.Memory.Reader()
	state, use := r.I32(addr), w.wants(model.LockID{Kind: model.LockLibrary, Class: spinLockClass})
	if known = known && r.Err() == nil; known {
		use.Lock.Address = addr
	}
	if known && state > 0 {
		return rd.withHolders(use, func() (held holders) {
			held.add(rd, use.Lock, rd.threadWithID(state), model.LockAccess{})
			return held
		})
	}
	use.Free = known && (state == 0 || state < 0 && state&spinLockHeld == 0) || rd.spinLockUserGoesOn()
	return []vm.LockUse{use}
}

// pausingSpinner returns the call that pauses between two tries for a SpinLock, or nil. At any other place it may have got the lock.
func pausingSpinner(calls []unwind.Frame) *unwind.Frame {
	pauses := false
	for i := range calls {
		class, method := callstack.MethodOf(&calls[i])
		if pauses && class == spinLockClass && strings.HasPrefix(method, "ContinueTryEnter") {
			return &calls[i]
		}
		pauses = pauses || class == threading+"SpinWait" || class == threading+"Thread" && prefix.Any(method, "Sleep", "Yield", "SpinWait")
	}
	return nil
}

// loopArgument returns an argument that a method uses throughout. The compiler keeps it where the prologue has put it.
func (rd *reading) loopArgument(frame *unwind.Frame, index int) (mem.Addr, bool) {
	if running, ok := frame.Code.(*callstack.Interpreted); ok {
		place, err := running.Argument(rd.Memory, index, false)
		r := rd.Memory.Reader()
		r.Fail(err)
		return r.Ptr(place.Addr), r.Err() == nil
	}
	code, regs := callstack.SiteOf(frame).Unit.Code, frame.Regs
	for regs.PC = code.Start; code.Contains(regs.PC); {
		in, err := rd.Process.CPU.InstructionAt(rd.Memory, regs.PC)
		if regs.PC = regs.PC.Add(in.Len); err != nil {
			break
		}
		if in.Flow == arch.FlowCall {
			return rd.Process.CPU.Argument(rd.Memory, code.Start, &regs, index)
		}
	}
	return 0, false
}

// spinLockUserGoesOn reports whether a thread that goes on is in a method that takes or releases a SpinLock.
// Such locks are held for moments, so one that records no owner is taken to be that thread's.
func (rd *reading) spinLockUserGoesOn() bool {
	if rd.spinLockUsed == nil {
		uses := map[*code.Unit]bool{}
		rd.spinLockUsed = new(slices.ContainsFunc(rd.threads.All, func(t *threads.Thread) bool {
			stack := rd.stackOf[t]
			return rd.goesOn(stack) && slices.ContainsFunc(stack.Frames[:min(len(stack.Frames), engine.MaxScannedFrames)], func(f unwind.Frame) bool {
				at := callstack.SiteOf(&f)
				return at != nil && memo.Get(uses, at.Unit, func() bool { return callsSpinLock(at.Unit) })
			})
		}))
	}
	return *rd.spinLockUsed
}

func callsSpinLock(unit *code.Unit) bool {
	body, metadata := unit.Body()
	instructions, _ := cil.DecodeAll(nil, body.Code)
	return slices.ContainsFunc(instructions, func(in cil.Instruction) bool {
		return in.Op == cil.OpCall && classOfMember(metadata.Reader(), in.Token()) == spinLockClass
	})
}
