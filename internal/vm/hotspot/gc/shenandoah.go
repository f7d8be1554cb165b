package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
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
	*shared
	layout  shenandoahLayout
	grain   mem.Offset
	records []mem.Addr
	states  []int64
}

func (s *shared) openShenandoah(r *mem.Reader) (collector, oop.Resolver) {
	l := vmstructs.LayoutOf[shenandoahLayout](r, s.tables)
	h := &shenandoah{shared: s, layout: l, grain: max(mem.Offset(r.Word(l.Grain)), 1)}
	table := r.Ptr(s.addr.Add(l.Records))
	forwarding := headerForwarding{reserved: s.reserved}
	moving := !l.State.Present
	for i := range s.count(r, s.addr.Add(l.Count)) {
		record := r.Ptr(s.word(table, i))
		h.records = append(h.records, record)
		if l.State.Present {
			h.states = append(h.states, l.State.Int(r, record))
			moving, forwarding.from = moving || h.isEvacuated(i), h.moves
		}
	}
	if !moving {
		return h, nil
	}
	return h, forwarding
}

func (h *shenandoah) isEvacuated(region int) bool {
	return h.states[region] == h.layout.Evacuated || h.states[region] == h.layout.PinnedEvacuated
}

// moves reports whether an object is in a region that is being emptied. A full collection also
// writes new addresses into headers, but before it copies anything.
func (h *shenandoah) moves(object mem.Addr) bool {
	region := int(object.Sub(h.reserved.Start) / h.grain)
	return region < len(h.states) && h.isEvacuated(region)
}

func (h *shenandoah) used(r *mem.Reader) mem.Offset {
	holder := h.addr
	if h.layout.Global.Present {
		holder = h.layout.Global.Ptr(r, h.addr)
	}
	return mem.Offset(r.Word(holder.Add(h.layout.Used)))
}

func (h *shenandoah) regions(r *mem.Reader) []Region {
	if !h.layout.Top.Present || !h.layout.State.Present {
		return []Region{{Range: h.reserved}}
	}
	var regions []Region
	for i, record := range h.records {
		used := mem.Range{Start: h.reserved.Start.Add(mem.Offset(i) * h.grain), End: h.layout.Top.Ptr(r, record)}
		switch {
		case r.Err() != nil || h.states[i] == h.layout.Trash:
		case h.states[i] == h.layout.Continues && len(regions) > 0:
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
