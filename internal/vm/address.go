package vm

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// AddressReader knows what the runtime once kept at an address that is no longer valid. It adds no gaps.
type AddressReader interface {
	// FreedBuffer returns the object whose native memory held addr, or nil. It looks at what the
	// stack refers to and, with inHeap set, searches a bounded part of the heap.
	FreedBuffer(stack *Stack, addr mem.Addr, inHeap bool) *model.FreedBuffer
	// UsesBuffer reports whether the stack's youngest methods are the class library's, at work on a buffer of native memory.
	UsesBuffer(stack *Stack) bool
	// UnloadedLibraries lists the paths of the native libraries that the runtime remembers unloading, the latest first.
	UnloadedLibraries() []string
}

func (none) FreedBuffer(*Stack, mem.Addr, bool) *model.FreedBuffer { return nil }
func (none) UsesBuffer(*Stack) bool                                { return false }
func (none) UnloadedLibraries() []string                           { return nil }
