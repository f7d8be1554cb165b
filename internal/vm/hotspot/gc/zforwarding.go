package gc

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// ZGC moves objects and mends the references to them only when they are next read or marked. Until
// then a reference has a stale colour, and a hash table for each emptied page says where its objects went.

type forwardingLayout struct {
	Map   mem.Offset `vm:"ZGranuleMapForForwarding::_map"`
	Size  mem.Offset `vm:"sizeof ZForwarding"`
	Range mem.Offset `vm:"ZForwarding::_virtual"`
	Shift mem.Offset `vm:"ZForwarding::_object_alignment_shift"`
	Count mem.Offset `vm:"ZForwarding::_entries"`
}

// forwardingTable holds a ZForwarding for each granule of a page that is, or was, being emptied.
type forwardingTable struct {
	layout  forwardingLayout
	entries mem.Addr
	memory  *mem.Memory
}

func (z *zHeap) forwardingTable(r *mem.Reader, table mem.Addr) *forwardingTable {
	l := bindZ[forwardingLayout](r, z)
	return &forwardingTable{l, r.Ptr(table.Add(l.Map)), z.memory}
}

// at takes a table that a core has left out for an empty one. Its owner is anonymous memory too, and was saved,
// so the kernel's reason was that nothing had ever been written to it.
func (t *forwardingTable) at(r *mem.Reader, offset mem.Addr) mem.Addr {
	forwarding, err := t.memory.Ptr(t.entries + offset>>granuleShift*zWord)
	if err != nil && !mem.FailedFor(err, mem.NotDumped) {
		r.Fail(err)
	}
	return forwarding
}

// follow returns the heap offset that an object has now.
func (t *forwardingTable) follow(r *mem.Reader, offset mem.Addr) mem.Addr {
	const populated, toBits, fromShift = 1, 45, 46
	forwarding := t.at(r, offset)
	if forwarding == 0 {
		return offset
	}
	l := &t.layout
	index := uint64(offset-r.Ptr(forwarding.Add(l.Range))) >> r.U64(forwarding.Add(l.Shift))
	// The count has only 32 bits in JDK 13. No CPU that ZGC runs on here is big-endian.
	entry, found := probe(r, forwarding.Add(l.Size), uint64(r.U32(forwarding.Add(l.Count))), index, fromShift, 0)
	if !found || entry&populated == 0 { // not moved yet
		return offset
	}
	return mem.Addr(entry >> 1 & (1<<toBits - 1))
}

// probe searches an open hash table for the entry whose highest bits are index.
func probe(r *mem.Reader, table mem.Addr, count, index uint64, indexShift uint, empty uint64) (entry uint64, found bool) {
	const mostEntries = 1 << 24
	if count == 0 || count > mostEntries {
		r.Fail(errors.New("a forwarding table of ZGC is damaged"))
	}
	slot := uint64(wangHash(uint32(index)))
	for tried := uint64(0); tried < count && r.Err() == nil; tried++ {
		entry = r.U64(table + mem.Addr((slot+tried)&(count-1))*zWord)
		if entry == empty || entry>>indexShift == index {
			return entry, entry != empty
		}
	}
	return 0, false
}

// wangHash is Thomas Wang's 32-bit integer hash.
func wangHash(key uint32) uint32 {
	key = ^key + key<<15
	key ^= key >> 12
	key *= 5
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}

type singleGenerationLayout struct {
	Good  mem.Offset `vm:"ZGlobalsForVMStructs::_ZAddressGoodMask"`
	Stale mem.Offset `vm:"ZGlobalsForVMStructs::_ZAddressWeakBadMask"`
}

type heapForwardingLayout struct {
	Table mem.Offset `vm:"ZHeap::_forwarding_table"`
}

// forwardingExportedSince is the first release of the second form to export all of its forwarding.
const forwardingExportedSince = 17

type earlyForwardingLayout struct {
	Size  mem.Offset `vm:"sizeof ZForwarding"`
	Count mem.Offset `vm:"ZForwarding::_entries"`
}

