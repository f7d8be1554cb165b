package heap

import "corewalk/internal/lang"

// Readable is the heap of evidence that does not change. It can be walked, and its objects read, until its source is closed.
type Readable struct {
	Heap
	// NewValues returns a reader of the objects for one goroutine. Its model.Ref is an object's address.
	NewValues func() *lang.Expander
}
