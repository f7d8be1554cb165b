// Package gc reads the state of HotSpot's collectors: which parts of the heap are in use, and where
// the objects are that a collector has moved.
package gc

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type heapLayout struct {
	Heap          mem.Addr   `vm:"Universe::_collectedHeap"`
	Reserved      mem.Offset `vm:"CollectedHeap::_reserved"`
	ReservedStart mem.Offset `vm:"MemRegion::_start"`
	ReservedWords mem.Offset `vm:"MemRegion::_word_size"`
	Collecting    mem.Offset `vm:"CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"`
}

// maxRegions is above the count of the smallest regions that the largest heap has.
const maxRegions = 1 << 24

// Region is a used part of the heap, which begins with an object.
type Region struct {
	mem.Range
	// Below MarkedBelow only the objects in Marks are alive. The classes of the others may be unloaded.
	MarkedBelow mem.Addr
	Marks       *Marks
	// Marked is the collector's own count of the bytes of those objects, or nil.
	Marked *Count
	// FreeList is set for a space in which free chunks lie between the objects.
	FreeList *FreeList
	// Damage says why the region's bounds are not known. Range is then all that it could use.
	Damage error

	// record is the collector's own, of a space or of one of G1's regions.
	record mem.Addr
	// archive marks objects that G1 mapped from the class data archive, and never marks.
	archive bool
}

// collector is what each kind of heap supplies.
type collector interface {
	// regions lists the used parts in any order. It may list empty ones.
	regions(r *mem.Reader) []Region
	used(r *mem.Reader) mem.Offset
}

// Heap is the Java heap at one instant.
type Heap struct {
	Kind Kind
	// Resolver is nil if references are plain addresses. It is safe for concurrent use.
	Resolver oop.Resolver
	// Traced says that the objects can't be found by a linear walk, and must be found from the roots.
	Traced bool
	// Alignment is that of objects.
	Alignment mem.Offset

	collector  collector
	tables     *vmstructs.Tables
	memory     *mem.Memory
	objects    *oop.Objects
	addr       mem.Addr // of the CollectedHeap
	reserved   mem.Range
	collecting bool
}

// Reserved returns the addresses that the heap may use.
func (h *Heap) Reserved() mem.Range { return h.reserved }

// Record returns the address of the collector's own record of the heap.
func (h *Heap) Record() mem.Addr { return h.addr }

// Collecting reports whether the program was stopped for a collection.
func (h *Heap) Collecting() bool { return h.collecting }

// IsCollecting is Heap.Collecting as some memory has it, with nothing else read.
func IsCollecting(tables *vmstructs.Tables, memory *mem.Memory) bool {
	var l heapLayout
	r := memory.Reader()
	return vmstructs.Bind(tables, &l) == nil && r.U8(r.Ptr(l.Heap).Add(l.Collecting)) != 0
}

// Open reads the heap's present state. The caller gives objects the Resolver.
func Open(tables *vmstructs.Tables, objects *oop.Objects) (*Heap, error) {
	var l heapLayout
	if err := vmstructs.Bind(tables, &l); err != nil {
		return nil, err
	}
	h := &Heap{tables: tables, memory: tables.Memory, objects: objects}
	r := h.memory.Metadata().Reader()
	h.Alignment = objectAlignment(r, tables.Flags)
	if h.addr = r.Ptr(l.Heap); h.addr == 0 {
		r.Fail(model.Because("the JVM has not made its heap yet", model.FixOtherInstant))
	}
	reserved := h.addr.Add(l.Reserved)
	h.reserved = mem.Span(r.Ptr(reserved.Add(l.ReservedStart)), h.words(r, reserved.Add(l.ReservedWords)))
	h.collecting = r.U8(h.addr.Add(l.Collecting)) != 0
	h.choose(r)
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the collector's state: %w", err)
	}
	return h, nil
}

func (h *Heap) choose(r *mem.Reader) {
	var err error
	h.Kind, err = KindOf(h.tables.Flags)
	r.Fail(err)
	switch h.Kind {
	case G1:
		h.collector = &g1{Heap: h}
	case Z:
		h.openZ(r)
	case Shenandoah:
		h.openShenandoah(r)
	case Parallel:
		h.collector = contiguous(h.parallelSpaces)
	case Epsilon:
		h.collector = contiguous(h.epsilonSpaces)
	case CMS:
		h.collector = cms{h}
	case Serial:
		h.collector = contiguous(h.serialSpaces)
	}
}

