package heapgraph

import (
	"context"
	"math"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// vertex numbers the reachable nodes in the order of a depth-first search, from one.
// Vertex zero stands for all the roots, and in vertexOf for a node that is not reachable.
type vertex uint32

// dominatorTree says, for each object, which other object all its paths from the roots lead through.
// A vertex comes after its dominator.
type dominatorTree struct {
	vertexOf  []vertex
	dominator []vertex
	retained  []uint64
	// dangling counts the references of reachable objects that lead to no object.
	dangling int
}

// checkEvery is how often a long loop looks whether it was cancelled.
const checkEvery = 1 << 18

// semiNCA finds dominators by the Semi-NCA algorithm of Georgiadis and Tarjan, with no recursion.
// Each array serves several steps, so that it needs 20 bytes a node, and 8 for an edge outside the search tree.
type semiNCA struct {
	dominatorTree
	graph *Graph
	meter *heap.Meter
	ctx   context.Context
	// semi holds the head of each vertex's list in others, until its semidominator is found.
	semi []vertex
	// pairs holds two halves for each vertex: in the search its last and next edge, and then its
	// ancestor in the forest and the least semidominator on the way there. At last it is retained.
	pairs  []uint64
	others edgeLists
	// warmed keeps the compiler from dropping the reads of warm.
	warmed uint32
}

// rooted, as the head of a list, says that a root refers to the vertex, so no other edge matters.
const rooted = math.MaxUint32

func pair(high, low uint32) uint64 { return uint64(high)<<32 | uint64(low) }

func halves(pair uint64) (high, low uint32) { return uint32(pair >> 32), uint32(pair) }

func (g *Graph) dominators(ctx context.Context, meter *heap.Meter) (*dominatorTree, error) {
	count := len(g.classOf)
	d := &semiNCA{graph: g, meter: meter, ctx: ctx, semi: make([]vertex, 1, count+1), pairs: make([]uint64, 1, count+1)}
	d.vertexOf, d.dominator, d.dangling = make([]vertex, count), make([]vertex, 1, count+1), g.danglingRoots
	for _, step := range []func(){d.search, d.findSemidominators, d.findDominators, d.sumRetained} {
		if step(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return new(d.dominatorTree), nil
}

// cancelled is called for each vertex in the two slow steps.
func (d *semiNCA) cancelled(v vertex) bool {
	if v%checkEvery != 0 {
		return false
	}
	d.meter.Advance(mem.Offset(d.graph.Summary.Bytes) / mem.Offset(len(d.vertexOf)) * checkEvery / 2)
	return d.ctx.Err() != nil
}

// search numbers the vertices. It leaves each one's parent in dominator.
func (d *semiNCA) search() {
	for _, roots := range d.graph.roots {
		first := vertex(len(d.dominator))
		for _, root := range roots {
			if d.vertexOf[root.target] == 0 && !d.searchFrom(root.target, first) {
				return
			}
			if v := d.vertexOf[root.target]; v >= first {
				d.semi[v] = rooted
			}
		}
	}
}

// searchFrom ignores the edges to vertices before first, which more lasting roots have reached.
func (d *semiNCA) searchFrom(start node, first vertex) (finished bool) {
	g := d.graph
	v := d.visit(start, 0)
	edge, end := g.firstEdge[start], g.endEdge[start]
	for v != 0 {
		if edge == end {
			v = d.dominator[v]
			end, edge = halves(d.pairs[v])
			continue
		}
		if edge%warmedAtOnce == 0 && end-edge >= warmedAtOnce {
			d.warm(g.targets[edge:][:warmedAtOnce])
		}
		target := g.targets[edge]
		edge++
		if target >= maxNodes {
			if target == dangling {
				d.dangling++
			}
		} else if w := d.vertexOf[target]; w == 0 {
			d.pairs[v] = pair(end, edge)
			if v = d.visit(target, v); d.cancelled(v) {
				return false
			}
			edge, end = g.firstEdge[target], g.endEdge[target]
		} else if head := d.semi[w]; head != rooted && w >= first && w != v && d.dominator[w] != v {
			d.semi[w] = vertex(d.others.push(uint32(head), v))
		}
	}
	return true
}

const warmedAtOnce = 64

// warm touches what the search will need of some elements of a large array. The search itself would
// wait for each cache miss in turn; here they overlap.
func (d *semiNCA) warm(targets []node) {
	g, sum := d.graph, d.warmed
	for _, target := range targets {
		if target < maxNodes {
			sum += uint32(d.vertexOf[target]) + uint32(g.targets[min(int(g.firstEdge[target]), len(g.targets)-1)])
		}
	}
	d.warmed = sum
}

func (d *semiNCA) visit(n node, parent vertex) vertex {
	v := vertex(len(d.dominator))
	d.vertexOf[n] = v
	d.dominator, d.semi, d.pairs = append(d.dominator, parent), append(d.semi, 0), d.pairs[:v+1]
	return v
}

func (d *semiNCA) findSemidominators() {
	for w := vertex(len(d.dominator) - 1); w > 0 && !d.cancelled(w); w-- {
		parent := d.dominator[w]
		semi, list := parent, uint32(d.semi[w])
		if list == rooted {
			semi = 0
		}
		for list != 0 && semi != 0 {
			var v vertex
			if list, v = d.others.at(list); v > w {
				v = d.leastSemi(v, w)
			}
			semi = min(semi, v)
		}
		d.semi[w], d.pairs[w] = semi, pair(uint32(parent), uint32(semi))
	}
	d.others = edgeLists{}
}

// leastSemi returns the least semidominator of v and its ancestors that come after w, and shortens their paths.
func (d *semiNCA) leastSemi(v, w vertex) vertex {
	// The way up is remembered by turning the links around, since it can be millions long.
	var below vertex
	ancestor, least := halves(d.pairs[v])
	for vertex(ancestor) > w {
		d.pairs[v], below, v = pair(uint32(below), least), v, vertex(ancestor)
		ancestor, least = halves(d.pairs[v])
	}
	for below != 0 {
		next, own := halves(d.pairs[below])
		least = min(least, own)
		d.pairs[below], below = pair(ancestor, least), vertex(next)
	}
	return vertex(least)
}

// findDominators climbs from each vertex's parent to the first dominator that is not past its
// semidominator. Skew-binary jump pointers keep a climb logarithmic in a tree that is millions deep.
func (d *semiNCA) findDominators() {
	d.pairs[0] = 0
	for w := vertex(1); int(w) < len(d.dominator); w++ {
		above, semi := d.dominator[w], d.semi[w]
		for above > semi {
			if jump, _ := halves(d.pairs[above]); vertex(jump) > semi {
				above = vertex(jump)
			} else {
				above = d.dominator[above]
			}
		}
		jump, depth := halves(d.pairs[above])
		further, jumpDepth := halves(d.pairs[jump])
		if _, furtherDepth := halves(d.pairs[further]); depth-jumpDepth != jumpDepth-furtherDepth {
			further = uint32(above)
		}
		d.dominator[w], d.pairs[w] = above, pair(further, depth+1)
	}
	d.semi = nil
}

func (d *semiNCA) sumRetained() {
	d.retained = d.pairs
	overNodes(d.graph, func(from, to node) (none struct{}) {
		for n := from; n < to; n++ {
			if v := d.vertexOf[n]; v != 0 {
				d.retained[v] = uint64(d.graph.size(n))
			}
		}
		return none
	})
	d.retained[0] = 0
	for w := len(d.dominator) - 1; w > 0; w-- {
		d.retained[d.dominator[w]] += d.retained[w]
	}
}

// edgeLists holds linked lists of vertices. It grows in chunks, and so never holds two copies.
type edgeLists struct {
	chunks []*[listChunk]uint64
	count  uint32
}

const listChunk = 1 << 14

// push returns a list with v before the list rest. Zero is the empty list.
func (l *edgeLists) push(rest uint32, v vertex) uint32 {
	if l.count++; int(l.count/listChunk) == len(l.chunks) {
		l.chunks = append(l.chunks, new([listChunk]uint64))
	}
	l.chunks[l.count/listChunk][l.count%listChunk] = pair(rest, uint32(v))
	return l.count
}

func (l *edgeLists) at(list uint32) (rest uint32, first vertex) {
	rest, v := halves(l.chunks[list/listChunk][list%listChunk])
	return rest, vertex(v)
}
