package heapgraph

import (
	"iter"
	"math/bits"

	"corewalk/internal/spill"
)

// otherEdges collects the edges that are not in the tree of a search, in about four bytes each. They are appended
// to one of some buckets by their target, so that a bucket can later be sorted within the processor's cache.
type otherEdges struct {
	space    *spill.Space
	vertexOf []vertex
	// rooted has the vertices that a root or a later tree refers to, so that no other edge to them matters.
	rooted bitset[vertex]
	// targets has the rooted vertices and the targets of the edges, and sources their sources.
	targets, sources bitset[vertex]

	// Edges to vertices before first are ignored. The present tree starts at top.
	first, top vertex
	// batch has edges whose targets are still nodes.
	batch      [edgeBatch]nodeEdge
	batchCount int

	// A vertex shifted by bucketShift is its bucket's index.
	bucketShift uint
	buckets     []bucket
	slabs       [][]uint32
	slabLeft    []uint32
}

type nodeEdge struct {
	source vertex
	target node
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
	edgeBatch = 512
	// There are at most as many buckets as bucketBits can number.
	bucketBits = 9
	blockWords = 1 << 10
	slabWords  = 1 << 21
	farSource  = 1 << 31
)

func newOtherEdges(space *spill.Space, vertexOf []vertex) *otherEdges {
	bound := len(vertexOf) + 1
	shift := uint(max(bits.Len(uint(bound))-bucketBits, 0))
	return &otherEdges{
		space: space, vertexOf: vertexOf, bucketShift: shift, buckets: make([]bucket, bound>>shift+1),
		rooted: newBitset[vertex](space, bound), targets: newBitset[vertex](space, bound), sources: newBitset[vertex](space, bound),
	}
}

func (o *otherEdges) beginTree(first, top vertex) {
	o.flush()
	o.first, o.top = first, top
	o.addFromRoot(top)
}

func (o *otherEdges) addFromRoot(w vertex) {
	o.rooted.add(w)
	o.targets.add(w)
}

// add adds an edge to a node that has its vertex.
func (o *otherEdges) add(source vertex, target node) {
	o.batch[o.batchCount%edgeBatch] = nodeEdge{source, target}
	if o.batchCount++; o.batchCount == edgeBatch {
		o.flush()
	}
}

func (o *otherEdges) flush() {
	batch := o.batch[:o.batchCount]
	for i := range batch { // a loop of its own, so that the cache misses overlap
		batch[i].target = node(o.vertexOf[batch[i].target])
	}
	for _, edge := range batch {
		switch v, w := edge.source, vertex(edge.target); {
		case w < o.first || o.rooted.has(w):
		case w < o.top:
			o.addFromRoot(w)
		default:
			o.store(v, w)
		}
	}
	o.batchCount = 0
}

func (o *otherEdges) store(v, w vertex) {
	shift := o.bucketShift % 32
	b := &o.buckets[w>>shift]
	if cap(b.open)-len(b.open) < 2 {
		o.extend(b)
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

func (o *otherEdges) extend(b *bucket) {
	if len(o.slabLeft) == 0 {
		o.slabLeft = spill.Make[uint32](o.space, slabWords)
		o.slabs = append(o.slabs, o.slabLeft)
	}
	b.full = append(b.full, b.open)
	b.open, o.slabLeft = o.slabLeft[:0:blockWords], o.slabLeft[blockWords:]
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

// freeEdges frees all but the sets of vertices.
func (o *otherEdges) freeEdges() {
	for _, slab := range o.slabs {
		spill.Free(o.space, slab)
	}
	o.slabs, o.slabLeft, o.buckets = nil, nil, nil
}
