package sgen

import (
	"cmp"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/layout"
)

// Find returns the object that holds an address.
func (h *Heap) Find(addr mem.Addr) (Object, bool) {
	var objects []Object
	if h.Nursery.Contains(addr) {
		if h.young == nil {
			h.young = h.collect(h.nurseryParts()...)
		}
		objects = h.young
	} else if _, ok := slices.BinarySearch(h.blocks, addr.AlignDown(h.blockSize)); ok {
		objects = h.collect(Part{mem.Span(addr.AlignDown(h.blockSize), h.blockSize), Major})
	} else if i, ok := slices.BinarySearchFunc(h.large, addr, compareRange); ok {
		objects = h.collect(Part{h.large[i], Large})
	}
	i, ok := slices.BinarySearchFunc(objects, addr, func(o Object, addr mem.Addr) int { return compareRange(o.Range(), addr) })
	if !ok {
		return Object{}, false
	}
	return objects[i], true
}

func compareRange(r mem.Range, addr mem.Addr) int {
	if r.Contains(addr) {
		return 0
	}
	return cmp.Compare(r.Start, addr)
}

func (h *Heap) collect(parts ...Part) []Object {
	if h.finder == nil {
		h.finder = h.NewWalker(&plainWindow{memory: h.memory})
	}
	found := []Object{}
	for _, part := range parts {
		h.finder.Walk(part, func(object Object) { found = append(found, object) }, ignoreLoss)
	}
	return found
}

// plainWindow reads no more than it is asked for.
type plainWindow struct {
	memory *mem.Memory
	err    error
}

func (w *plainWindow) At(addr mem.Addr, size int) (data []byte) {
	data, w.err = w.memory.Bytes(addr, size)
	return data
}

func (w *plainWindow) Err() error { return w.err }

// contains reports whether an address lies in one of the spaces.
func (h *Heap) contains(addr mem.Addr) bool {
	if young := h.Nursery.Contains(addr); young || !layout.MayPoint(addr.AlignDown(word)) {
		return young
	}
	_, inBlock := slices.BinarySearch(h.blocks, addr.AlignDown(h.blockSize))
	_, isLarge := slices.BinarySearchFunc(h.large, addr, compareRange)
	return inBlock || isLarge
}

// Collecting reports whether the world is stopped for a collection. Each one tags the young objects that it
// pins or copies, and no stack is without one to pin. It takes a walk of the nursery.
func (h *Heap) Collecting(window Window) bool {
	walker := h.NewWalker(window)
	for _, part := range h.nurseryParts() {
		walker.Walk(part, func(Object) {}, ignoreLoss)
	}
	return walker.tags != 0
}
