package heapgraph

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"corewalk/internal/spill"
)

// number is any numbering of objects.
type number interface{ ~uint32 }

const wordBits = 64

// bitset is a set of numbers below a bound.
type bitset[N number] []uint64

func newBitset[N number](space *spill.Space, bound int) bitset[N] {
	return spill.Make[uint64](space, bound/wordBits+1)
}

func (s bitset[N]) has(n N) bool { return s[n/wordBits]&(1<<(n%wordBits)) != 0 }

// bit is one for a member, and else zero.
func (s bitset[N]) bit(n N) int { return int(s[n/wordBits] >> (n % wordBits) & 1) }

func (s bitset[N]) add(n N) { s[n/wordBits] |= 1 << (n % wordBits) }

// addShared is safe for concurrent use.
func (s bitset[N]) addShared(n N) {
	if word, bit := &s[n/wordBits], uint64(1)<<(n%wordBits); atomic.LoadUint64(word)&bit == 0 {
		atomic.OrUint64(word, bit)
	}
}

func (s bitset[N]) remove(n N) { s[n/wordBits] &^= 1 << (n % wordBits) }

// all gives the members in ascending order.
func (s bitset[N]) all() iter.Seq[N] {
	return func(yield func(N) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(N(i*wordBits + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// descending gives the members from last down to first.
func (s bitset[N]) descending(first, last N) iter.Seq[N] {
	return func(yield func(N) bool) {
		for i := int(last / wordBits); i >= int(first/wordBits); i-- {
			for word := bits.Reverse64(s[i]); word != 0; word &= word - 1 {
				if n := N(i*wordBits + wordBits - 1 - bits.TrailingZeros64(word)); first <= n && n <= last && !yield(n) {
					return
				}
			}
		}
	}
}

// hasAny says whether any member lies from first up to last.
func (s bitset[N]) hasAny(first, last N) bool {
	word := s[first/wordBits] >> (first % wordBits) << (first % wordBits)
	for i := first/wordBits + 1; i <= last/wordBits; i++ {
		if word != 0 {
			return true
		}
		word = s[i]
	}
	return word<<(^last%wordBits) != 0
}

func (s bitset[N]) count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// isWorthSorting says whether a list is long enough for sort. To take nodes in the order of their addresses spares most
// cache misses, and most reads of the disk if the graph is in files.
func (s bitset[N]) isWorthSorting(length int) bool {
	const minSorted, maxWordsPerSorted = 1 << 10, 16
	return length >= minSorted && length*maxWordsPerSorted >= len(s)
}

// sort sorts a list in place and drops its duplicates, through a set that is empty before and after.
func (s bitset[N]) sort(list []N) []N {
	for _, n := range list {
		s.add(n)
	}
	list = list[:0]
	for n := range s.all() {
		list = append(list, n)
	}
	clear(s)
	return list
}

// marks is a set that takes no longer to list or clear than it took to fill.
type marks[N number] struct {
	bitset[N]
	// used has the index of each word that is not zero.
	used []N
}

func newMarks[N number](space *spill.Space, bound int) marks[N] {
	return marks[N]{bitset: newBitset[N](space, bound)}
}

func (m *marks[N]) add(n N) {
	if m.bitset[n/wordBits] == 0 {
		m.used = append(m.used, n/wordBits)
	}
	m.bitset.add(n)
}

// members gives them in no order.
func (m *marks[N]) members() iter.Seq[N] {
	return func(yield func(N) bool) {
		for _, word := range m.used {
			for n := range m.bitset[word : word+1].all() {
				if !yield(word*wordBits + n) {
					return
				}
			}
		}
	}
}

func (m *marks[N]) clear() {
	for _, word := range m.used {
		m.bitset[word] = 0
	}
	m.used = m.used[:0]
}

// ranking numbers the members of a set from zero, in their order.
type ranking[N number] struct {
	set bitset[N]
	// before holds, for each word of the set, the number of members before it.
	before []uint32
	count  int
}

// ranked shares the set, which must not change any more.
func (s bitset[N]) ranked(space *spill.Space) ranking[N] {
	r := ranking[N]{set: s, before: spill.Make[uint32](space, len(s))}
	for i, word := range s {
		r.before[i] = uint32(r.count)
		r.count += bits.OnesCount64(word)
	}
	return r
}

func (r *ranking[N]) rank(n N) uint32 {
	return r.before[n/wordBits] + uint32(bits.OnesCount64(r.set[n/wordBits]&(1<<(n%wordBits)-1)))
}

func (r *ranking[N]) free(space *spill.Space) { spill.Free(space, r.before) }

// grow returns a list with room for more elements. The list is empty or comes from space, and is freed if it moves.
func grow[T spill.Plain](space *spill.Space, list []T, more int) []T {
	if cap(list)-len(list) >= more {
		return list
	}
	larger := spill.Make[T](space, 2*cap(list)+more)[:len(list)]
	copy(larger, list)
	spill.Free(space, list)
	return larger
}

// pool cuts small arrays from larger ones, and frees them all at once.
type pool[T spill.Plain] struct {
	slabs [][]T
	left  []T
}

func (p *pool[T]) take(space *spill.Space, length int) []T {
	const maxSlabShift = 8
	if len(p.left) < length {
		p.left = spill.Make[T](space, length<<min(len(p.slabs), maxSlabShift))
		p.slabs = append(p.slabs, p.left)
	}
	taken := p.left[:length:length]
	p.left = p.left[length:]
	return taken
}

func (p *pool[T]) free(space *spill.Space) {
	for _, slab := range p.slabs {
		spill.Free(space, slab)
	}
	*p = pool[T]{}
}

func pair[H, L number](high H, low L) uint64 { return uint64(high)<<32 | uint64(low) }

func halves[N number](pair uint64) (high, low N) { return N(pair >> 32), N(pair) }
