package dumpread

import (
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// The sizes of G1's regions are the powers of two between these.
const smallestRegion, largestRegion mem.Offset = 1 << 20, 512 << 20

// findTailFillers returns, by id, the sizes of the dummy arrays with which G1 fills the rest of a region after an
// object that takes most of it. They can be half of a heap. From JDK 19 they have a class of their own, which a dump
// gives as int[]. No other filler can be told from an array without tracing.
func (h *Heap) findTailFillers() map[mem.Addr]mem.Offset {
	if !slices.Contains(h.uses, useFiller) || h.dump.Renumbered {
		return nil
	}
	fillers := map[mem.Addr]mem.Offset{}
	for _, r := range h.dump.Ranges {
		for start := r.Start.AlignUp(smallestRegion); r.Contains(start); start = start.Add(smallestRegion) {
			large, found := h.dump.Find(start)
			if !found || h.sizes.of(&large) <= smallestRegion/2 {
				continue
			}
			size := h.sizes.of(&large)
			tail, found := h.dump.Find(start.Add(size))
			if !found || tail.Class.Element != hprof.Int {
				continue
			}
			rest := h.sizes.of(&tail)
			if region := size + rest; rest < size && region <= largestRegion && region&(region-1) == 0 && start.AlignDown(region) == start {
				fillers[tail.ID], h.uses[tail.Class.Index] = rest, useInts
			}
		}
	}
	return fillers
}

// isFiller takes an object whose use is not the ordinary one.
func (h *Heap) isFiller(o *hprof.Object, use use) bool {
	return use == useFiller || use == useInts && o.ID.Add(h.sizes.of(o))%mem.Addr(smallestRegion) == 0 && h.tailFillers[o.ID] != 0
}
