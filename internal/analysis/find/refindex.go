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

// refIndex knows which regions each stretch of a heap refers to, in at most 8 KB a stretch.
type refIndex struct {
	heap heap.Heap
	// shift turns an address into the number of its region.
	shift uint
	// stretches has those of each part, in the order of its walk.
	stretches [][]stretch
	// size is that of all parts, and stretchSize the bytes of objects after which a new stretch begins.
	size, stretchSize mem.Offset
	// reread sums up the stretches that were walked again.
	reread mem.Offset
}

type stretch struct {
	// from is the position of its first object, or zero at the start of a part.
	from    mem.Addr
	size    mem.Offset
	targets []regionWord
	// isLarge marks a stretch that is one large object, and so no string or builder.
	isLarge bool
}

func newRefIndex(h heap.Heap) *refIndex {
	const smallestShift, smallestStretch, mostStretches = 9, 128 << 10, 4096
	x := &refIndex{heap: h, stretches: make([][]stretch, len(h.Parts()))}
	var spanned mem.Offset
	for _, r := range h.Ranges() {
		spanned += r.Size()
	}
	for _, part := range h.Parts() {
		x.size += part.Size()
	}
	x.shift, x.stretchSize = uint(max(bits.Len64(uint64(spanned/regionCount)), smallestShift)), max(x.size/mostStretches, smallestStretch)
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
	// open is the stretch that is being walked, and set has its targets.
	open stretch
	set  regionSet
}

func (x *refIndex) newIndexer() *indexer { return &indexer{refIndex: x, part: -1} }

func (x *indexer) begin(part int) {
	x.finish()
	x.part = part
}

// add takes a batch, whose objects have a size together. An object with more references than a batch holds is the last of one.
func (x *indexer) add(objects []heap.Object, refs []heap.Reference, size mem.Offset) {
	done := uint32(0)
	cutBefore := func(o *heap.Object) {
		x.addTargets(refs[done:o.FirstRef])
		x.finish()
		x.open.from, done = o.Position(), o.FirstRef
	}
	if len(objects) > 0 {
		if x.open.size >= x.stretchSize {
			cutBefore(&objects[0])
		}
		x.open.size += size
		if last := &objects[len(objects)-1]; last.Size >= x.stretchSize {
			x.open.size -= last.Size
			cutBefore(last)
			x.open.size, x.open.isLarge = last.Size, true
		}
	}
	x.addTargets(refs[done:])
}

func (x *indexer) addTargets(refs []heap.Reference) {
	shift := x.shift
	for i := range refs {
		word, bit := regionOf(refs[i].Target, shift)
		x.set[word] |= bit
	}
}

// finish ends a stretch.
func (x *indexer) finish() {
	if x.part < 0 {
		return
	}
	for i, word := range &x.set {
		if word != 0 {
			x.open.targets, x.set[i] = append(x.open.targets, regionWord{i, word}), 0
		}
	}
	x.stretches[x.part], x.open = append(x.stretches[x.part], x.open), stretch{}
}

// choose returns the stretches that refer to some regions, with neighbours joined.
func (x *refIndex) choose(regions *regionSet, withLarge bool) map[int][]heap.Stretch {
	chosen := map[int][]heap.Stretch{}
	for part, all := range x.stretches {
		for i, s := range all {
			if s.isLarge && !withLarge || !slices.ContainsFunc(s.targets, func(w regionWord) bool { return w.bits&regions[w.index] != 0 }) {
				continue
			}
			runs, run := chosen[part], heap.Stretch{From: s.from}
			if i+1 < len(all) {
				run.Before = all[i+1].from
			}
			if last := len(runs) - 1; last >= 0 && runs[last].Before == run.From {
				runs, run.From = runs[:last], runs[last].From
			}
			chosen[part], x.reread = append(runs, run), x.reread+s.size
		}
	}
	return chosen
}

// visitor takes references for one goroutine.
type visitor interface {
	visit(from *heap.Object, ref *heap.Reference)
}

// visitReferrers shows the references into some regions to visitors, perhaps twice, and returns those.
func visitReferrers[V visitor](ctx context.Context, x *refIndex, regions *regionSet, fromLarge bool, newVisitor func() V) (visitors []V, _ error) {
	filters, _, err := heap.Walk(ctx, x.heap, heap.Pass{WithRefs: true, Only: x.choose(regions, fromLarge)}, func() *refFilter[V] {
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
