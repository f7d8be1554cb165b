package dumpread

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// Loaded implements heap.Loading.
func (h *Heap) Loaded(context.Context, model.Progress) (*heap.Loaded, error) {
	var list heapwalk.LoaderList
	classes := h.Classes()
	for i, class := range h.dump.Classes {
		if class.ID != 0 {
			list.Add(&classes[i], class.ID)
		}
	}
	return list.Loaded(heap.ErrNoMetadata), nil
}
