package gc

import (
	"cmp"
	"slices"

	"corewalk/internal/mem"
)

// UsedRanges lists by address the parts of the heap that hold objects. Unlike Regions it reads no marks, and leaves out what it can't read.
func (h *Heap) UsedRanges() (used []mem.Range) {
	list := h.collector.regions
	if g, isG1 := h.collector.(*g1); isG1 {
		list = g.readRegions
	}
	for _, region := range list(h.memory.Metadata().Reader()) {
		if region.Start < region.End && h.reserved.Contains(region.Start) && region.End <= h.reserved.End {
			used = append(used, region.Range)
		}
	}
	slices.SortFunc(used, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	return used
}
