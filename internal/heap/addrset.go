package heap

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

const (
	wordBits = 64
	// wordSpan is the memory that one word of a bitmap covers.
	wordSpan = wordBits * Unit
	// largestHole is the most that one zone spans of addresses which hold no objects.
	largestHole = 4 << 20
)

// AddrSet is a set of objects: a bitmap with one bit for each Unit of some ranges.
type AddrSet struct {
	zones []zone
	words []uint64
}

// zone is a run of nearby ranges. Most heaps have only a few.
type zone struct {
	mem.Range
	firstWord int
}

// NewAddrSet returns an empty set of the objects in ranges, which ascend.
func NewAddrSet(ranges []mem.Range) *AddrSet {
	s, words := layOutAddrSet(ranges)
	s.words = make([]uint64, words)
	return s
}

// NewAddrSetIn is like NewAddrSet, for a set that is valid until a space is closed.
func NewAddrSetIn(space *spill.Space, ranges []mem.Range) *AddrSet {
	s, words := layOutAddrSet(ranges)
	s.words = spill.Make[uint64](space, words)
	return s
}

func layOutAddrSet(ranges []mem.Range) (_ *AddrSet, words int) {
	s := &AddrSet{}
	for _, r := range ranges {
		r = mem.Range{Start: r.Start.AlignDown(wordSpan), End: r.End.AlignUp(wordSpan)}
		if last := len(s.zones) - 1; last >= 0 && r.Start.Sub(s.zones[last].End) <= largestHole {
			s.zones[last].End = r.End
		} else {
			s.zones = append(s.zones, zone{Range: r})
		}
	}
	for i := range s.zones {
		s.zones[i].firstWord = words
		words += int(s.zones[i].Size() / wordSpan)
	}
	return s, words
}

func (s *AddrSet) zoneOf(addr mem.Addr) (_ *zone, found bool) {
	zones := s.zones
	for len(zones) > 1 {
		if half := len(zones) / 2; addr < zones[half].Start {
			zones = zones[:half]
		} else {
			zones = zones[half:]
		}
	}
	if len(zones) == 0 {
		return nil, false
	}
	return &zones[0], zones[0].Contains(addr)
}

// locate returns the word and the bit of an address. The bit is zero if no object can start there.
func (s *AddrSet) locate(addr mem.Addr) (word int, bit uint64) {
	z, found := s.zoneOf(addr)
	if !found || addr%Unit != 0 {
		return 0, 0
	}
	return z.firstWord + int((addr-z.Start)/wordSpan), 1 << (addr / Unit % wordBits)
}

// Add adds an object, and is safe for concurrent use. It reports whether the object is new, and
// whether it lies in or near the set's ranges at all.
func (s *AddrSet) Add(addr mem.Addr) (added, inside bool) {
	word, bit := s.locate(addr)
	if bit == 0 {
		return false, false
	}
	return atomic.LoadUint64(&s.words[word])&bit == 0 && atomic.OrUint64(&s.words[word], bit)&bit == 0, true
}

// Has reports whether an object is in the set, and is safe for concurrent use.
func (s *AddrSet) Has(addr mem.Addr) bool {
	word, bit := s.locate(addr)
	return bit != 0 && atomic.LoadUint64(&s.words[word])&bit != 0
}

// All gives the objects in ascending order.
func (s *AddrSet) All() iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		for _, z := range s.zones {
			for i, set := range s.words[z.firstWord:][:z.Size()/wordSpan] {
				for ; set != 0; set &= set - 1 {
					if !yield(z.Start + mem.Addr(i*wordBits+bits.TrailingZeros64(set))*Unit) {
						return
					}
				}
			}
		}
	}
}

// Free gives back the memory of a set that NewAddrSetIn made. Its index goes with it.
func (s *AddrSet) Free(space *spill.Space) { spill.Free(space, s.words) }

// Remove takes an object out, and is safe for concurrent use.
func (s *AddrSet) Remove(addr mem.Addr) {
	if word, bit := s.locate(addr); bit != 0 {
		atomic.AndUint64(&s.words[word], ^bit)
	}
}

// AddAll adds objects, with one atomic operation for each run of them in one word.
func (s *AddrSet) AddAll(objects []Object) {
	for i := 0; i < len(objects); {
		word, set := s.locate(objects[i].Addr)
		span := objects[i].Addr / wordSpan
		for i++; i < len(objects) && objects[i].Addr/wordSpan == span && set != 0; i++ {
			set |= 1 << (objects[i].Addr / Unit % wordBits)
		}
		if set != 0 {
			atomic.OrUint64(&s.words[word], set)
		}
	}
}

// Words returns the bitmap of a part of one of the set's ranges, and the address that its first bit stands for.
func (s *AddrSet) Words(part mem.Range) (words []uint64, first mem.Addr) {
	first = part.Start.AlignDown(wordSpan)
	word, _ := s.locate(first)
	return s.words[word:][:part.End.AlignUp(wordSpan).Sub(first)/wordSpan], first
}

// Drain takes out the objects in and next to a part of one of the set's ranges, and appends them in
// ascending order. It is safe for concurrent use.
func (s *AddrSet) Drain(objects []mem.Addr, part mem.Range) []mem.Addr {
	words, first := s.Words(part)
	for i := range words {
		if atomic.LoadUint64(&words[i]) == 0 {
			continue
		}
		for set := atomic.SwapUint64(&words[i], 0); set != 0; set &= set - 1 {
			objects = append(objects, first+mem.Addr(i*wordBits+bits.TrailingZeros64(set))*Unit)
		}
	}
	return objects
}
