package gc

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// ZGC has had three forms: that of JDK 11 and 12, whose pages hold their own forwarding; that of
// JDK 13 to 23, which from JDK 21 is called X; and the generational one, from JDK 21.

type zLayout struct {
	Globals mem.Addr `vm:"ZGlobalsForVMStructs::_instance_p"`
	// OffsetMask is a variable, or in the first form a constant. JDK 13 to 16 export the variable as a constant of zero.
	OffsetMask      vmstructs.Field `vm:"ZGlobalsForVMStructs::_ZAddressOffsetMask,optional"`
	FixedOffsetMask int64           `vm:"ZAddressOffsetMask,optional"`

	Heap      mem.Offset `vm:"ZCollectedHeap::_heap"`
	HeapSize  mem.Offset `vm:"sizeof ZHeap"`
	Allocator mem.Offset `vm:"ZHeap::_page_allocator"`
	PageTable mem.Offset `vm:"ZHeap::_page_table|ZHeap::_pagetable"`
	PageMap   mem.Offset `vm:"ZGranuleMapForPageTable::_map|ZAddressRangeMapForPageTable::_map"`

	PageRange  mem.Offset      `vm:"ZPage::_virtual"`
	RangeSize  mem.Offset      `vm:"sizeof ZVirtualMemory"`
	RangeStart mem.Offset      `vm:"ZVirtualMemory::_start"`
	PageTop    vmstructs.Field `vm:"ZPage::_top,optional"`

	// From JDK 25 the account is kept for each NUMA node.
	Used       mem.Offset      `vm:"ZPageAllocator::_used|ZPartition::_used"`
	Partitions vmstructs.Field `vm:"ZPageAllocator::_partitions,optional"`
	Nodes      mem.Addr        `vm:"ZNUMA::_count,optional"`
}

const (
	// granuleShift gives the 2 MB for which ZGC's tables have an entry.
	granuleShift = 21
	// relocatingFlag is in an entry of the page table of JDK 11.
	relocatingFlag = 1
	zWord          = 8
)

type zHeap struct {
	*Heap
	layout   zLayout
	heap     mem.Addr // the ZHeap
	globals  mem.Addr
	pages    mem.Addr // the page table's entries
	granules uint64   // their number
	// An object's address is its offset in the heap plus view.
	offsetMask, view mem.Addr
	// legacy says that the VM has two ZGCs, and runs the older.
	legacy bool
}

func (h *Heap) openZ(r *mem.Reader) {
	z := &zHeap{Heap: h}
	if h.tables.Has("XPage::_top") {
		generational, err := h.tables.Flags.Bool("ZGenerational")
		r.Fail(err)
		z.legacy = !generational
	}
	z.layout = bindZ[zLayout](r, z)
	l := &z.layout
	z.heap, z.globals, z.offsetMask = h.addr.Add(l.Heap), r.Ptr(l.Globals), mem.Addr(l.FixedOffsetMask)
	z.pages = r.Ptr(z.heap.Add(l.PageTable + l.PageMap))
	if l.OffsetMask.Present {
		z.offsetMask = z.global(r, l.OffsetMask.Offset)
	}
	z.granules = uint64(z.offsetMask>>granuleShift + 1)
	if l.PageMap != 0 { // the table begins with its length
		z.granules = r.U64(z.heap.Add(l.PageTable))
	}
	if z.offsetMask == 0 {
		z.offsetMask = mem.Addr(z.granules<<granuleShift - 1)
	}
	if !z.legacy && h.tables.Has("ZGlobalsForVMStructs::_ZPointerLoadGoodMask") {
		h.Resolver = z.openGenerational(r)
	} else {
		h.Resolver = z.openSingleGeneration(r)
	}
	h.reserved = mem.Range{Start: z.view, End: z.view + z.offsetMask + 1}
	h.collector, h.Traced = z, true
}

// bindZ is vmstructs.LayoutOf, with X in place of Z where the older collector runs beside the generational one.
func bindZ[Layout any](r *mem.Reader, z *zHeap) Layout {
	if !z.legacy {
		return vmstructs.LayoutOf[Layout](r, z.tables)
	}
	var layout Layout
	r.Fail(vmstructs.BindRenamed(z.tables, &layout, strings.NewReplacer("Z", "X").Replace))
	return layout
}

// global reads one of ZGC's variables, of which the VM exports a table of pointers.
func (z *zHeap) global(r *mem.Reader, field mem.Offset) mem.Addr {
	return r.Ptr(r.Ptr(z.globals.Add(field)))
}

func (z *zHeap) used(r *mem.Reader) mem.Offset {
	const nodeStride, maxNodes = 4096, 1024
	l := &z.layout
	allocator := z.heap.Add(l.Allocator)
	if !l.Partitions.Present {
		return mem.Offset(r.Word(allocator.Add(l.Used)))
	}
	var used mem.Offset
	for node := range mem.Offset(min(r.U32(l.Nodes), maxNodes)) {
		used += mem.Offset(r.Word(l.Partitions.Ptr(r, allocator).Add(node*nodeStride + l.Used)))
	}
	return used
}

func (z *zHeap) regions(r *mem.Reader) []Region {
	const step = 1 << 20
	l := &z.layout
	top := l.PageRange + l.RangeSize
	if l.PageTop.Present {
		top = l.PageTop.Offset
	}
	var regions []Region
	var previous mem.Addr
	size := mem.Offset(min(z.granules, maxRegions)) * zWord
	for done := mem.Offset(0); done < size && r.Err() == nil; done += step {
		entries := r.Bytes(z.pages.Add(done), int(min(step, size-done)))
		for ; len(entries) >= zWord; entries = entries[zWord:] {
			page := mem.Addr(z.memory.Order.Uint64(entries)) &^ relocatingFlag
			if page == 0 || page == previous { // a large page has many entries
				continue
			}
			previous = page
			used := mem.Range{Start: z.view + r.Ptr(page.Add(l.PageRange+l.RangeStart)), End: z.view + r.Ptr(page.Add(top))}
			if r.Err() == nil {
				regions = append(regions, Region{Range: used})
			}
		}
	}
	return regions
}
