package find

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

const (
	regionCount = 1 << 15
	wordBits    = 64
)

// regionSet has a bit for each region of addresses. Regions that are regionCount apart share one.
type regionSet [regionCount / wordBits]uint64

// regionWord is a word of a regionSet that is not zero.
type regionWord struct {
	index int
	bits  uint64
}

// refIndex knows which regions each part of a heap refers to, in at most 8 KB a part.
type refIndex struct {
	heap  heap.Heap
	parts []mem.Range
	// shift turns an address into the number of its region.
	shift   uint
	targets [][]regionWord
	// size is that of all parts, and reread sums up those that were walked again.
	size, reread mem.Offset
}

func newRefIndex(h heap.Heap) *refIndex {
	const smallestShift = 9
	x := &refIndex{heap: h, parts: h.Parts()}
	var spanned mem.Offset
	for _, r := range h.Ranges() {
		spanned += r.Size()
	}
	for _, part := range x.parts {
		x.size += part.Size()
	}
	x.shift, x.targets = uint(max(bits.Len64(uint64(spanned/regionCount)), smallestShift)), make([][]regionWord, len(x.parts))
	return x
}

func regionOf(addr mem.Addr, shift uint) (word, bit uint64) {
	region := uint64(addr) >> (shift % 64) % regionCount
	return region / wordBits, 1 << (region % wordBits)
}

func (x *refIndex) regionsOf(objects iter.Seq[mem.Addr]) *regionSet {
	var set regionSet
	for addr := range objects {
		word, bit := regionOf(addr, x.shift)
		set[word] |= bit
	}
	return &set
}

// indexer fills an index for one goroutine.
type indexer struct {
	*refIndex
	// part is negative before the first.
	part int
	set  regionSet
}

func (x *refIndex) newIndexer() *indexer { return &indexer{refIndex: x, part: -1} }

func (x *indexer) begin(part int) {
	x.finish()
	x.part = part
}

func (x *indexer) add(refs []heap.Reference) {
	shift := x.shift
	for i := range refs {
		word, bit := regionOf(refs[i].Target, shift)
		x.set[word] |= bit
	}
}

// finish ends a part.
func (x *indexer) finish() {
	for i, word := range &x.set {
		if word != 0 {
			x.targets[x.part], x.set[i] = append(x.targets[x.part], regionWord{i, word}), 0
		}
	}
}

// visitor takes references for one goroutine.
type visitor interface {
	visit(from *heap.Object, ref *heap.Reference)
}

// visitReferrers shows the references into some regions to visitors, and returns those.
func visitReferrers[V visitor](ctx context.Context, x *refIndex, regions *regionSet, newVisitor func() V) (visitors []V, _ error) {
	chosen := make([]bool, len(x.parts))
	for i, part := range x.parts {
		if slices.ContainsFunc(x.targets[i], func(w regionWord) bool { return w.bits&regions[w.index] != 0 }) {
			chosen[i], x.reread = true, x.reread+part.Size()
		}
	}
	filters, _, err := heap.Walk(ctx, x.heap, heap.Pass{WithRefs: true, Only: func(part int) bool { return chosen[part] }}, func() *refFilter[V] {
		return &refFilter[V]{regions: regions, shift: x.shift, visitor: newVisitor()}
	})
	for _, own := range filters {
		visitors = append(visitors, own.visitor)
	}
	return visitors, err
}

type refFilter[V visitor] struct {
	regions   *regionSet
	shift     uint
	referrers heap.Referrers
	visitor   V
}

func (f *refFilter[V]) Begin(int) {}

func (f *refFilter[V]) Consume(objects []heap.Object, refs []heap.Reference) {
	for from, refs := range f.referrers.In(objects, refs) {
		for i := range refs {
			if word, bit := regionOf(refs[i].Target, f.shift); f.regions[word]&bit != 0 {
				f.visitor.visit(from, &refs[i])
			}
		}
	}
}
