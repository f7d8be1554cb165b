package gc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type bufferLayout struct {
	Buffer mem.Offset `vm:"Thread::_tlab"`
	Start  mem.Offset `vm:"ThreadLocalAllocBuffer::_start"`
	Top    mem.Offset `vm:"ThreadLocalAllocBuffer::_top"`
	End    mem.Offset `vm:"ThreadLocalAllocBuffer::_end"`
	// From JDK 11 a sampler can lower _end. The real end is then the word before this one.
	Desired mem.Offset `vm:"ThreadLocalAllocBuffer::_desired_size"`
	// Up to JDK 26 a buffer ends with some words into which compiled code may prefetch.
	Prefetch mem.Addr `vm:"ThreadLocalAllocBuffer::_reserve_for_allocation_prefetch|Abstract_VM_Version::_reserve_for_allocation_prefetch,optional"`
}

// Buffer is the memory in which one thread allocates. From Top on it holds no objects yet.
type Buffer struct {
	mem.Range
	Top mem.Addr
}

// Buffers returns the allocation buffers of those threads that have one.
func (h *Heap) Buffers(threads []mem.Addr) ([]Buffer, error) {
	r := h.memory.Reader()
	l := vmstructs.LayoutOf[bufferLayout](r, h.tables)
	reserve := h.fillerReserve()
	if l.Prefetch != 0 {
		reserve = max(reserve, mem.Offset(r.I32(l.Prefetch))*h.memory.WordSize)
	}
	var buffers []Buffer
	for _, thread := range threads {
		record := thread.Add(l.Buffer)
		end := r.Ptr(record.Add(max(l.End, l.Desired-h.memory.WordSize))).Add(reserve).AlignUp(h.Alignment)
		buffer := Buffer{mem.Range{Start: r.Ptr(record.Add(l.Start)), End: end}, r.Ptr(record.Add(l.Top))}
		if r.Err() == nil && buffer.Start != 0 && buffer.Start <= buffer.Top && buffer.Top <= buffer.End {
			buffers = append(buffers, buffer)
		}
	}
	return buffers, r.Err()
}

// Granted returns the memory that the VM's thread has allocated, after a collection, for threads that have not
// woken up to fill it. It still holds old objects. Each request lies in its thread's native frames, as a
// number of words followed by the address, and nothing but a buffer can have been allocated after it.
func (h *Heap) Granted(frames map[mem.Addr]mem.Range, regions []Region, buffers []Buffer) (granted []Buffer) {
	isNewest := newestBlocks(regions, buffers)
	for thread, stack := range frames {
		if own, _ := h.Buffers([]mem.Addr{thread}); len(own) > 0 { // it has allocated since
			continue
		}
		var words mem.Addr
		for _, value := range h.memory.Words(stack) {
			block := mem.Span(value, mem.Offset(words)*h.memory.WordSize)
			if h.reserved.Contains(value) && block.Size() > 0 && isNewest(block) {
				granted = append(granted, Buffer{block, block.Start})
			}
			words = value
		}
	}
	return granted
}

// Unrecorded returns the memory that a running thread seems to have taken for a buffer, and not recorded yet.
// Its address and its length in words are then among the thread's registers and native frames.
func (h *Heap) Unrecorded(words []mem.Addr, regions []Region, buffers []Buffer) (mem.Range, bool) {
	const smallestBuffer = 2 << 10
	isNewest := newestBlocks(regions, buffers)
	for _, start := range words {
		if !h.reserved.Contains(start) {
			continue
		}
		for _, length := range words {
			block := mem.Span(start, mem.Offset(length)*h.memory.WordSize)
			if block.Size() >= smallestBuffer && isNewest(block) {
				return block, true
			}
		}
	}
	return mem.Range{}, false
}

// newestBlocks returns a test for a block that is no buffer, and after which only buffers were allocated.
func newestBlocks(regions []Region, buffers []Buffer) func(block mem.Range) bool {
	ends := map[mem.Addr]bool{}
	for _, region := range regions {
		ends[region.End] = true
	}
	for _, buffer := range buffers {
		ends[buffer.Start] = true
	}
	return func(block mem.Range) bool {
		return ends[block.End] && !slices.ContainsFunc(buffers, func(b Buffer) bool { return b.Start < block.End && block.Start < b.End })
	}
}

// fillerReserve returns the room that a buffer keeps at its end, so that a dummy object can fill it.
func (h *Heap) fillerReserve() mem.Offset {
	const smallestObjectSince, lengthSize = 12, 4
	word := h.memory.WordSize
	if h.tables.Version.Feature < smallestObjectSince {
		return mem.Offset(mem.Addr(h.objects.LengthOffset + lengthSize).AlignUp(word))
	}
	if smallest := 2 * word; !h.objects.CompactHeaders && smallest > h.Alignment {
		return smallest
	}
	return 0
}
