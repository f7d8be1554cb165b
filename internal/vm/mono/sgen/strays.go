package sgen

import (
	"errors"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

var errStray = errors.New("an object is in none of the collector's lists that were found, and more may be")

// LacksSpace reports that no large objects or no blocks were found. Either there are none, or their list is damaged.
func (h *Heap) LacksSpace() bool { return len(h.large) == 0 || len(h.blocks) == 0 }

// Strays returns the objects outside all spaces to which roots or other objects refer. It takes a walk of the heap.
func (h *Heap) Strays(roots []heap.Root, walking, reading Window) (lost heap.Loss) {
	s := &straySearch{heap: h, window: reading, seen: map[mem.Addr]bool{}}
	for _, root := range roots {
		s.Ref(0, root.Object)
	}
	walker := h.NewWalker(walking)
	for _, part := range h.Parts() {
		walker.Walk(part, s)
	}
	const unbounded = 1 << 40
	for addr := range s.seen {
		var size mem.Offset
		if data := reading.At(addr, 4*int(word)); data != nil {
			object, _, _ := walker.objectAt(addr, data, unbounded)
			size = object.Size
		}
		lost.Add(mem.Span(addr, size), errStray)
	}
	return lost
}

type straySearch struct {
	ignorer
	heap   *Heap
	window Window
	seen   map[mem.Addr]bool
}

func (s *straySearch) Visit(object Object) { s.heap.References(object, s.window, s) }

func (s *straySearch) Ref(_ int, target mem.Addr) {
	const mostStrays = 1 << 20
	if !s.heap.contains(target) && len(s.seen) < mostStrays {
		s.seen[target] = true
	}
}
