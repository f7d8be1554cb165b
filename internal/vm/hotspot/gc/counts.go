package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type countLayout struct {
	Collections mem.Offset `vm:"CollectedHeap::_total_collections"`
}

// CountAddr returns where the heap counts the collections that have begun, in 32 bits. It is zero if that is not exported.
func (h *Heap) CountAddr() mem.Addr {
	var l countLayout
	if vmstructs.Bind(h.tables, &l) != nil {
		return 0
	}
	return h.addr.Add(l.Collections)
}

// Collections returns the heap's own count of the collections that have begun, which it keeps without the performance counters.
func (h *Heap) Collections() (count int64, known bool) {
	r := h.memory.Metadata().Reader()
	count = int64(r.U32(h.CountAddr()))
	return count, r.Err() == nil
}

// Preamble returns the fields of the heap that precede all that are exported. They lead to its logs.
func (h *Heap) Preamble() mem.Range {
	reserved := vmstructs.LayoutOf[heapLayout](h.memory.Reader(), h.tables).Reserved
	return mem.Range{Start: h.word(h.addr, 1), End: h.addr.Add(reserved)}
}

// LeftByLast returns the bytes that were in use after the last collection, or zero. From JDK 14 they follow the
// capacity at that time, which is the first field that is a size.
func (h *Heap) LeftByLast() int64 {
	const page = 4096
	limit, _ := h.tables.Flags.Size("MaxHeapSize")
	for slot, capacity := range h.memory.Search().Words(h.Preamble()) {
		if capacity != 0 && capacity%page == 0 && capacity <= mem.Addr(limit) {
			r := h.memory.Metadata().Reader()
			return int64(min(r.Ptr(h.word(slot, 1)), r.Ptr(slot)))
		}
	}
	return 0
}

// Usable returns the bytes that live objects can take, or zero. That leaves out the survivor spaces which a
// full collection does not fill, ZGC's reserve, and the ends of G1's regions at which the next object did not fit.
func (h *Heap) Usable(lookup Lookup) int64 {
	r := h.memory.Metadata().Reader()
	flag := func(name string) mem.Offset {
		size, err := h.tables.Flags.Size(name)
		r.Fail(err)
		return size
	}
	usable := flag("MaxHeapSize")
	eden := func(spaces []Region) mem.Offset {
		if len(spaces) == 0 {
			return 0
		}
		return mem.Offset(h.contiguousSpaces(r, spaces[:1])[0].Capacity)
	}
	switch c := h.collector.(type) {
	case *g1:
		usable -= c.waste(r)
	case *zHeap:
		_, reserve := c.marked(r, lookup)
		usable -= reserve
	case cms:
		young, _ := c.spaces(r, vmstructs.LayoutOf[cmsLayout](r, h.tables))
		usable += eden(young) - flag("MaxNewSize")
	case contiguous:
		if h.Kind != Epsilon {
			usable += eden(c(r)) - flag("MaxNewSize")
		}
	}
	if r.Err() != nil {
		return 0
	}
	return int64(max(usable, 0))
}

// waste adds up the unused ends of the regions that are not being filled.
func (g *g1) waste(r *mem.Reader) (waste mem.Offset) {
	regions := g.readRegions(r)
	for i, kind := range g.kindsOf(r, regions) {
		if r.Fail(regions[i].Damage); kind == oldKind || kind == humongousKind || kind == archiveKind {
			waste += mem.Offset(regionsCovered(regions[i].Range, g.grain))*g.grain - regions[i].Size()
		}
	}
	return waste
}
