package gc

import (
	"cmp"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/report"
)

type spaceEndLayout struct {
	End         mem.Offset `vm:"ContiguousSpace::_end|Space::_end"`
	ParallelEnd mem.Offset `vm:"MutableSpace::_end|ImmutableSpace::_end,optional"`
}

// Spaces sums the heap up by its spaces, or its kinds of region. The size of regions is zero unless all are alike.
func (h *Heap) Spaces() (spaces []report.HeapSpace, regionSize mem.Offset, err error) {
	r := h.memory.Reader()
	switch c := h.collector.(type) {
	case *g1:
		spaces = c.spaces(r)
		regionSize = c.grain
	case contiguous:
		spaces = h.contiguousSpaces(r, c(r))
	default:
		whole := report.HeapSpace{Name: "all", Used: int64(c.used(r))}
		if h.Kind != CMS {
			whole.Regions = len(slices.DeleteFunc(c.regions(r), func(region Region) bool { return region.Size() == 0 }))
		}
		spaces = append(spaces, whole)
	}
	return spaces, regionSize, r.Err()
}

func (h *Heap) contiguousSpaces(r *mem.Reader, regions []Region) (spaces []report.HeapSpace) {
	names, l := []string{"eden", "from", "to", "old"}, bind[spaceEndLayout](r, h.tables)
	switch h.Kind {
	case Epsilon:
		names = []string{"all"}
	case Parallel:
		l.End = l.ParallelEnd
	}
	for i, region := range regions {
		capacity := r.Ptr(region.space.Add(l.End)).Sub(region.Start)
		spaces = append(spaces, report.HeapSpace{Name: names[i], Used: int64(region.Size()), Capacity: int64(capacity)})
	}
	return spaces
}

// spaces counts the regions that are in use. A humongous object counts with all that it covers.
func (g *g1) spaces(r *mem.Reader) (spaces []report.HeapSpace) {
	const youngMask, survivorBit = 2, 1
	order := []string{"eden", "survivor", "old", "humongous", "archive", "all"}
	for _, region := range g.readRegions(r) {
		r.Fail(region.damage)
		var name string
		switch kind := g.typeOf(r, region.record); {
		case !g.layout.Type.Present:
			name = "all"
		case region.archive:
			name = "archive"
		case kind&g.layout.Humongous != 0:
			name = "humongous"
		case kind&youngMask == 0:
			name = "old"
		case kind&survivorBit != 0:
			name = "survivor"
		default:
			name = "eden"
		}
		i := slices.IndexFunc(spaces, func(s report.HeapSpace) bool { return s.Name == name })
		if i < 0 {
			i, spaces = len(spaces), append(spaces, report.HeapSpace{Name: name})
		}
		spaces[i].Used += int64(region.Size())
		spaces[i].Regions += int((region.Size() + g.grain - 1) / max(g.grain, 1))
	}
	slices.SortFunc(spaces, func(a, b report.HeapSpace) int {
		return cmp.Compare(slices.Index(order, a.Name), slices.Index(order, b.Name))
	})
	return spaces
}
