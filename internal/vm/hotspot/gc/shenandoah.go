package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type shenandoahLayout struct {
	Count   mem.Offset `vm:"ShenandoahHeap::_num_regions"`
	Records mem.Offset `vm:"ShenandoahHeap::_regions"`
	Grain   mem.Addr   `vm:"ShenandoahHeapRegion::RegionSizeBytes"`

	// JDK 24 and 25 keep the account by generation, and later releases with the free regions.
	Used   mem.Offset      `vm:"ShenandoahHeap::_used|ShenandoahGeneration::_used|ShenandoahFreeSet::_total_global_used"`
	Global vmstructs.Field `vm:"ShenandoahHeap::_global_generation|ShenandoahHeap::_free_set,optional"`

	// The backports to JDK 8 and 11 may lack these. All of a region is then taken as used, and as moving.
	Top             vmstructs.Field `vm:"ShenandoahHeapRegion::_top,optional"`
	State           vmstructs.Field `vm:"ShenandoahHeapRegion::_state,optional"`
	Continues       int64           `vm:"ShenandoahHeapRegion::_humongous_cont,optional"`
	Evacuated       int64           `vm:"ShenandoahHeapRegion::_cset,optional"`
	PinnedEvacuated int64           `vm:"ShenandoahHeapRegion::_pinned_cset,optional"`
	Trash           int64           `vm:"ShenandoahHeapRegion::_trash,optional"`
}

type shenandoah struct {
	*Heap
	layout  shenandoahLayout
	grain   mem.Offset
	records []mem.Addr
	states  []int64
}

func (h *Heap) openShenandoah(r *mem.Reader) {
	l := vmstructs.LayoutOf[shenandoahLayout](r, h.tables)
	c := &shenandoah{Heap: h, layout: l, grain: max(mem.Offset(r.Word(l.Grain)), 1)}
	table := r.Ptr(h.addr.Add(l.Records))
	forwarding := headerForwarding{reserved: h.reserved}
	moving := !l.State.Present
	for i := range h.count(r, h.addr.Add(l.Count)) {
		record := r.Ptr(h.word(table, i))
		c.records = append(c.records, record)
		if l.State.Present {
			c.states = append(c.states, l.State.Int(r, record))
			moving, forwarding.from = moving || c.isEvacuated(i), c.moves
		}
	}
	h.collector, h.Traced = c, true
	if moving {
		h.Resolver = forwarding
	}
}

// RegionRecords returns the memory in which Shenandoah keeps its records of regions, side by side. Other collectors have none.
func (h *Heap) RegionRecords() mem.Range {
	c, ok := h.collector.(*shenandoah)
	if !ok || len(c.records) < 2 {
		return mem.Range{}
	}
	const largestRecord = 1024
	return mem.Span(c.records[0], min(c.records[1].Sub(c.records[0]), largestRecord)*mem.Offset(len(c.records)))
}

func (c *shenandoah) isEvacuated(region int) bool {
	return c.states[region] == c.layout.Evacuated || c.states[region] == c.layout.PinnedEvacuated
}

// moves reports whether an object is in a region that is being emptied. A full collection also
// writes new addresses into headers, but before it copies anything.
func (c *shenandoah) moves(object mem.Addr) bool {
	region := int(object.Sub(c.reserved.Start) / c.grain)
	return region < len(c.states) && c.isEvacuated(region)
}

func (c *shenandoah) used(r *mem.Reader) mem.Offset {
	holder := c.addr
	if c.layout.Global.Present {
		holder = c.layout.Global.Ptr(r, c.addr)
	}
	return mem.Offset(r.Word(holder.Add(c.layout.Used)))
}

func (c *shenandoah) regions(r *mem.Reader) []Region {
	if !c.layout.Top.Present || !c.layout.State.Present {
		return []Region{{Range: c.reserved}}
	}
	var regions []Region
	for i, record := range c.records {
		used := mem.Range{Start: c.reserved.Start.Add(mem.Offset(i) * c.grain), End: c.layout.Top.Ptr(r, record)}
		switch {
		case r.Err() != nil || c.states[i] == c.layout.Trash:
		case c.states[i] == c.layout.Continues && len(regions) > 0:
			regions[len(regions)-1].End = used.End
		default:
			regions = append(regions, Region{Range: used})
		}
	}
	return regions
}

// headerForwarding resolves references under a collector that leaves the address of an object's
// copy in the mark word of the original.
type headerForwarding struct {
	reserved mem.Range
	// from, if set, says which objects may have a copy.
	from func(object mem.Addr) bool
}

func (f headerForwarding) Resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	const lockBits, forwarded = 0b11, 0b11
	if !f.reserved.Contains(stored) || (f.from != nil && !f.from(stored)) {
		return stored
	}
	if mark := r.Ptr(stored); mark&lockBits == forwarded && f.reserved.Contains(mark) {
		return mark &^ lockBits
	}
	return stored
}
