package heapgraph

import (
	"context"
	"iter"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// An object that no strong path reaches has the strength of the weakest reference on its best path. It is
// counted once, for an origin: the first reference on such a path that is not strong.

// origin is the node of the object that has such a reference or, past the last node, one of the graph's weak roots.
type origin uint32

// weakEdges has, for each strength, pairs of an origin and a target.
type weakEdges [heap.Phantom + 1][]uint64

func (e *weakEdges) add(space *spill.Space, strength heap.Strength, from origin, target node) {
	e[strength] = append(grow(space, e[strength], 1), pair(from, target))
}

func (e *weakEdges) free(space *spill.Space) {
	for _, list := range e {
		spill.Free(space, list)
	}
}

// weakSearch finds what only references that are not strong keep in the heap.
type weakSearch struct {
	graph *Graph
	// order lists the nodes that were found, by strength and then by run.
	order  []node
	levels [heap.Phantom + 1]weakLevel

	// The rest is only used during the search. Reached has the nodes that have a strong path, or are in order.
	reached bitset[node]
	// pending has the targets that are still to be tried.
	pending weakEdges
	// inner has the sorted edges of the objects that have no strong path, and referrers has those objects.
	inner     weakEdges
	referrers bitset[node]
}

// weakLevel is what has one strength.
type weakLevel struct {
	heap.Amount
	// runs pairs an origin with the end, in the search's order, of nodes that count for it. The first begins at start.
	runs  []uint64
	start uint32
}

// searchWeakly takes over the set of the nodes that strong paths reach, and frees it.
func (g *Graph) searchWeakly(ctx context.Context, reached bitset[node]) (*weakSearch, error) {
	s := &weakSearch{graph: g, reached: reached, referrers: newBitset[node](g.space, g.count)}
	s.gather()
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		s.levels[strength].start = uint32(len(s.order))
		slices.Sort(s.pending[strength]) // which keeps the runs of an origin together
		for _, pending := range s.pending[strength] {
			from, target := halves[node](pending)
			s.spread(ctx, strength, origin(from), target)
		}
	}
	s.pending.free(g.space)
	s.inner.free(g.space)
	spill.Free(g.space, s.reached)
	spill.Free(g.space, s.referrers)
	return s, context.Cause(ctx)
}

// gather takes the weak edges and roots whose targets have no strong path.
func (s *weakSearch) gather() {
	g := s.graph
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		for _, edges := range g.weak {
			for _, edge := range edges[strength] {
				switch from, target := halves[node](edge); {
				case s.reached.has(target):
				case s.reached.has(from):
					s.pending.add(g.space, strength, origin(from), target)
				default:
					s.inner.add(g.space, strength, origin(from), target)
					s.referrers.add(from)
				}
			}
		}
		slices.Sort(s.inner[strength])
	}
	for i, root := range g.weakRoots {
		s.pending.add(g.space, root.strength, origin(g.count+i), root.target)
	}
}

func (s *weakSearch) visit(n node) {
	if !s.reached.has(n) {
		s.reached.add(n)
		s.order = append(grow(s.graph.space, s.order, 1), n)
	}
}

// spread adds the run of what a target leads to through references of at least a strength.
func (s *weakSearch) spread(ctx context.Context, strength heap.Strength, from origin, target node) {
	const checkEvery = 4096
	g, level, start := s.graph, &s.levels[strength], len(s.order)
	s.visit(target)
	for next := start; next < len(s.order) && (next%checkEvery != 0 || ctx.Err() == nil); next++ {
		n := s.order[next]
		level.Add(g.amount(n))
		for target := range g.edges(n) {
			s.visit(target)
		}
		if s.referrers.has(n) {
			s.followInner(strength, from, n)
		}
	}
	if len(s.order) > start {
		level.runs = append(grow(g.space, level.runs, 1), pair(from, uint32(len(s.order))))
	}
}

// followInner visits the targets of a node's weak edges, or postpones those that have less than a strength.
func (s *weakSearch) followInner(strength heap.Strength, from origin, n node) {
	for own := heap.Soft; own <= heap.Phantom; own++ {
		first, _ := slices.BinarySearch(s.inner[own], pair(n, node(0)))
		for _, edge := range s.inner[own][first:] {
			referrer, target := halves[node](edge)
			if referrer != n {
				break
			}
			if own <= strength {
				s.visit(target)
			} else {
				s.pending.add(s.graph.space, own, from, target)
			}
		}
	}
}

// runs gives the nodes of a strength with their origin, which may come several times in a row.
func (s *weakSearch) runs(strength heap.Strength) iter.Seq2[origin, []node] {
	return func(yield func(origin, []node) bool) {
		start := s.levels[strength].start
		for _, run := range s.levels[strength].runs {
			from, end := halves[uint32](run)
			if !yield(origin(from), s.order[start:end]) {
				return
			}
			start = end
		}
	}
}

// referrer returns the object that holds an origin, unless that is a root.
func (s *weakSearch) referrer(from origin) (node, bool) {
	return node(from), int(from) < s.graph.count
}

func (s *weakSearch) root(from origin) *rootEdge {
	return &s.graph.weakRoots[int(from)-s.graph.count]
}

func (s *weakSearch) free() {
	spill.Free(s.graph.space, s.order)
	for _, level := range s.levels {
		spill.Free(s.graph.space, level.runs)
	}
}
