package vm

import "corewalk/internal/mem"

// BacklogReader knows the queues of objects that await their finalizers.
type BacklogReader interface {
	// Backlogs has one for each thread that is in a finalizer or cleaner, unless its queue can't be read.
	Backlogs(stacks []*Stack) []Backlog
}

// Backlog is the queue from which a thread takes its next finalizer.
type Backlog struct {
	Stack *Stack
	Count int
	// Counters has the 64-bit counts of which Count is the sum. A running process can be watched through them.
	Counters []mem.Addr
	// Header is zero, or a word that changes when the collector moves the counters.
	Header mem.Addr
}
