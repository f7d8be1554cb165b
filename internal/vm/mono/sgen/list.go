package sgen

import (
	"math/bits"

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

// each calls visit with the slots of each bucket, until it returns false.
func (l list) each(visit func(slots []mem.Addr) bool) error {
	for i, left := 0, l.used; left > 0 && i < len(l.buckets); i++ {
		slots, err := eglib.Words(l.memory, l.buckets[i], min(left, firstBucket<<i))
		if left -= len(slots); err != nil || !visit(slots) {
			return err
		}
	}
	return nil
}

// first returns up to count entries that are not null.
func (l list) first(count int) (entries []mem.Addr) {
	_ = l.each(func(slots []mem.Addr) bool { // a list that can't be read has none
		for _, entry := range slots {
			if entry != 0 && len(entries) < count {
				entries = append(entries, entry)
			}
		}
		return len(entries) < count
	})
	return entries
}

func (l list) entries() (all []mem.Addr, err error) {
	err = l.each(func(slots []mem.Addr) bool {
		all = append(all, slots...)
		return true
	})
	return all, err
}
