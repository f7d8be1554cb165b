package heapgraph

import (
	"iter"
	"math/bits"

	"corewalk/internal/spill"
)

// otherEdges collects the edges that are not in the tree of a search, in about four bytes each. They are appended
// to one of some buckets by their target, so that a bucket can later be sorted within the processor's cache.
type otherEdges struct {
	space *spill.Space
	// rooted has the vertices that a root or a later tree refers to, so that no other edge to them matters.
	rooted bitset[vertex]
	// targets has the rooted vertices and the targets of the edges, and sources their sources.
	targets, sources bitset[vertex]
	// Edges to vertices before first, which more lasting roots have reached, are ignored. The present tree starts at top.
	first, top vertex

	// A vertex shifted by bucketShift is its bucket's index.
	bucketShift uint
	buckets     []bucket
	// pools gives blocks to neighbouring buckets, which are freed together.
	pools [1 << bucketBits / bucketsOfPool]pool[uint32]
}

// bucket holds a word for each edge: the low bits of its target, and above them its source less the source
// before. If that does not fit, it is farSource, and the source is the next word.
type bucket struct {
	full       [][]uint32
	open       []uint32
	count      int
	lastSource vertex
}

const (
	// There are at most as many buckets as bucketBits can number.
	bucketBits    = 9
	bucketsOfPool = 32
	blockWords    = 1 << 10
	farSource     = 1 << 31
)

func newOtherEdges(space *spill.Space, bound int) *otherEdges {
	shift := uint(max(bits.Len(uint(bound))-bucketBits, 0))
	return &otherEdges{
		space: space, bucketShift: shift, buckets: make([]bucket, bound>>shift+1),
		rooted: newBitset[vertex](space, bound), targets: newBitset[vertex](space, bound), sources: newBitset[vertex](space, bound),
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
		case w < o.first || o.rooted.has(w):
		case v == 0 || w < o.top:
			o.top = max(o.top, w)
			o.rooted.add(w)
			o.targets.add(w)
		default:
			o.store(v, w)
		}
	}
}

func (o *otherEdges) store(v, w vertex) {
	shift := o.bucketShift % 32
	b := &o.buckets[w>>shift]
	if cap(b.open)-len(b.open) < 2 {
		b.full = append(b.full, b.open)
		b.open = o.pools[w>>shift/bucketsOfPool].take(o.space, blockWords)[:0]
	}
	low, step := uint32(w)&(1<<shift-1), int32(v-b.lastSource)
	if word := uint32(step << shift); int32(word)>>shift == step && word != farSource {
		b.open = append(b.open, word|low)
	} else {
		b.open = append(b.open, farSource|low, uint32(v))
	}
	b.lastSource = v
	b.count++
	o.sources.add(v)
	o.targets.add(w)
}

// inBucket gives the source of each edge in a bucket, and its target less the bucket's first vertex.
func (o *otherEdges) inBucket(index int) iter.Seq2[vertex, uint32] {
	return func(yield func(vertex, uint32) bool) {
		b, shift := &o.buckets[index], o.bucketShift%32
		var v vertex
		for _, block := range append(b.full, b.open) {
			for i := 0; i < len(block); i++ {
				word := block[i]
				low := word & (1<<shift - 1)
				if v += vertex(int32(word) >> shift); word-low == farSource {
					i++
					v = vertex(block[i])
				}
				if !yield(v, low) {
					return
				}
			}
		}
	}
}

// freeFrom frees the edges of a bucket, once those of all later buckets are freed.
func (o *otherEdges) freeFrom(index int) {
	if index%bucketsOfPool == 0 {
		o.pools[index/bucketsOfPool].free(o.space)
	}
}
