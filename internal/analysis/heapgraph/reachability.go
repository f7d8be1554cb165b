package heapgraph

import (
	"context"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// Reachability says how any objects of a graph are held.
type Reachability struct {
	Gaps []model.Gap

	tree *pathTree
	soft bitset[node]
}

// Reachability searches the whole graph.
func (g *Graph) Reachability(ctx context.Context) (*Reachability, error) {
	t, err := g.shortestPathsFrom(ctx, g.rootsWithHandlesLater(), nil)
	if err != nil {
		t.free()
		return nil, err
	}
	r := &Reachability{Gaps: danglingGaps(t.dangling), tree: t, soft: newBitset[node](g.space, g.count)}
	reached := newBitset[node](g.space, g.count)
	copy(reached, t.reached)
	weak, err := g.searchWeakly(ctx, reached)
	for _, n := range weak.order[:weak.levels[heap.Weak].start] {
		r.soft.add(n)
	}
	spill.Free(g.space, weak.order)
	for _, level := range weak.levels {
		spill.Free(g.space, level.runs)
	}
	return r, err
}

// rootsWithHandlesLater puts handles after the other lasting roots. A library that calls native code often has a handle
// of its own object, which is the shortest path to it, and does not lead to the program that has left it open.
func (g *Graph) rootsWithHandlesLater() [][]rootEdge {
	var named, handles []rootEdge
	for _, root := range g.roots[lastingRoots] {
		if root.isHandle {
			handles = append(handles, root)
		} else {
			named = append(named, root)
		}
	}
	return append([][]rootEdge{named, handles}, g.roots[lastingRoots+1:]...)
}

// Free gives the memory back.
func (r *Reachability) Free() {
	r.tree.free()
	spill.Free(r.tree.graph.space, r.soft)
}

// Retention says why an object is in the heap.
func (r *Reachability) Retention(object mem.Addr) model.Retention {
	switch n, found := r.tree.graph.nodeAt(object); {
	case found && r.tree.reached.has(n):
		return model.Reachable
	case found && r.soft.has(n):
		return model.SoftlyHeld
	default:
		return model.Garbage
	}
}

// Group numbers reachable objects, so that those have one number that PathsTo would put in one group.
func (r *Reachability) Group(objects []mem.Addr) []uint32 {
	g := r.tree.graph
	wanted, groups := newBitset[node](g.space, g.count), make([]uint32, len(objects))
	defer spill.Free(g.space, wanted)
	nodes := make([]node, len(objects))
	for i, object := range objects {
		nodes[i], _ = g.nodeAt(object)
		wanted.add(nodes[i])
	}
	grouper := r.tree.newGrouper(wanted.has)
	defer grouper.free()
	for i, n := range nodes {
		groups[i] = grouper.label[n]
	}
	return groups
}

// Threads returns, for each of some reachable objects, the thread at whose root its path begins, or else the zero value.
func (r *Reachability) Threads(objects []mem.Addr) []model.RootThread {
	t := r.tree
	rootOf, threads := spill.Make[node](t.graph.space, len(t.parent)), make([]model.RootThread, len(objects))
	defer spill.Free(t.graph.space, rootOf)
	for _, n := range t.order {
		if rootOf[n] = rootOf[t.parent[n]-1]; t.parent[n]-1 == n {
			rootOf[n] = n
		}
	}
	for i, object := range objects {
		n, _ := t.graph.nodeAt(object)
		threads[i] = t.roots[rootOf[n]].thread
	}
	return threads
}

// PathTo returns the path to a reachable object: the shortest, but from a handle only if no other lasting root has one.
func (r *Reachability) PathTo(object mem.Addr) (Path, Holder) {
	n, _ := r.tree.graph.nodeAt(object)
	return r.tree.path(n), r.tree.holder(n)
}
