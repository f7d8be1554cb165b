package gc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type spaceEndLayout struct {
	End         mem.Offset `vm:"ContiguousSpace::_end|Space::_end"`
	ParallelEnd mem.Offset `vm:"MutableSpace::_end|ImmutableSpace::_end,optional"`
}

// Spaces sums the heap up by its spaces, or its kinds of region. The size of regions is zero unless all are alike.
func (h *Heap) Spaces() (spaces []model.HeapSpace, regionSize mem.Offset, err error) {
	r := h.memory.Reader()
	switch c := h.collector.(type) {
	case *g1:
		spaces = c.spaces(r)
		regionSize = c.grain
	case contiguous:
		spaces = h.contiguousSpaces(r, c(r))
	case cms:
		spaces = h.cmsSpaces(r, c)
	case *shenandoah:
		spaces, regionSize = []model.HeapSpace{{Name: "all", Used: int64(c.used(r)), Regions: c.regionsInUse(r)}}, c.grain
	default:
		pages := slices.DeleteFunc(c.regions(r), func(region Region) bool { return region.Size() == 0 })
		spaces = []model.HeapSpace{{Name: "all", Used: int64(c.used(r)), Regions: len(pages)}}
	}
	return spaces, regionSize, r.Err()
}

func (h *Heap) contiguousSpaces(r *mem.Reader, regions []Region) (spaces []model.HeapSpace) {
	names, l := []string{"eden", "from", "to", "old"}, vmstructs.LayoutOf[spaceEndLayout](r, h.tables)
	switch h.Kind {
	case Epsilon:
		names = []string{"all"}
	case Parallel:
		l.End = l.ParallelEnd
	}
	for i, region := range regions {
		capacity := r.Ptr(region.record.Add(l.End)).Sub(region.Start)
		spaces = append(spaces, model.HeapSpace{Name: names[i], Used: int64(region.Size()), Capacity: int64(capacity)})
	}
	return spaces
}

func (h *Heap) cmsSpaces(r *mem.Reader, c cms) []model.HeapSpace {
	l := vmstructs.LayoutOf[cmsLayout](r, h.tables)
	young, old := c.spaces(r, l)
	capacity := r.Ptr(old.Add(l.End)).Sub(r.Ptr(old.Add(l.Bottom)))
	return append(h.contiguousSpaces(r, young), model.HeapSpace{Name: "old", Used: int64(c.used(r) - sizeOf(young)), Capacity: int64(capacity)})
}

// regionsCovered counts a humongous object with all the regions that it lies in.
func regionsCovered(used mem.Range, grain mem.Offset) int {
	return int((used.Size() + grain - 1) / max(grain, 1))
}

// regionsInUse is zero where the regions' records are not exported.
func (h *shenandoah) regionsInUse(r *mem.Reader) (count int) {
	if !h.layout.Top.Present || !h.layout.State.Present {
		return 0
	}
	for _, region := range h.regions(r) {
		count += regionsCovered(region.Range, h.grain)
	}
	return count
}
