package libc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/native/cfi"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// The C library lets go of its own locks before a call returns. So the holder of one that names no owner is
// among the threads that are in a call which takes it, and the lock is changing hands if that thread goes on.

// suspect is a thread that is in a call which takes some lock.
type suspect struct {
	stack *vm.Stack
	// outside says that the thread has left the call for a callback or a signal handler, which may never return.
	outside bool
	// interrupted says that a signal took it out of that call while it ran.
	interrupted bool
}

// holderSearch has what findHolders learns.
type holderSearch struct {
	*Waits
	// waitBy leaves out a wait that a signal has interrupted, which does not tell what the handler does.
	waitBy    map[*vm.Stack]*wait
	tables    map[*process.Module]*cfi.Table
	takesLock map[[2]mem.Addr]bool // by pc and lock
}

// findHolders marks the waits as free whose locks are changing hands.
func (w *Waits) findHolders(waits []wait) {
	search := holderSearch{w, map[*vm.Stack]*wait{}, map[*process.Module]*cfi.Table{}, map[[2]mem.Addr]bool{}}
	open := map[mem.Addr][]*wait{}
	for i := range waits {
		found := &waits[i]
		if !found.interrupted {
			search.waitBy[found.waiter] = found
		}
		if found.heldIn != nil && !found.free {
			open[found.lock.Address] = append(open[found.lock.Address], found)
		}
	}
	suspects := map[mem.Addr][]suspect{}
	for lock, waiting := range open {
		suspects[lock] = search.suspectsOf(lock, waiting[0].heldIn)
	}
	// A holder may itself wait for a lock that is changing hands, as localtime does for malloc's.
	for before := 0; before != len(open); {
		before = len(open)
		for lock, waiting := range open {
			if search.changesHands(suspects[lock]) {
				for _, found := range waiting {
					found.free = true
				}
				delete(open, lock)
			}
		}
	}
}

func (s holderSearch) changesHands(suspects []suspect) bool {
	return slices.ContainsFunc(suspects, s.goesOn) &&
		!slices.ContainsFunc(suspects, func(thread suspect) bool { return thread.interrupted && !s.goesOn(thread) })
}

// goesOn reports whether nothing is seen to stop a thread, nor the owners of the locks that it waits for.
func (s holderSearch) goesOn(thread suspect) bool {
	const longestChain = 16 // and a cycle has no end
	stack := thread.stack
	for range longestChain {
		found := s.waitBy[stack]
		if found == nil {
			index, inCall := s.youngest[stack]
			return !inCall || s.calls[index].returned || s.calls[index].futex == nil && !thread.outside ||
				s.process.CPU.SystemCallSucceeded(s.process.Memory, &stack.Frames[0].Regs)
		}
		if found.free || found.owner == nil {
			return found.free
		}
		stack, thread.outside = found.owner, true
	}
	return false
}

func (s holderSearch) suspectsOf(lock mem.Addr, heldIn func(libraryCall) bool) (suspects []suspect) {
	const deepest = 32
	base := s.structureOf(lock)
	for _, stack := range s.stacks {
		thread := suspect{stack: stack}
		for i := range stack.Frames {
			frame := &stack.Frames[i]
			if frame.Interrupted && i > 0 {
				thread.outside, thread.interrupted = true, !s.asleep[frame]
			}
			if !frame.Interrupted && i >= deepest {
				continue
			}
			inLibrary := frame.Code == nil && isCLibrary(s.process.ModuleAt(frame.LookupPC()))
			if frame.Interrupted && heldIn(s.libraryCallAt(stack.Frames, i)) || inLibrary && s.handles(frame, lock, base) {
				suspects = append(suspects, thread)
				break
			}
			thread.outside = thread.outside || !inLibrary
		}
	}
	return suspects
}

// handles reports whether a frame of the C library has a lock's address, in a register or in its code.
// A thread may stay in a system call for good, with registers that are left over from an earlier call.
func (s holderSearch) handles(frame *unwind.Frame, lock, base mem.Addr) bool {
	cpu, memory, pc := s.process.CPU, s.process.Memory, frame.LookupPC()
	for value := range frame.Regs.Values() {
		if value == lock && (!frame.Interrupted || !cpu.InSystemCall(memory, frame.Regs.PC)) {
			return true
		}
	}
	return memo.Get(s.takesLock, [2]mem.Addr{pc, lock}, func() bool {
		module := s.process.ModuleAt(pc)
		header, found := module.EHFrameHeader()
		if !found {
			return false
		}
		function, err := memo.Get(s.tables, module, func() *cfi.Table { return cfi.FromHeader(cpu, memory, header.Start) }).Find(pc)
		return err == nil && cpu.TakesAddress(memory, function.Range, lock, base)
	})
}

// structureOf returns the address from which code reaches a lock in a thread's record or in the loader's state, or else zero.
func (w *Waits) structureOf(lock mem.Addr) mem.Addr {
	if thread := w.threadWithRecordAt(lock); thread != nil {
		return thread.Thread.ThreadPointer
	}
	if module := w.process.ModuleAt(lock); module != nil {
		state, _ := module.Export("_rtld_global")
		return state
	}
	return 0
}
