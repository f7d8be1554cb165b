package gcheap

import (
	"encoding/binary"

	"corewalk/internal/heap"
)

var _ heap.Pointers = (*objects)(nil)

func (o *objects) PointerLayout(class heap.ClassID) heap.PointerLayout {
	return o.spaces.PointerLayout(class)
}

func (o *objects) StaticPointers() []heap.StaticPointer { return o.spaces.StaticPointers() }

func (o *objects) NewWindow(access heap.Access) *heap.Window {
	return heap.NewWindow(o.Process, access)
}

func (o *objects) Order() binary.ByteOrder { return o.Memory.Order }
