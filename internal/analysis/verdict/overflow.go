package verdict

import "corewalk/internal/model"

// overflowSizes is the clause for a stack that overflowed because it is small, or because one frame is large.
func overflowSizes(overflow *model.Overflow) string {
	const largeFrame, smallStack = 64 << 10, 256 << 10
	if overflow == nil {
		return ""
	}
	frame, stack := "its frame takes "+model.ByteSize(int64(overflow.Frame)), "the thread's stack"
	if overflow.SignalStack {
		stack = "the alternate signal stack"
	}
	stack += " has room for only " + model.ByteSize(int64(overflow.Stack))
	switch {
	case overflow.Frame >= largeFrame && overflow.Stack > 0:
		return frame + ", and " + stack
	case overflow.Frame >= largeFrame:
		return frame
	case overflow.Stack > 0 && overflow.Stack <= smallStack:
		return stack
	default:
		return ""
	}
}

// strayStackPointer is the clause for one that is far outside its stack.
func strayStackPointer(crash *model.Crash) string {
	if crash.BelowStack == 0 {
		return ""
	}
	return "the stack pointer is " + model.ByteSize(int64(crash.BelowStack)) + " below the thread's stack"
}
