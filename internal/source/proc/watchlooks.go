package proc

import (
	"context"
	"hash/crc32"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

const (
	// closeLooks is how many more pauses confirm that a thread which runs stays in one call.
	closeLooks   = 4
	lookInterval = 60 * time.Millisecond
	// A thread that spins must have used leastBetweenLooks since the last look, and gets longestForTurn to do so.
	leastBetweenLooks, longestForTurn = time.Millisecond, 2 * time.Second
)

// closeLook is one sight of a thread's stack.
type closeLook struct {
	calls     []*model.Frame
	registers []mem.Addr
	// yields says that it was giving up its turn on the processor, and inCall that it was in any other system call.
	yields, inCall bool
	progress       checksum
}

func lookAt(thread *thread) closeLook {
	yields := thread.InSystemCall && len(thread.Frames) > 0 && thread.Frames[0].PublicName() == "sched_yield"
	return closeLook{calls: thread.Frames, registers: slices.Collect(thread.stack.Thread.Regs.Values()), yields: yields, inCall: thread.InSystemCall && !yields}
}

// lookCloser settles what the glances have left in doubt. A thread stays in doubt if the process can't be paused again.
func (w *watch) lookCloser(ctx context.Context) {
	if w.anyWorthPause((*watched).isUnmounted) {
		w.lookAtUnmounted(ctx)
	}
	for w.anyWorthPause(func(one *watched) bool { return one.call.trial == upheld }) && ctx.Err() == nil {
		if w.lookAtCalls(ctx) != nil {
			return
		}
		if w.anyWorthPause(func(one *watched) bool { return one.call.trial == upheld }) {
			source.Sleep(ctx, lookInterval)
			w.awaitTurns(ctx)
		}
	}
}

// awaitTurns waits until the threads that may spin have run again. One that a loaded machine has kept waiting
// looks the same as before, whatever it computes. It stays in doubt if it gets no turn.
func (w *watch) awaitTurns(ctx context.Context) {
	deadline := time.Now().Add(longestForTurn)
	for _, one := range w.watched {
		call := &one.call
		for one.isWorthPause() && call.trial == upheld && call.claim == spins && !call.yields() && ctx.Err() == nil {
			if seen, err := w.live.Glance(one.stack.Thread.HostTID, true); err != nil || seen.Used-call.last.Used >= leastBetweenLooks {
				break
			}
			one.lost = time.Now().After(deadline)
			source.Sleep(ctx, firstInterval)
		}
	}
}

func (w *watch) anyWorthPause(is func(*watched) bool) bool {
	return slices.ContainsFunc(w.watched, func(one *watched) bool { return one.isWorthPause() && is(one) })
}

// lookAtCalls walks the stacks of only those threads whose calls are in doubt.
func (w *watch) lookAtCalls(ctx context.Context) error {
	wanted := map[int]*watched{}
	for _, one := range w.watched {
		if one.isWorthPause() && one.call.trial == upheld {
			wanted[one.stack.Thread.HostTID] = one
		}
	}
	stacks, progress := map[*watched]*vm.Stack{}, map[*watched]checksum{}
	err := w.process.Pause(func(threads []process.Thread) error {
		runtime := w.Source.runtime.Snapshot(threads, &model.Gaps{})
		for i := range threads {
			if one := wanted[threads[i].HostTID]; one != nil {
				stacks[one] = &vm.Stack{Thread: &threads[i], Stack: w.walker.Walk(&threads[i], runtime.Guide(&threads[i]))}
				progress[one] = w.checksum(one.call.counters(runtime, stacks[one])...)
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	describer := w.newDescriber()
	for hostTID, one := range wanted {
		seen, err := w.live.Glance(hostTID, true)
		if stacks[one] == nil || err != nil {
			one.settle(model.MotionMoving) // it has ended
			continue
		}
		again := &thread{Thread: &model.Thread{}, stack: stacks[one]}
		describer.describe(again, nil)
		look := lookAt(again)
		look.progress, one.call.last = progress[one], seen
		one.addLook(look, w.checksum(one.call.outer...) != one.call.outerState)
	}
	return nil
}

func (w *watched) addLook(look closeLook, callersChanged bool) {
	call := &w.call
	progressed := callersChanged || len(call.looks) > 1 && call.looks[1].progress != look.progress
	call.looks = append(call.looks, look)
	switch motion, spin := call.conclude(); {
	// A lock spins for a while before it parks, so a busy one can fill a thread's time.
	case call.claim == spins && slices.ContainsFunc(look.calls, takesManagedLock):
		w.settle(model.MotionMoving)
	case progressed, motion == model.MotionMoving, call.claim == spins && look.inCall && !w.mayBeStopped(look):
		w.settle(model.MotionMoving)
	case len(call.looks) > closeLooks:
		w.Spin = spin
		w.settle(motion)
	}
}

func takesManagedLock(frame *model.Frame) bool {
	return frame.Managed() && frame.Role == model.RoleTakesLock
}

// mayBeStopped reports whether a system call may be the runtime's doing. One that sends signals may also ask its
// threads to stop by themselves, anywhere in its own code.
func (w *watched) mayBeStopped(look closeLook) bool {
	caller := slices.IndexFunc(look.calls, func(frame *model.Frame) bool { return frame.Origin != model.OriginSystem })
	return model.IsRuntimesStop(look.calls) || w.signalled && caller >= 0 && look.calls[caller].Origin == model.OriginRuntime
}

// mayBeCalledAnew reports whether a call that all looks are in may as well be many short ones. Its caller's frame
// would not show that if it is inlined there, or if that is a loop with no state of its own. A loop that only
// waits for something has the same few values in its registers, and so is not in doubt.
func mayBeCalledAnew(looks []closeLook, stay int, inHelper bool) bool {
	first := looks[0].calls
	if !computes(looks) || !inHelper && stay > 0 && staysInCallee(looks, stay) {
		return false
	}
	return inHelper || slices.ContainsFunc(looks, func(look closeLook) bool { return look.calls[len(look.calls)-len(first)+stay].Inlined }) ||
		slices.ContainsFunc(first[stay+1:], func(frame *model.Frame) bool { return frame.InProgram() && frame.Loop == model.LoopRepeats })
}

// computes reports whether some register had another value at each look, but for those in a system call.
func computes(looks []closeLook) bool {
	const fewestValues = 3
	running := slices.DeleteFunc(slices.Clone(looks), func(look closeLook) bool { return look.inCall || look.yields })
	if len(looks) <= closeLooks || len(running) < fewestValues {
		return false
	}
	for register := range running[0].registers {
		values := map[mem.Addr]bool{}
		for _, look := range running {
			if register < len(look.registers) {
				values[look.registers[register]] = true
			}
		}
		if len(values) == len(running) {
			return true
		}
	}
	return false
}

// staysInCallee reports whether all looks are also in the same call from the one with that index in the first.
func staysInCallee(looks []closeLook, stay int) bool {
	first := looks[0].calls
	return stay == 0 || !slices.ContainsFunc(looks, func(look closeLook) bool { return sharedCalls(first, look.calls) <= len(first)-stay })
}

// stayOf returns the index, in the first look, of the youngest call of the program's that all looks are in. That is
// model.NoFrame if they show work under it: any more than one small helper, as a loop has for its condition.
func stayOf(looks []closeLook) (stay int, inHelper bool) {
	const deepestHelper = 2
	first, shared := looks[0].calls, len(looks[0].calls)
	for _, look := range looks[1:] {
		shared = min(shared, sharedCalls(first, look.calls))
	}
	if stay = slices.IndexFunc(first[len(first)-shared:], (*model.Frame).InProgram); stay < 0 {
		return model.NoFrame, false
	}
	depth := shared - stay
	var helper *model.Frame
	for _, look := range looks {
		younger := slices.DeleteFunc(slices.Clone(look.calls[:len(look.calls)-depth]), func(frame *model.Frame) bool { return !frame.InProgram() })
		if len(younger) == 0 {
			continue
		}
		if len(younger) > deepestHelper || helper != nil && !sameFunction(helper, younger[len(younger)-1]) {
			return model.NoFrame, false
		}
		helper = younger[len(younger)-1]
	}
	return len(first) - depth, helper != nil
}

// sharedCalls counts, from the oldest, the calls that two stacks are both in.
func sharedCalls(a, b []*model.Frame) (count int) {
	for count < min(len(a), len(b)) {
		one, other := a[len(a)-1-count], b[len(b)-1-count]
		if !sameFunction(one, other) {
			break
		}
		// A method may have been compiled meanwhile, so only native code goes by its pc.
		if count++; one.Line != other.Line || one.Kind == model.FrameNative && one.PC != other.PC && !one.Inlined && !other.Inlined && !hasInlined(a, count) {
			break
		}
	}
	return count
}

// hasInlined reports whether the call that is so many from the oldest shares its pc with a younger one.
func hasInlined(calls []*model.Frame, depth int) bool {
	return depth < len(calls) && calls[len(calls)-1-depth].Inlined
}

func sameFunction(a, b *model.Frame) bool {
	return a.Function == b.Function && a.Class == b.Class && a.Module == b.Module
}

// lookAtUnmounted takes a second snapshot of the virtual threads.
func (w *watch) lookAtUnmounted(ctx context.Context) {
	wanted := map[int64]*watched{}
	for _, one := range w.watched {
		if one.isWorthPause() && one.isUnmounted() {
			wanted[one.ID] = one
		}
	}
	still := map[*watched]bool{}
	_, err := w.pause(ctx, func(now *instant) error {
		virtual, missing := now.runtime.VirtualThreads(now.stacks, w.walker)
		collected := !sameCollections(w.snapshot.Program, now.runtime.Program())
		for i := range virtual {
			again := &thread{Thread: &virtual[i].Thread, stack: virtual[i].Stack}
			if one := wanted[again.ID]; one != nil {
				still[one] = again.TID == 0 && again.State == one.State && samePlaces(one.stack, again.stack) && (collected || w.framesChecksum(again) == one.frozen)
			}
		}
		if len(still) == 0 {
			return missing
		}
		return nil
	})
	for _, one := range wanted {
		if err == nil && still[one] {
			one.settle(model.MotionStill)
		} else if err == nil {
			one.settle(model.MotionMoving)
		}
	}
}

// sameCollections reports whether it is known that no collection has changed the references in any frame.
func sameCollections(before *model.Program, after model.Program) bool {
	return before != nil && before.Collections != nil && after.Collections != nil && before.Collections.Count == after.Collections.Count
}

func samePlaces(a, b *vm.Stack) bool {
	return slices.EqualFunc(a.Frames, b.Frames, func(a, b unwind.Frame) bool { return a.Regs.PC == b.Regs.PC })
}

// framesChecksum stands for the frames of a stack that may be in several pieces, as of the latest pause.
func (w *watch) framesChecksum(th *thread) (sum checksum) {
	const largestFrame = 4 << 10
	for i := range len(th.stack.Frames) - 1 {
		if frame := (mem.Range{Start: w.stackPointerOf(th, i), End: w.stackPointerOf(th, i+1)}); frame.Start < frame.End && frame.Size() <= largestFrame {
			data, _ := w.process.Memory.Bytes(frame.Start, int(frame.Size()))
			sum = checksum(crc32.Update(uint32(sum), crc32.IEEETable, data))
		}
	}
	return sum
}
