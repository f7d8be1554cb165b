package locks

import (
	"math"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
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

// spinLockWait finds the wait of a thread that has given up its CPU between two tries for a SpinLock.
func (rd *reading) spinLockWait(w *waiter) []vm.LockUse {
	i := slices.IndexFunc(w.calls, func(f unwind.Frame) bool { return isSpinning(&f) })
	if i < 0 {
		return nil
	}
	addr, known := rd.loopArgument(&w.calls[i], 0)
	// Its sleeps are short whether or not it will give up.
	limit, limitKnown := mem.Addr(math.MaxUint32), true
	if !w.runs(spinLockClass, "Enter") {
		limit, limitKnown = rd.loopArgument(&w.calls[i], 1)
	}
	w.Timed = limitKnown && uint32(limit) != math.MaxUint32
	r := rd.Memory.Reader()
	state, use := r.I32(addr), w.wants(model.LockID{Kind: model.LockLibrary, Class: spinLockClass})
	if known = known && r.Err() == nil; known {
		use.Lock.Address = addr
	}
	if known && limitKnown && state > 0 {
		return rd.with(use, func() (held holders) {
			held.add(rd, use.Lock, rd.threadWithID(state), model.LockAccess{})
			return held
		})
	}
	use.Free = known && (state == 0 || state < 0 && state&spinLockHeld == 0) || rd.spinLockUserGoesOn()
	return []vm.LockUse{use}
}

func isSpinning(frame *unwind.Frame) bool {
	class, method := callstack.MethodOf(frame)
	return class == spinLockClass && strings.HasPrefix(method, "ContinueTryEnter")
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

// spinLockUserGoesOn reports whether a thread that goes on is in a method that takes or releases a SpinLock, other than to wait for one.
// Such locks are held for moments, so one that records no owner is taken to be that thread's.
func (rd *reading) spinLockUserGoesOn() bool {
	if rd.spinLockUsed == nil {
		uses := map[*code.Unit]bool{}
		rd.spinLockUsed = new(slices.ContainsFunc(rd.threads.All, func(t *threads.Thread) bool {
			stack := rd.stackOf[t]
			if !rd.goesOn(stack) {
				return false
			}
			if _, asleep := rd.waitOf(stack.Frames); asleep && slices.ContainsFunc(stack.Frames, func(f unwind.Frame) bool { return isSpinning(&f) }) {
				return false
			}
			return slices.ContainsFunc(stack.Frames[:min(len(stack.Frames), engine.MaxScannedFrames)], func(f unwind.Frame) bool {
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
