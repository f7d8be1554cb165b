package proc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// measureOverflow returns the sizes of the stack that overflowed and of its last frame, or nil.
func (f crashFinder) measureOverflow(crash *vm.Crash) *model.Overflow {
	frames := crash.Stack.Frames[crash.Frame:]
	if crash.Cause != model.CauseStackOverflow || len(frames) < 2 || crash.Stack.Err != nil || !frames[0].Interrupted {
		return nil
	}
	spOf := func(frame unwind.Frame) mem.Addr {
		sp, _ := f.process.CPU.StackPointer(&frame.Regs)
		return sp
	}
	// The last frame may reach past the guard, into any mapping.
	stack, mapped := f.process.MappingAt(spOf(frames[1]))
	if !mapped || !stack.Write || spOf(frames[0]) == 0 {
		return nil
	}
	overflow, onStack := &model.Overflow{Frame: spOf(frames[1]).Sub(spOf(frames[0]))}, frames[1:]
	if end := slices.IndexFunc(onStack, func(frame unwind.Frame) bool { return !stack.Contains(spOf(frame)) }); end >= 0 {
		onStack, overflow.SignalStack = onStack[:end], true
		if onStack[end-1].Signal == nil {
			return overflow
		}
	} else if crash.Stack.Thread.TID == f.process.OwnPID { // its stack grows, up to a limit that no core records
		return overflow
	}
	overflow.Stack = spOf(onStack[len(onStack)-1]).Sub(stack.Start)
	return overflow
}
