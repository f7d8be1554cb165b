package heapgraph

import (
	"context"
	"math"
	"sync"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// dominatorTree says, for each object, which other object all its paths from the roots lead through.
// A vertex comes after its dominator.
type dominatorTree struct {
	nodeOf    *nodeList
	dominator []vertex
	retainedSizes
	// reached has the nodes of the vertices. It outlives free, for searchWeakly.
	reached bitset[node]
	// dangling counts the references of reachable objects that lead to no object.
	dangling int
}

func (g *Graph) dominators(ctx context.Context, meter *heap.Meter) (*dominatorTree, error) {
	ticker := &ticker{ctx: ctx, meter: meter, step: mem.Offset(g.Summary.Bytes) / mem.Offset(max(g.count, 1)) * tickEvery * 2 / 3}
	search := g.search(ticker)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ofJoins := search.joinDominators(g.space, ticker)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	tree := &dominatorTree{nodeOf: search.nodeOf, reached: search.visited, dominator: spill.Make[vertex](g.space, int(search.last)+1), dangling: search.dangling}
	ancestors := spill.Make[vertex](g.space, int(search.maxDepth)+1)
	for v, depth := range search.outline.ascending() {
		ancestors[depth], tree.dominator[v] = v, ancestors[depth-1]
	}
	next := 0
	for v := range search.others.targets.all() {
		tree.dominator[v] = vertex(ofJoins[next])
		next++
	}
	spill.Free(g.space, ancestors)
	spill.Free(g.space, ofJoins)
	spill.Free(g.space, search.outline)
	spill.Free(g.space, search.others.targets)
	g.sumRetained(tree)
	return tree, nil
}

func (g *Graph) sumRetained(tree *dominatorTree) {
	count := len(tree.dominator)
	sizes := &tree.retainedSizes
	*sizes = retainedSizes{space: g.space, small: spill.Make[uint16](g.space, count), large: make([][]mem.Offset, count/largePage+1)}
	var mutex sync.Mutex
	overVertices(tree, 1, func(from, to vertex, nodes *nodeReader) (none struct{}) {
		for v := from; v < to; v++ {
			if _, size := g.shapeOf(nodes.at(v)); size/heap.Unit < isLarge {
				sizes.small[v] = uint16(size / heap.Unit)
			} else {
				mutex.Lock()
				sizes.addLarge(v, size)
				mutex.Unlock()
			}
		}
		return none
	})
	for w := vertex(count - 1); w > 0; w-- {
		above := tree.dominator[w]
		if sum := uint(sizes.small[above]) + uint(sizes.small[w]); sum < isLarge {
			sizes.small[above] = uint16(sum)
		} else {
			sizes.addLarge(above, sizes.retained(w))
		}
	}
}

// overVertices calls work for consecutive runs of the vertices from first on, on all cores, and returns the results in order.
func overVertices[Result any](tree *dominatorTree, first vertex, work func(from, to vertex, nodes *nodeReader) Result) []Result {
	runs, count := make([]Result, heap.Workers()), uint64(len(tree.dominator))-uint64(first)
	bound := func(run int) vertex { return first + vertex(count*uint64(run)/uint64(len(runs))) }
	guard.Parallel(len(runs), func(i int) { runs[i] = work(bound(i), bound(i+1), tree.nodeOf.reader()) })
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

func (s *retainedSizes) retained(v vertex) mem.Offset {
	if units := s.small[v]; units != isLarge {
		return mem.Offset(units) * heap.Unit
	}
	return s.large[v/largePage][v%largePage]
}

func (s *retainedSizes) addLarge(v vertex, more mem.Offset) {
	page := &s.large[v/largePage]
	if *page == nil {
		*page = s.pages.take(s.space, largePage)
	}
	(*page)[v%largePage] = s.retained(v) + more
	s.small[v] = isLarge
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
	t.nodeOf, t.dominator = nil, nil
}

// tickEvery is how many rounds of a long loop pass between two ticks.
const tickEvery = 1 << 17

// ticker reports the progress of a long loop, and notices when it is cancelled.
type ticker struct {
	ctx       context.Context
	meter     *heap.Meter
	step      mem.Offset
	cancelled bool
}

func (t *ticker) tick() (cancelled bool) {
	t.meter.Advance(t.step)
	t.cancelled = t.ctx.Err() != nil
	return t.cancelled
}
