package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// AllocationPointer returns the word that moves on with each object that a thread allocates, or an empty range.
func (h *Heap) AllocationPointer(thread mem.Addr) mem.Range {
	r := h.memory.Reader()
	l := vmstructs.LayoutOf[bufferLayout](r, h.tables)
	if r.Err() != nil {
		return mem.Range{}
	}
	return mem.Span(thread.Add(l.Buffer+l.Top), h.memory.WordSize)
}