// FollowCopies makes references lead to the copies that an unfinished young collection has made.
// That leaves holes in the spaces that it fills, so the heap must be traced.
func (h *Heap) FollowCopies() {
	if h.Resolver == nil && !h.Traced {
		h.Traced, h.Resolver = true, headerForwarding{reserved: h.reserved}
	}
}

// Usage returns the bytes in use by the collector's own account, garbage included, and the most
// that the heap may grow to. It returns nil if they can't be read.
func (h *Heap) Usage() *model.HeapUsage {
	r := h.memory.Metadata().Reader()
	used := h.collector.used(r)
	limit, err := h.tables.Flags.Size("MaxHeapSize")
	if cmp.Or(r.Err(), err) != nil {
		return nil
	}
	return &model.HeapUsage{Used: int64(used), Max: int64(limit)}
}

// Regions lists the used parts of the heap by address. With an error it still returns those that it could read.
func (h *Heap) Regions() ([]Region, error) {
	r := h.memory.Metadata().Reader()
	found := h.collector.regions(r)
	slices.SortFunc(found, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	var regions []Region
	floor := h.reserved.Start
	for _, region := range found {
		switch {
		case region.Start == region.End:
		case region.Start < floor || region.End < region.Start || region.End > h.reserved.End ||
			(region.Start|region.End)%mem.Addr(h.Alignment) != 0:
			r.Fail(fmt.Errorf("the collector's record of the region %v is damaged", region.Range))
		default:
			regions, floor = append(regions, region), region.End
		}
	}
	return regions, r.Err()
}

// words reads a size that the VM counts in words.
func (h *Heap) words(r *mem.Reader, addr mem.Addr) mem.Offset {
	return mem.Offset(r.Word(addr)) * h.memory.WordSize
}

// word returns the address of the word at an index from base.
func (h *Heap) word(base mem.Addr, index int) mem.Addr {
	return base.Add(mem.Offset(index) * h.memory.WordSize)
}

// count reads the length of a table of regions.
func (h *Heap) count(r *mem.Reader, addr mem.Addr) int {
	count := r.Word(addr)
	if count > maxRegions {
		r.Fail(fmt.Errorf("implausible number of regions: %d", count))
		return 0
	}
	return int(count)
}

func sizeOf(regions []Region) mem.Offset {
	var size mem.Offset
	for _, region := range regions {
		size += region.Size()
	}
	return size
}

func objectAlignment(r *mem.Reader, flags vmstructs.Flags) mem.Offset {
	const least, most = 8, 256
	alignment, err := flags.Number("ObjectAlignmentInBytes")
	r.Fail(err)
	if alignment < least || alignment > most || alignment&(alignment-1) != 0 {
		r.Fail(fmt.Errorf("implausible alignment of objects: %d", alignment))
		return least
	}
	return mem.Offset(alignment)
}

// Kind is a collector, by the name that reports give it.
type Kind string

// The collectors.
const (
	Serial     Kind = "Serial"
	Parallel   Kind = "Parallel"
	CMS        Kind = "CMS"
	G1         Kind = "G1"
	Z          Kind = "ZGC"
	Shenandoah Kind = "Shenandoah"
	Epsilon    Kind = "Epsilon"
)

// KindOf returns the collector that a VM runs.
func KindOf(flags vmstructs.Flags) (Kind, error) {
	for _, collector := range []struct {
		flag string
		kind Kind
	}{
		{"UseG1GC", G1},
		{"UseZGC", Z},
		{"UseShenandoahGC", Shenandoah},
		{"UseConcMarkSweepGC", CMS},
		{"UseParallelGC", Parallel},
		{"UseEpsilonGC", Epsilon},
		{"UseSerialGC", Serial},
	} {
		if on, err := flags.Bool(collector.flag); err != nil {
			return "", err
		} else if on {
			return collector.kind, nil
		}
	}
	if flags.Release().Feature == 8 { // which sets no flag when it falls back
		return Serial, nil
	}
	return "", flags.Release().Refuse("runs a collector that is not known")
}
