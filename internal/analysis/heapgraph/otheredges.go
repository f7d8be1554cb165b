package heapgraph

import (
	"context"
	"iter"
	"math/bits"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// otherEdges collects the edges that are not in the tree of a search, in about four bytes each. They are appended
// to one of some buckets by their target, so that a bucket can later be sorted within the processor's cache.
type otherEdges struct {
	space *spill.Space
	// rooted has the vertices that a root or a later tree refers to, so that no other edge to them matters.
	rooted bitset[vertex]
	// joins has the rooted vertices and the targets of the edges.
	joins bitset[vertex]
	// Edges to vertices before first, which more lasting roots have reached, are ignored. The present tree starts at top.
	first, top vertex

	// A vertex shifted by bucketShift is its bucket's index.
	bucketShift uint
	buckets     []bucket
	// pools gives blocks to neighbouring buckets, which are freed together.
	pools [1 << bucketBits / bucketsOfPool]pool[uint32]
}

// bucket has the edges to a range of vertices.
type bucket struct {
	// fromLater has the edges from later vertices, and fromAncestor the others, whose sources it gives by their depth.
	fromLater    edgeList[vertex]
	fromAncestor edgeList[depth]
}

// edgeList holds a word for each edge: the low bits of its target, and above them its source less the source
// before. If that does not fit, it is farSource, and the source is the next word.
type edgeList[Source number] struct {
	full       [][]uint32
	open       []uint32
	lastSource Source
}

const (
	// There are at most as many buckets as bucketBits can number.
	bucketBits    = 9
	bucketsOfPool = 8
	blockWords    = 1 << 9
	farSource     = 1 << 31
)

func newOtherEdges(space *spill.Space, bound int) *otherEdges {
	shift := uint(max(bits.Len(uint(bound))-bucketBits, 0))
	return &otherEdges{
		space: space, bucketShift: shift, buckets: make([]bucket, bound>>shift+1),
		rooted: newBitset[vertex](space, bound), joins: newBitset[vertex](space, bound),
	}
}

// add adds edges in the order in which they were found, and changes them. A root refers to the nodes in direct.
func (o *otherEdges) add(edges []nodeEdge, vertexOf []vertex, direct bitset[node]) {
	for i, edge := range edges { // a loop of its own, so that the cache misses overlap
		w := vertexOf[edge.target]
		if edge.source != 0 && direct.has(edge.target) {
			w = 0
		}
		edges[i].target = node(w)
	}
	for _, edge := range edges {
		switch v, w := edge.source, vertex(edge.target); {
		case w < o.first || w == v || o.rooted.has(w):
			continue
		case v == 0 || w < o.top:
			o.top = max(o.top, w)
			o.rooted.add(w)
		case v < w:
			o.buckets[w>>(o.bucketShift%32)].fromAncestor.add(o, edge.depth, w)
		default:
			o.buckets[w>>(o.bucketShift%32)].fromLater.add(o, v, w)
		}
		o.joins.add(vertex(edge.target))
	}
}

func (l *edgeList[Source]) add(o *otherEdges, source Source, w vertex) {
	shift := o.bucketShift % 32
	if cap(l.open)-len(l.open) < 2 {
		l.full = append(l.full, l.open)
		l.open = o.pools[w>>shift/bucketsOfPool].take(o.space, blockWords)[:0]
	}
	low, step := uint32(w)&(1<<shift-1), int32(source-l.lastSource)
	if word := uint32(step << shift); int32(word)>>shift == step && word != farSource {
		l.open = append(l.open, word|low)
	} else {
		l.open = append(l.open, farSource|low, uint32(source))
	}
	l.lastSource = source
}

// all gives the source of each edge, and its target less the bucket's first vertex.
func (l *edgeList[Source]) all(shift uint) iter.Seq2[Source, uint32] {
	return func(yield func(Source, uint32) bool) {
		shift %= 32
		var source Source
		for _, block := range append(l.full, l.open) {
			for i := 0; i < len(block); i++ {
				word := block[i]
				low := word & (1<<shift - 1)
				if source += Source(int32(word) >> shift); word-low == farSource {
					i++
					source = Source(block[i])
				}
				if !yield(source, low) {
					return
				}
			}
		}
	}
}

// dropRooted drops the edges whose targets were rooted after they were added, which in a tangled heap
// is a third of them. It returns the later vertices that the others come from.
func (o *otherEdges) dropRooted(ctx context.Context) (sources bitset[vertex], err error) {
	sources = spill.Make[uint64](o.space, len(o.joins))
	return sources, guard.Share(ctx, heap.Workers(), (len(o.buckets)+bucketsOfPool-1)/bucketsOfPool, func(pools iter.Seq[int]) error {
		for pool := range pools {
			o.rewritePool(pool, sources)
		}
		return nil
	})
}

func (o *otherEdges) rewritePool(index int, sources bitset[vertex]) {
	old := o.pools[index]
	o.pools[index] = pool[uint32]{}
	for i := index * bucketsOfPool; i < min((index+1)*bucketsOfPool, len(o.buckets)); i++ {
		first, before, after := vertex(i)<<o.bucketShift, o.buckets[i], &o.buckets[i]
		*after = bucket{}
		for v, low := range before.fromLater.all(o.bucketShift) {
			if w := first + vertex(low); !o.rooted.has(w) {
				after.fromLater.add(o, v, w)
				sources.addShared(v)
			}
		}
		for d, low := range before.fromAncestor.all(o.bucketShift) {
			after.fromAncestor.add(o, d, first+vertex(low))
		}
	}
	old.free(o.space)
}

// freeFrom frees the edges of a bucket, once those of all later buckets are freed.
func (o *otherEdges) freeFrom(index int) {
	if index%bucketsOfPool == 0 {
		o.pools[index/bucketsOfPool].free(o.space)
	}
}
