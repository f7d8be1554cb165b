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
