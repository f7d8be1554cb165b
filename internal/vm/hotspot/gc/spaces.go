package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// contiguous is a collector whose heap is a few spaces, each filled from its bottom to its top.
type contiguous func(r *mem.Reader) []Region

func (c contiguous) regions(r *mem.Reader) []Region { return c(r) }

func (c contiguous) used(r *mem.Reader) mem.Offset { return sizeOf(c(r)) }

type spaceLayout struct {
	Bottom mem.Offset `vm:"ContiguousSpace::_bottom|Space::_bottom"`
	Top    mem.Offset `vm:"ContiguousSpace::_top"`
}

// read follows each pointer to a space.
func (l spaceLayout) read(r *mem.Reader, slots ...mem.Addr) []Region {
	var regions []Region
	for _, slot := range slots {
		space := r.Ptr(slot)
		if used := (mem.Range{Start: r.Ptr(space.Add(l.Bottom)), End: r.Ptr(space.Add(l.Top))}); r.Err() == nil {
			regions = append(regions, Region{Range: used, record: space})
		}
	}
	return regions
}

type generationsLayout struct {
	// JDK 8 has an array of the two generations.
	Young mem.Offset      `vm:"SerialHeap::_young_gen|GenCollectedHeap::_young_gen|GenCollectedHeap::_gens"`
	Old   vmstructs.Field `vm:"SerialHeap::_old_gen|GenCollectedHeap::_old_gen,optional"`

	Eden    mem.Offset `vm:"DefNewGeneration::_eden_space"`
	From    mem.Offset `vm:"DefNewGeneration::_from_space"`
	To      mem.Offset `vm:"DefNewGeneration::_to_space"`
	Tenured mem.Offset `vm:"TenuredGeneration::_the_space|OneContigSpaceCardGeneration::_the_space"`
}

// generations returns the young spaces and the old generation of Serial and of CMS.
func (h *Heap) generations(r *mem.Reader, l generationsLayout) (young []Region, old mem.Addr) {
	oldSlot := h.word(h.addr.Add(l.Young), 1)
	if l.Old.Present {
		oldSlot = h.addr.Add(l.Old.Offset)
	}
	generation := r.Ptr(h.addr.Add(l.Young))
	young = vmstructs.LayoutOf[spaceLayout](r, h.tables).read(r, generation.Add(l.Eden), generation.Add(l.From), generation.Add(l.To))
	return young, r.Ptr(oldSlot)
}

func (h *Heap) serialSpaces(r *mem.Reader) []Region {
	l := vmstructs.LayoutOf[generationsLayout](r, h.tables)
	young, old := h.generations(r, l)
	return append(young, vmstructs.LayoutOf[spaceLayout](r, h.tables).read(r, old.Add(l.Tenured))...)
}

type parallelLayout struct {
	// The generations are static up to JDK 26.
	Young       mem.Addr        `vm:"ParallelScavengeHeap::_young_gen,optional"`
	Old         mem.Addr        `vm:"ParallelScavengeHeap::_old_gen,optional"`
	YoungInHeap vmstructs.Field `vm:"ParallelScavengeHeap::_young_gen,optional"`
	OldInHeap   vmstructs.Field `vm:"ParallelScavengeHeap::_old_gen,optional"`

	Eden   mem.Offset `vm:"PSYoungGen::_eden_space"`
	From   mem.Offset `vm:"PSYoungGen::_from_space"`
	To     mem.Offset `vm:"PSYoungGen::_to_space"`
	Object mem.Offset `vm:"PSOldGen::_object_space"`
	Bottom mem.Offset `vm:"MutableSpace::_bottom|ImmutableSpace::_bottom"`
	Top    mem.Offset `vm:"MutableSpace::_top"`
}

func (h *Heap) parallelSpaces(r *mem.Reader) []Region {
	l := vmstructs.LayoutOf[parallelLayout](r, h.tables)
	var young, old mem.Addr
	if l.Young != 0 {
		young, old = r.Ptr(l.Young), r.Ptr(l.Old)
	} else {
		young, old = l.YoungInHeap.Ptr(r, h.addr), l.OldInHeap.Ptr(r, h.addr)
	}
	return spaceLayout{l.Bottom, l.Top}.read(r, young.Add(l.Eden), young.Add(l.From), young.Add(l.To), old.Add(l.Object))
}

type epsilonLayout struct {
	Space mem.Offset `vm:"EpsilonHeap::_space"`
}

func (h *Heap) epsilonSpaces(r *mem.Reader) []Region {
	return vmstructs.LayoutOf[spaceLayout](r, h.tables).read(r, h.addr.Add(vmstructs.LayoutOf[epsilonLayout](r, h.tables).Space))
}
