package heapgraph

import (
	"context"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// pathTree holds a shortest path from the roots to each node that a breadth-first search has reached.
type pathTree struct {
	graph *Graph
	// parent holds each node's predecessor plus one, or its own number plus one if a root refers to it.
	parent []node
	// order lists the reached nodes, the nearest first, and reached has them too.
	order    []node
	reached  bitset[node]
	roots    map[node]*rootEdge
	dangling int
}

// The search takes up to waveSize nodes of its queue at a time, on all cores if each gets at least minShareOfWave.
const (
	waveSize       = 1 << 16
	minShareOfWave = 1 << 11
)

// shortestPaths searches until it has reached the wanted nodes, or all if there are none.
func (g *Graph) shortestPaths(ctx context.Context, wanted ...node) (*pathTree, error) {
	return g.shortestPathsFrom(ctx, g.roots[:], wanted)
}

// shortestPathsFrom tries each list of roots only for the nodes that those before it don't reach.
func (g *Graph) shortestPathsFrom(ctx context.Context, rootLists [][]rootEdge, wanted []node) (*pathTree, error) {
	t := &pathTree{
		graph: g, parent: spill.Make[node](g.space, g.count), order: spill.Make[node](g.space, g.count)[:0],
		reached: newBitset[node](g.space, g.count), roots: map[node]*rootEdge{}, dangling: g.danglingRoots,
	}
	scouts := make([]scout, heap.Workers())
	defer func() {
		for i := range scouts {
			spill.Free(g.space, scouts[i].edges)
			t.dangling += scouts[i].dangling
		}
	}()
	all, checked := len(wanted) == 0, 0
	for _, roots := range rootLists {
		next := len(t.order)
		for i, root := range roots {
			if t.reach(root.target, root.target) {
				t.roots[root.target] = &roots[i]
			}
		}
		for next < len(t.order) {
			const checkEvery = 1 << 10
			if next >= checked {
				if wanted, checked = t.skipReached(wanted), next+checkEvery; ctx.Err() != nil || !all && len(wanted) == 0 {
					return t, context.Cause(ctx)
				}
			}
			wave := t.order[next:min(next+waveSize, len(t.order))]
			t.expand(wave, scouts[:max(min(len(scouts), len(wave)/minShareOfWave), 1)])
			next += len(wave)
		}
	}
	return t, nil
}

func (t *pathTree) free() {
	spill.Free(t.graph.space, t.parent)
	spill.Free(t.graph.space, t.reached)
	spill.Free(t.graph.space, t.order)
}

func (t *pathTree) reach(from, target node) (isNew bool) {
	if t.reached.has(target) {
		return false
	}
	t.reached.add(target)
	t.parent[target], t.order = from+1, append(t.order, target)
	return true
}

// expand gives the same tree for any number of scouts.
func (t *pathTree) expand(wave []node, scouts []scout) {
	if len(scouts) == 1 {
		scouts[0].explore(t, wave)
	} else {
		guard.Parallel(len(scouts), func(i int) { scouts[i].explore(t, wave[len(wave)*i/len(scouts):len(wave)*(i+1)/len(scouts)]) })
	}
	for i := range scouts {
		for _, edge := range scouts[i].edges {
			if from, target := halves[node](edge); target == manyEdges {
				t.reachAll(from)
			} else {
				t.reach(from, target)
			}
		}
	}
}

func (t *pathTree) reachAll(from node) {
	for _, target := range t.graph.slots(from) {
		if target == dangling {
			t.dangling++
		} else {
			t.reach(from, target)
		}
	}
}

func (t *pathTree) skipReached(wanted []node) []node {
	for len(wanted) > 0 && t.reached.has(wanted[0]) {
		wanted = wanted[1:]
	}
	return wanted
}

// scout finds, for one goroutine, the edges from some nodes to those that are not reached yet.
type scout struct {
	// edges pairs each source with its target. The list comes from grow.
	edges    []uint64
	dangling int
	entries  [targetsAtOnce]position
	targets  [targetsAtOnce]node
}

// manyEdges stands for the targets of a large array, which would take too much memory in a scout's list.
const manyEdges = dangling

func (s *scout) explore(t *pathTree, nodes []node) {
	g, edges := t.graph, s.edges[:0]
	for len(nodes) > 0 {
		batch := nodes[:min(len(nodes), len(s.entries))]
		g.firstEntries(batch, s.entries[:])
		edges = grow(g.space, edges, len(batch)*targetsAtOnce)
		end := len(edges)
		edges = edges[:cap(edges)]
		for i, n := range batch {
			if s.entries[i] == 0 {
				continue
			}
			count, next := g.readTargets(n, s.entries[i], s.targets[:])
			if next != 0 {
				edges[end], end = pair(n, manyEdges), end+1
				continue
			}
			for _, target := range s.targets[:count] {
				if target == dangling {
					s.dangling++
				} else {
					edges[end] = pair(n, target)
					end += 1 - t.reached.bit(target)
				}
			}
		}
		edges = edges[:end]
		nodes = nodes[len(batch):]
	}
	s.edges = edges
}
