package vm

import "corewalk/internal/mem"

// ProgressReader tells how to see, from the outside, that a thread of a running process gets on.
// Its methods may be called after the pause.
type ProgressReader interface {
	// ProgressCounters returns the memory that changes when the thread allocates, or finishes a task.
	// A collection may also change it. What can't be found is left out.
	ProgressCounters(stack *Stack) []mem.Range
	// IsSignalled reports whether each collection wakes the thread, if it sleeps, with a signal.
	IsSignalled(stack *Stack) bool
}

func (none) ProgressCounters(*Stack) []mem.Range { return nil }
func (none) IsSignalled(*Stack) bool             { return false }