// earlyForwardingTable finds the table of JDK 13 to 16. It follows the page table, and like that is a length and
// a pointer. A ZForwarding begins with its range, the shift and the count.
func (z *zHeap) earlyForwardingTable(r *mem.Reader) *forwardingTable {
	const rangeSize, tableSize = 2 * zWord, 2 * zWord
	l := vmstructs.LayoutOf[earlyForwardingLayout](r, z.tables)
	table := z.heap.Add(z.layout.PageTable + tableSize)
	if r.U64(table) != z.granules || l.Count != rangeSize+zWord {
		r.Fail(z.tables.Version.Refuse("does not export ZGC's forwarding table, and it was not found"))
	}
	return &forwardingTable{forwardingLayout{Size: l.Size, Shift: rangeSize, Count: l.Count}, r.Ptr(table + zWord), z.memory}
}

// highColours resolves references whose colour lies above the offset. The heap is mapped once for each colour.
type highColours struct {
	offsetMask, view, stale mem.Addr
	follow                  func(r *mem.Reader, offset mem.Addr) mem.Addr
}

func (z *zHeap) openSingleGeneration(r *mem.Reader) oop.Resolver {
	l := bindZ[singleGenerationLayout](r, z)
	z.view = z.global(r, l.Good)
	colours := &highColours{offsetMask: z.offsetMask, view: z.view, stale: z.global(r, l.Stale)}
	switch {
	case z.tables.Has("ZPage::_forwarding"):
		colours.follow = (&pageForwarding{z, vmstructs.LayoutOf[pageForwardingLayout](r, z.tables)}).follow
	case z.tables.Version.Feature < forwardingExportedSince:
		colours.follow = z.earlyForwardingTable(r).follow
	default:
		colours.follow = z.forwardingTable(r, z.heap.Add(bindZ[heapForwardingLayout](r, z).Table)).follow
	}
	return colours
}

func (c *highColours) Resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	// The colours are four bits. Whatever has none of them, or a higher bit, is no reference.
	const colourBits = 4
	switch offset := stored & c.offsetMask; {
	case stored == offset || stored>>colourBits > c.offsetMask:
		return stored
	case stored&c.stale != 0:
		return c.view | c.follow(r, offset)
	default:
		return c.view | offset
	}
}

type pageForwardingLayout struct {
	Type        mem.Offset `vm:"ZPage::_type"`
	Forwarding  mem.Offset `vm:"ZPage::_forwarding"`
	Entries     mem.Offset `vm:"ZForwardingTable::_table"`
	Count       mem.Offset `vm:"ZForwardingTable::_size"`
	Small       int64      `vm:"ZPageTypeSmall"`
	MediumShift int64      `vm:"ZObjectAlignmentMediumShift"`
}

// pageForwarding is that of JDK 11 and 12, where an emptied page stays in the page table.
type pageForwarding struct {
	z      *zHeap
	layout pageForwardingLayout
}

func (p *pageForwarding) follow(r *mem.Reader, offset mem.Addr) mem.Addr {
	const fromShift, empty = 42, ^uint64(0)
	z, l := p.z, &p.layout
	page := r.Ptr(z.pages + offset>>granuleShift*zWord)
	if page&relocatingFlag == 0 {
		return offset
	}
	page &^= relocatingFlag
	unit := z.Alignment
	if int64(r.U8(page.Add(l.Type))) != l.Small { // large pages never move
		unit = 1 << (l.MediumShift & 31)
	}
	index := uint64(offset.Sub(r.Ptr(page.Add(z.layout.PageRange+z.layout.RangeStart))) / unit)
	table := page.Add(l.Forwarding)
	if entry, found := probe(r, r.Ptr(table.Add(l.Entries)), r.U64(table.Add(l.Count)), index, fromShift, empty); found {
		return mem.Addr(entry & (1<<fromShift - 1))
	}
	return offset
}
