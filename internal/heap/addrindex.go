package heap

import (
	"math"
	"math/bits"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// AddrIndex numbers the objects of a set from zero, in the order of their addresses.
type AddrIndex struct {
	set AddrSet
	// ranks holds, for each block of words and for their end, the number of objects before it.
	ranks []int
}

const blockWords = 64

// Index numbers the objects. The index shares the set's bitmap, which must not change any more.
func (s *AddrSet) Index() *AddrIndex {
	ranks := []int{0}
	for at := 0; at < len(s.words); at += blockWords {
		ranks = append(ranks, ranks[len(ranks)-1]+countBits(s.words[at:min(at+blockWords, len(s.words))]))
	}
	return &AddrIndex{*s, ranks}
}

func countBits(words []uint64) (count int) {
	for _, word := range words {
		count += bits.OnesCount64(word)
	}
	return count
}

// Bytes returns the memory that the index takes.
func (x *AddrIndex) Bytes() int64 { return int64(len(x.set.words)) * wordBits / 8 }

// Len returns the number of objects.
func (x *AddrIndex) Len() int { return x.ranks[len(x.ranks)-1] }

// Rank returns the number of objects below an address, and whether one starts there.
func (x *AddrIndex) Rank(addr mem.Addr) (below uint32, found bool) {
	word, bit := x.set.locate(addr)
	if bit == 0 {
		return 0, false
	}
	set := x.set.words[word]
	return uint32(x.ranks[word/blockWords] + countBits(x.set.words[word&^(blockWords-1):word]) + bits.OnesCount64(set&(bit-1))), set&bit != 0
}

// Addr returns the address of the object with a number.
func (x *AddrIndex) Addr(number uint32) mem.Addr {
	block := sort.SearchInts(x.ranks, int(number)+1) - 1
	word, left := block*blockWords, int(number)-x.ranks[block]
	for ; left >= bits.OnesCount64(x.set.words[word]); word++ {
		left -= bits.OnesCount64(x.set.words[word])
	}
	set := x.set.words[word]
	for range left {
		set &= set - 1
	}
	z := x.set.zones[sort.Search(len(x.set.zones), func(i int) bool { return x.set.zones[i].firstWord > word })-1]
	return z.Start + mem.Addr(word-z.firstWord)*wordSpan + mem.Addr(bits.TrailingZeros64(set))*Unit
}

// Numbering gives the numbers of an AddrIndex in bulk, for half as much memory again.
type Numbering struct {
	set *AddrSet
	// ranks holds, for each word, the number of objects before it.
	ranks []uint32
}

// Numbering returns a numbering, and the function that frees it.
func (x *AddrIndex) Numbering(space *spill.Space) (_ *Numbering, free func()) {
	ranks := spill.Make[uint32](space, len(x.set.words))
	count := 0
	for i, set := range x.set.words {
		if set != 0 { // so that the pages of a hole are never written
			ranks[i] = uint32(count)
			count += bits.OnesCount64(set)
		}
	}
	return &Numbering{&x.set, ranks}, func() { spill.Free(space, ranks) }
}

// NoObject is the number of an address at which no object starts.
const NoObject = math.MaxUint32

// NumberObjects gives the number of each object.
func (x *Numbering) NumberObjects(objects []Object, numbers []uint32) {
	var z zoneIndex
	for i := range objects {
		addr := objects[i].Addr
		if !z.covers(addr) {
			z = x.zoneOf(addr)
		}
		numbers[i] = z.number(addr)
	}
}

// NumberTargets gives the number of each reference's target. The cache misses of such a loop overlap.
func (x *Numbering) NumberTargets(refs []Reference, numbers []uint32) {
	var z zoneIndex
	for i := range refs {
		addr := refs[i].Target
		if !z.covers(addr) {
			z = x.zoneOf(addr)
		}
		numbers[i] = z.number(addr)
	}
}

// zoneIndex is the part of a Numbering for one zone.
type zoneIndex struct {
	start mem.Addr
	words []uint64
	ranks []uint32
}

var emptyZone = zoneIndex{words: []uint64{0}, ranks: []uint32{0}}

// zoneOf returns a zone that covers addr.
func (x *Numbering) zoneOf(addr mem.Addr) zoneIndex {
	z, found := x.set.zoneOf(addr)
	if !found {
		return zoneIndex{addr.AlignDown(wordSpan), emptyZone.words, emptyZone.ranks}
	}
	return zoneIndex{z.Start, x.set.words[z.firstWord:][:z.Size()/wordSpan], x.ranks[z.firstWord:]}
}

func (z *zoneIndex) covers(addr mem.Addr) bool {
	return uint64(addr-z.start)/wordSpan < uint64(len(z.words))
}

func (z *zoneIndex) number(addr mem.Addr) uint32 {
	word := (addr - z.start) / wordSpan
	// The object's bit is moved to the top, with those before it.
	set := z.words[word] << (^(addr / Unit) % wordBits)
	number := z.ranks[word] + uint32(bits.OnesCount64(set)) - 1
	if int64(set) >= 0 || addr%Unit != 0 {
		return NoObject
	}
	return number
}
