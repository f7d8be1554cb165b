package gc

import (
	"corewalk/internal/mem"
)

// Lookup finds one of the VM's variables in its symbol table.
type Lookup func(symbol string) (mem.Addr, bool)

// Survivors returns the bytes that a concurrent collector is known to have found alive, or zero. The bytes in use after
// its cycle don't tell: a quick program has filled the heap again by then. The VM exports none of the fields that do.
func (h *Heap) Survivors(lookup Lookup) int64 {
	r := h.memory.Metadata().Reader()
	var live mem.Offset
	switch c := h.collector.(type) {
	case *shenandoah:
		live = c.survivors(r)
	case *zHeap:
		if h.IsGenerationalZ() {
			live = c.markedByGeneration(r)
		} else {
			live, _ = c.marked(r, lookup)
		}
	}
	if r.Err() != nil || live < 0 || live > h.reserved.Size() {
		return 0
	}
	return int64(live)
}

// IsGenerationalZ reports whether the collector is ZGC with two generations.
func (h *Heap) IsGenerationalZ() bool {
	_, generational := h.Resolver.(*lowColours)
	return generational
}

// marked reads the statistics that ZGC with one generation took at the end of its last marking. Up to JDK 15 it keeps
// a reserve for itself.
func (z *zHeap) marked(r *mem.Reader, lookup Lookup) (live, reserve mem.Offset) {
	symbol := "_ZN9ZStatHeap12_at_mark_endE"
	if z.legacy {
		symbol = "_ZN9XStatHeap12_at_mark_endE"
	}
	record, found := lookup(symbol)
	field := func(index int) mem.Offset { return mem.Offset(r.Word(z.word(record, index))) }
	switch {
	case !found:
		return 0, 0
	case z.tables.Version.Feature < 16: // capacity, reserve, allocated, used, free, live
		return field(5), field(1)
	default: // capacity, free, used, live
		return field(3), 0
	}
}

// markedByGeneration finds those statistics in each generation. They follow the ones from the start of the collection
// and of the marking, and all three have free and used bytes that add up to the heap's limit.
func (z *zHeap) markedByGeneration(r *mem.Reader) (live mem.Offset) {
	const secondFree, thirdFree, liveIndex = 5, 10, 13
	limit, err := z.tables.Flags.Size("MaxHeapSize")
	r.Fail(err)
	begins := func(r *mem.Reader, firstFree mem.Addr) bool {
		for _, index := range [...]int{0, secondFree, thirdFree} {
			at := z.word(firstFree, index)
			free, used, usedByGeneration := r.Word(at), r.Word(at+zWord), r.Word(at+2*zWord)
			if free+used != uint64(limit) || used == 0 || usedByGeneration > used {
				return false
			}
		}
		return true
	}
	for slot := z.heap; slot < z.heap.Add(z.layout.HeapSize); slot += zWord {
		if begins(z.memory.Search().Reader(), slot) && begins(r, slot) {
			live += mem.Offset(r.Word(z.word(slot, liveIndex)))
			slot = z.word(slot, liveIndex)
		}
	}
	return live
}

// survivors leaves out of each region what threads have taken for their allocation buffers. That count follows the
// region's top, and starts anew when a full collection has compacted it.
func (c *shenandoah) survivors(r *mem.Reader) (bytes mem.Offset) {
	if !c.layout.Top.Present || !c.layout.State.Present {
		return 0
	}
	for i, record := range c.records {
		used := c.layout.Top.Ptr(r, record).Sub(c.reserved.Start.Add(mem.Offset(i) * c.grain))
		if c.states[i] != c.layout.Trash && !c.isEvacuated(i) {
			bytes += max(used-c.words(r, c.word(record.Add(c.layout.Top.Offset), 1)), 0)
		}
	}
	return bytes
}
