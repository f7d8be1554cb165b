package libc

import (
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// onceOwner returns the thread that runs the routine of glibc's pthread_once, or nil. It has called that
// from the function in which the others sleep.
func (w *Waits) onceOwner(call *systemCall) *vm.Stack {
	const inProgress, flags = 1, 3
	if call.futex.Value&flags != inProgress || call.lock.word != call.futex.Value {
		return nil
	}
	return memo.Get(w.onceOwners, call.futex.Word, func() *vm.Stack {
		function := around(call.stack.Frames[call.frame].Regs.PC)
		for _, stack := range w.stacks {
			for i := 1; i+1 < len(stack.Frames); i++ {
				if frame := &stack.Frames[i]; !frame.Interrupted && function.Contains(frame.Regs.PC) && w.wouldReset(frame, &stack.Frames[i+1], call.futex.Word) {
					return stack
				}
			}
		}
		return nil
	})
}

// wouldReset reports whether a frame has the cleanup handler that resets a word if its thread is cancelled:
// a function of the same library, followed by the word's address.
func (w *Waits) wouldReset(frame, caller *unwind.Frame, word mem.Addr) bool {
	const largestFrame = 256
	start, _ := w.process.CPU.StackPointer(&frame.Regs)
	end, _ := w.process.CPU.StackPointer(&caller.Regs)
	memory, library := w.process.Memory, w.process.ModuleAt(frame.Regs.PC)
	for slot, value := range memory.Search().Words(mem.Range{Start: start, End: min(end, start+largestFrame)}) {
		if r := memory.Reader(); value == word && library != nil && library.Contains(r.Ptr(slot.Add(-memory.WordSize))) && r.Ptr(slot) == word {
			return true
		}
	}
	return false
}
