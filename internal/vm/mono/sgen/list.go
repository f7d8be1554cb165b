package sgen

import (
	"math/bits"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// list is an SgenArrayList: buckets that double in size, followed by their capacity and the number of slots in use.
type list struct {
	memory  *mem.Memory
	buckets []mem.Addr
	used    int
}

const (
	listBuckets  = 32
	firstBucket  = 32
	listCapacity = listBuckets * word
	listUsed     = listCapacity + 8
	listSize     = listCapacity + 6*word
)

func openList(memory *mem.Memory, addr mem.Addr) (list, bool) {
	r := memory.Reader()
	capacity, used := r.U32(addr.Add(listCapacity)), r.U32(addr.Add(listUsed))
	if r.Err() != nil || capacity == 0 || used > capacity || bits.OnesCount32(capacity+firstBucket) != 1 {
		return list{}, false
	}
	buckets, err := eglib.Words(memory, addr, bits.Len32(capacity/firstBucket))
	for _, bucket := range buckets {
		if !layout.MayPoint(bucket) {
			return list{}, false
		}
	}
	return list{memory, buckets, int(used)}, err == nil
}

// entries returns the slots in use, or with an error those that could be read.
func (l list) entries() (all []mem.Addr, err error) {
	for i := 0; len(all) < l.used && i < len(l.buckets) && err == nil; i++ {
		var slots []mem.Addr
		slots, err = l.bucket(i)
		all = append(all, slots...)
	}
	return all, err
}

// first returns up to count entries that are not null.
func (l list) first(count int) (entries []mem.Addr) {
	for i := 0; len(entries) < count && i < len(l.buckets); i++ {
		slots, _ := l.bucket(i) // one that can't be read has none
		entries = append(entries, withoutNulls(slots)...)
	}
	return entries[:min(len(entries), count)]
}

func (l list) bucket(i int) ([]mem.Addr, error) {
	size := firstBucket << i
	return eglib.Words(l.memory, l.buckets[i], max(0, min(size, l.used-(size-firstBucket))))
}

// pointerTags are the bits that SGen borrows from the entries of its lists.
const pointerTags = 3

// mostProbes is how many entries of a list may fail a proof, since they may be damaged, before it is given up.
const mostProbes = 16

// findList returns the entries of the first SgenArrayList of which an early entry passes a proof. Some may be null.
func (h *Heap) findList(proves layout.Proof) ([]mem.Addr, error) {
	for _, global := range h.globals.Pointers {
		list, ok := openList(h.memory.Search(), global.Addr)
		if !ok {
			continue
		}
		if slices.ContainsFunc(list.first(mostProbes), func(entry mem.Addr) bool { return proves(h.memory.Search(), entry&^pointerTags) }) {
			list, _ = openList(h.memory, global.Addr)
			entries, err := list.entries()
			for i := range entries {
				if h.isBeingFreed(entries[i]) {
					h.freeing, entries[i] = append(h.freeing, entries[i]&^pointerTags), 0
				}
				entries[i] &^= pointerTags
			}
			return entries, err
		}
	}
	return nil, nil
}

func withoutNulls(entries []mem.Addr) []mem.Addr {
	return slices.DeleteFunc(entries, func(entry mem.Addr) bool { return entry == 0 })
}

// isBeingFreed reports whether a list's entry is an empty block that the sweeper, which runs beside the
// program, has tagged and cleared but not taken out yet. Its first word is zero, or links it to the next free block.
func (h *Heap) isBeingFreed(entry mem.Addr) bool {
	const checking = 2
	if entry&checking == 0 {
		return false
	}
	first, err := h.memory.Ptr(entry &^ pointerTags)
	return err == nil && first.AlignDown(h.blockSize) == first
}
