package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type countLayout struct {
	Collections mem.Offset `vm:"CollectedHeap::_total_collections"`
}

// Collections returns the heap's own count of the collections that have begun, which it keeps without the performance counters.
func (h *Heap) Collections() (count int64, known bool) {
	r := h.memory.Metadata().Reader()
	count = int64(r.U32(h.addr.Add(vmstructs.LayoutOf[countLayout](r, h.tables).Collections)))
	return count, r.Err() == nil
}
