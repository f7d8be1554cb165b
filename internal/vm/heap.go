package vm

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// HeapRequest is what a runtime needs to read its heap.
type HeapRequest struct {
	// Stacks holds the roots of all threads.
	Stacks []Stack
	// Walker walks the frames that a runtime keeps in its heap.
	Walker   *unwind.Walker
	Progress report.Progress
}

// Collection is a state of the collector. The later ones leave less to be read.
type Collection uint8

// The states of a collector.
const (
	// NotCollecting includes the work that it does beside the program.
	NotCollecting Collection = iota
	// Marking is a pause in which no object or reference has changed yet.
	Marking
	// Moving is any other pause.
	Moving
)

// HeapReader is a Snapshot whose heap can be walked.
type HeapReader interface {
	// Collection says what the collector is doing. A live process is given time to finish that.
	// Heap must still answer, with exact numbers or a gap.
	Collection() Collection
	Heap(ctx context.Context, request HeapRequest) (heap.Heap, error)
}

// HeapDumper is a HeapReader that can write its heap in the HPROF format.
type HeapDumper interface {
	DumpHeap(ctx context.Context, request HeapRequest, out io.Writer) (*Dumped, error)
}

// Dumped says what went into a heap dump.
type Dumped struct {
	Summary report.HeapSummary
	Lost    heap.Loss
	Gaps    []report.Gap
}

// LockFinder is a Locker that has locks which only a search of the heap finds, unless a thread waits for them.
type LockFinder interface {
	// FindLocks searches the heap. Locks then lists those locks too, and Gaps what the search missed.
	FindLocks(ctx context.Context, request HeapRequest) error
}
