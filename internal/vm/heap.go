package vm

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
)

// HeapReader walks the runtime's heap.
type HeapReader interface {
	// Collection says what the collector is doing. A live process is given time to finish that.
	// Heap must still answer, with exact numbers or a gap.
	Collection() Collection
	Heap(ctx context.Context, request HeapRequest) (heap.Heap, error)
	// DumpHeap writes the heap in the HPROF format.
	DumpHeap(ctx context.Context, request HeapRequest, out io.Writer) (*heap.Dump, error)
}

// HeapRequest is what a runtime needs to read its heap.
type HeapRequest struct {
	// Stacks holds the roots of all threads.
	Stacks []Stack
	// Walker walks the frames that a runtime keeps in its heap.
	Walker   *unwind.Walker
	Progress model.Progress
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
