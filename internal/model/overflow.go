package model

import "corewalk/internal/mem"

// Overflow has the sizes behind a stack overflow.
type Overflow struct {
	// Frame is that of the last frame, as far as it had been made.
	Frame mem.Offset
	// Stack is the room between the stack's first frame and its guard. It is zero if that is not known.
	Stack mem.Offset
	// SignalStack says that it is the alternate stack of a handler.
	SignalStack bool
}
