// Package unwind holds the one loop that walks a stack. A runtime takes part through a Guide.
package unwind

import (
	"errors"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
)

// Frame is a physical frame, or one that a Guide inserted.
type Frame struct {
	Regs arch.Regs
	// Interrupted says that the pc is the next instruction to run, which can be anywhere in a function.
	// Otherwise it is a return address.
	Interrupted bool
	// inserted marks a frame from Amend, which may share the registers of another.
	inserted bool
	FoundBy  model.FoundBy
	// Signal is set on a signal frame. The next frame is the one that the signal interrupted.
	Signal *arch.SignalContext
	// Code is set on a frame that a Guide claimed or inserted, and nil on a native frame.
	Code Code
}

// Code is a runtime's reading of a frame.
type Code interface {
	// Describe appends the frame's calls, the innermost inlined one first; the caller fills in PC and
	// FoundBy. It may run after the pause, so it must not need more of what a live process can change.
	Describe(calls []model.Frame) []model.Frame
}

// Stack is the result of a walk.
type Stack struct {
	// Frames lists the youngest frame first.
	Frames []Frame
	// Err says why the walk did not reach the thread's first frame, or lost frames on the way.
	Err error
}

// ErrNotClaimed is a Guide's answer for a frame that does not run its runtime's code.
var ErrNotClaimed = errors.New("not the runtime's code")

// ErrOutermost is the answer of a step, a Guide's too, for the frame with which its thread began.
var ErrOutermost = cfi.ErrOutermost

// Guide leads the walk of one thread through a runtime's frames. In each call, stack holds the
// frames found so far, and the last of them is the one in question. The slice is valid only during the call.
type Guide interface {
	// Step is asked first about every frame. It returns ErrNotClaimed, or sets the frame's Code and
	// returns the caller. The frame stays in the stack even if its caller can't be found.
	Step(stack []Frame) (caller Frame, err error)
	// Amend follows the step over a native or signal frame. It may change the caller, as when the
	// runtime has faked a signal context, and returns frames that belong before the caller.
	Amend(stack []Frame, caller *Frame) (inserted []Frame)
	// Restart offers an older frame to go on from, when the last frame's caller can't be found.
	// Unless whole is set, the stack counts as having lost the frames in between.
	// The stack is empty for a thread that has no registers.
	Restart(stack []Frame) (next Frame, whole, ok bool)
}

// LookupPC returns an address inside the instruction that the frame is executing. A return
// address itself can belong to the next line, or after a call that never returns to the next function.
func (f *Frame) LookupPC() mem.Addr {
	if f.Interrupted || f.Signal != nil {
		return f.Regs.PC
	}
	return f.Regs.PC - 1
}
