package heapgraph

import (
	"context"
	"iter"
	"math"
	"slices"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// dominatorTree says, for each object, which other object all its paths from the roots lead through.
// A vertex comes after its dominator.
type dominatorTree struct {
	records   *records
	nodeOf    *nodeList
	dominator []vertex
	// vertexOf is zero for a node that is not reached. It may be nil.
	vertexOf    []vertex
	firstOfTier [tiers]vertex
	// codes spares later passes a cache miss for each vertex.
	codes []shapeCode
	retainedSizes
	// reached has the nodes of the vertices. It outlives free, for searchWeakly.
	reached bitset[node]
	// dangling counts the references of reachable objects that lead to no object.
	dangling int
}

// dominators keeps the tree's vertexOf only if withVertices is set, since it adds to the peak of memory.
func (g *Graph) dominators(ctx context.Context, progress model.Progress, withVertices bool) (*dominatorTree, error) {
	meter := heap.NewMeter(progress, "Finding what retains what", mem.Offset(g.Summary.Bytes))
	ticker := &ticker{ctx: ctx, meter: meter, step: mem.Offset(g.Summary.Bytes) / mem.Offset(max(g.count, 1)) / 2}
	search, vertexOf := g.search(ticker)
	if !withVertices {
		spill.Free(g.space, vertexOf)
		vertexOf = nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	joins := search.findSemidominators(g.space, ticker)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	count := int(search.last) + 1
	tree := &dominatorTree{
		records: &g.records, nodeOf: search.nodeOf, vertexOf: vertexOf, firstOfTier: search.firstOfTier, reached: search.visited, dangling: search.dangling,
		dominator: spill.Make[vertex](g.space, count), codes: spill.Make[shapeCode](g.space, count), retainedSizes: newRetainedSizes(g.space, count),
	}
	// The shapes are gathered in parts, by the cores that are not finding dominators.
	const partSize = 1 << 16
	err := guard.Share(ctx, heap.Workers(), count/partSize+2, func(parts iter.Seq[int]) error {
		for part := range parts {
			if part == 0 {
				search.findDominators(g.space, joins, tree.dominator)
			} else {
				tree.gatherCodes(vertex(part-1)*partSize, vertex(min(part*partSize, count)))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	tree.sumRetained()
	return tree, nil
}

// gatherCodes fills the codes from the start of a block up to end.
func (t *dominatorTree) gatherCodes(start, end vertex) {
	clear(t.small[start:end]) // so that sumRetained, which has one core, need not wait for new pages
	var nodes nodeBlock
	var positions [blockNodes]position
	for v := start; v < end; v += blockNodes {
		t.nodeOf.read(v/blockNodes, &nodes)
		for i, n := range &nodes {
			positions[i] = t.records.positionOf(n)
		}
		codes := t.codes[v:min(v+blockNodes, end)]
		for i := range codes {
			codes[i] = codeIn(t.records.word(positions[i]))
		}
	}
}

// shapeOf returns the class and size of a vertex that is not zero.
func (t *dominatorTree) shapeOf(v vertex) (heap.ClassID, mem.Offset) {
	if code := t.codes[v]; code < rareShape {
		return t.records.shapes[code].class, mem.Offset(t.records.shapes[code].units) * heap.Unit
	}
	return t.records.shapeOf(t.nodeOf.at(v))
}

func (t *dominatorTree) classOf(v vertex) heap.ClassID {
	class, _ := t.shapeOf(v)
	return class
}

func (t *dominatorTree) sumRetained() {
	small, codes, shapes := t.small, t.codes[:len(t.small)], t.records.shapes
	for w, above := range slices.Backward(t.dominator[1:len(small)]) {
		w++
		code := codes[w]
		own := uint(small[w]) + uint(shapes[code&rareShape].units)
		if sum := uint(small[above]) + own; sum < isLarge && code != rareShape {
			small[w], small[above] = uint16(own), uint16(sum)
		} else if own < isLarge && code != rareShape {
			small[w] = uint16(own)
			t.add(above, mem.Offset(own)*heap.Unit)
		} else {
			_, size := t.shapeOf(vertex(w))
			t.add(vertex(w), size)
			t.add(above, t.retained(vertex(w)))
		}
	}
}

// verticesOf returns a vertexOf that has only some of the vertices, and takes no more pages than they need.
func (t *dominatorTree) verticesOf(nodes int, wanted func(vertex) bool) []vertex {
	vertexOf := spill.Make[vertex](t.space, nodes)
	overVertices(t, 1, func(from, to vertex) (done struct{}) {
		var block nodeBlock
		for v, read := from, false; v < to; v++ {
			if read = read && v%blockNodes != 0; !wanted(v) {
				continue
			}
			if !read {
				t.nodeOf.read(v/blockNodes, &block)
			}
			vertexOf[block[v%blockNodes]], read = v, true
		}
		return done
	})
	return vertexOf
}

// siblings links the children of each vertex, in their order. Zero ends a list.
type siblings struct{ first, next []vertex }

func (t *dominatorTree) siblings() *siblings {
	s := &siblings{spill.Make[vertex](t.space, len(t.dominator)), spill.Make[vertex](t.space, len(t.dominator))}
	for v := vertex(len(t.dominator) - 1); v > 0; v-- {
		first := &s.first[t.dominator[v]]
		s.next[v], *first = *first, v
	}
	return s
}

func (s *siblings) free(space *spill.Space) {
	if s != nil {
		spill.Free(space, s.first)
		spill.Free(space, s.next)
	}
}

// overVertices calls work for consecutive runs of the vertices from first on, on all cores, and returns the results
// in order. No run is empty, and no two share a word of a bitset.
func overVertices[Result any](tree *dominatorTree, first vertex, work func(from, to vertex) Result) []Result {
	end, bounds := len(tree.dominator), []vertex{first}
	size := (end-int(first))/heap.Workers() + wordBits
	for at := int(first); at < end; {
		at = min((at+size+wordBits)&^(wordBits-1), end)
		bounds = append(bounds, vertex(at))
	}
	runs := make([]Result, len(bounds)-1)
	guard.Parallel(len(runs), func(i int) { runs[i] = work(bounds[i], bounds[i+1]) })
	return runs
}

// retainedSizes holds what each vertex retains. For nearly all, that takes two bytes.
type retainedSizes struct {
	space *spill.Space
	// small has a size in units, or isLarge.
	small []uint16
	// large has only the pages that some large size needs.
	large [][]mem.Offset
	pages pool[mem.Offset]
}

const (
	isLarge   = math.MaxUint16
	largePage = 1 << 9
)

func newRetainedSizes(space *spill.Space, count int) retainedSizes {
	return retainedSizes{space: space, small: spill.Make[uint16](space, count), large: make([][]mem.Offset, count/largePage+1)}
}

func (s *retainedSizes) retained(v vertex) mem.Offset {
	if units := s.small[v]; units != isLarge {
		return mem.Offset(units) * heap.Unit
	}
	return s.large[v/largePage][v%largePage]
}

// retainingAtLeast gives those vertices in their order, but for zero. For a large size it passes most pages at once.
func (s *retainedSizes) retainingAtLeast(least mem.Offset) iter.Seq[vertex] {
	return func(yield func(vertex) bool) {
		for page, sizes := range s.large {
			if sizes == nil && least/heap.Unit >= isLarge {
				continue
			}
			for v := max(page*largePage, 1); v < min((page+1)*largePage, len(s.small)); v++ {
				if s.retained(vertex(v)) >= least && !yield(vertex(v)) {
					return
				}
			}
		}
	}
}

func (s *retainedSizes) add(v vertex, more mem.Offset) {
	sum := s.retained(v) + more
	if sum/heap.Unit < isLarge {
		s.small[v] = uint16(sum / heap.Unit)
		return
	}
	page := &s.large[v/largePage]
	if *page == nil {
		*page = s.pages.take(s.space, largePage)
	}
	(*page)[v%largePage], s.small[v] = sum, isLarge
}

func (s *retainedSizes) freeSizes() {
	spill.Free(s.space, s.small)
	s.pages.free(s.space)
	s.small, s.large = nil, nil
}

// free frees what is left of a tree after freeSizes.
func (t *dominatorTree) free() {
	t.nodeOf.free()
	spill.Free(t.space, t.dominator)
	spill.Free(t.space, t.codes)
	t.nodeOf, t.dominator, t.codes = nil, nil, nil
}

// ticker reports the progress of a long loop, and notices when it is cancelled.
type ticker struct {
	ctx   context.Context
	meter *heap.Meter
	// step is the progress for each vertex.
	step      mem.Offset
	cancelled bool
}

func (t *ticker) tick(vertices vertex) (cancelled bool) {
	t.meter.Advance(t.step * mem.Offset(vertices))
	t.cancelled = t.ctx.Err() != nil
	return t.cancelled
}
