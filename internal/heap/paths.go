package heap

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Of a longer path, only the ends are shown.
const mostSteps = 60

// pathTree holds a shortest path from the roots to each node that a breadth-first search has reached.
type pathTree struct {
	graph *Graph
	// parent holds each node's predecessor plus one, or its own number plus one if a root refers to it.
	parent []node
	// order lists the reached nodes, the nearest first.
	order    []node
	roots    map[node]*rootEdge
	dangling int
}

// shortestPaths searches until it has reached the wanted nodes, or all if there are none.
func (g *Graph) shortestPaths(ctx context.Context, wanted ...node) (*pathTree, error) {
	count := len(g.classOf)
	t := &pathTree{graph: g, parent: make([]node, count), order: make([]node, 0, count), roots: map[node]*rootEdge{}, dangling: g.danglingRoots}
	for _, roots := range g.roots {
		next := len(t.order)
		for i, root := range roots {
			if t.parent[root.target] == 0 {
				t.parent[root.target], t.roots[root.target] = root.target+1, &roots[i]
				t.order = append(t.order, root.target)
			}
		}
		for ; next < len(t.order); next++ {
			const checkEvery = 4096
			if next%checkEvery == 0 && (ctx.Err() != nil || t.hasAll(wanted)) {
				return t, context.Cause(ctx)
			}
			t.expand(t.order[next])
		}
	}
	return t, nil
}

func (t *pathTree) expand(from node) {
	for _, target := range t.graph.edges(from) {
		if target == dangling {
			t.dangling++
		} else if target != padding && t.parent[target] == 0 {
			t.parent[target], t.order = from+1, append(t.order, target)
		}
	}
}

func (t *pathTree) hasAll(wanted []node) bool {
	return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(n node) bool { return t.parent[n] == 0 })
}

// step is a reference, or a run of the same field in objects of one class.
type step struct {
	from    node
	slot    Slot
	repeats int
}

// path names the references that lead to a reached node.
func (t *pathTree) path(n node) []string {
	g := t.graph
	var steps []step // backwards
	omitted := 0
	for ; t.parent[n]-1 != n; n = t.parent[n] - 1 {
		from := t.parent[n] - 1
		slot := g.slotTo(from, n)
		if last := len(steps) - 1; last >= 0 && steps[last].slot == slot && g.classOf[steps[last].from] == g.classOf[from] && g.class(from).Kind != Scope {
			steps[last].repeats++
			continue
		}
		if len(steps) == mostSteps {
			omitted += steps[mostSteps/2].repeats
			steps = slices.Delete(steps, mostSteps/2, mostSteps/2+1)
		}
		steps = append(steps, step{from, slot, 1})
	}
	names := []string{t.roots[n].name}
	for i, s := range slices.Backward(steps) {
		name := g.heap.SlotName(g.addr(s.from), g.classOf[s.from], s.slot)
		if s.repeats > 1 {
			name += fmt.Sprintf(" (%d times)", s.repeats)
		}
		if names = append(names, name); i == mostSteps/2 && omitted > 0 {
			names = append(names, fmt.Sprintf("(%d more references)", omitted))
		}
	}
	return names
}

// Paths says why some objects are alive.
type Paths struct {
	// Reached has an example of each way in which they are held, the way with the most bytes first.
	Reached []Holding
	// Others are held in ways that are not listed.
	Others      Amount
	Unreachable Amount
	Gaps        []model.Gap
}

// PathTo finds the shortest path to the object that holds an address.
func (g *Graph) PathTo(ctx context.Context, addr mem.Addr) (*Paths, error) {
	n, found := g.nodeAround(addr)
	if !found {
		return nil, fmt.Errorf("the walk of the heap found no object at %v", addr)
	}
	tree, err := g.shortestPaths(ctx, n)
	if err != nil {
		return nil, err
	}
	one := Amount{Count: 1, Bytes: int64(g.size(n))}
	if tree.parent[n] == 0 {
		return &Paths{Reached: []Holding{}, Unreachable: one, Gaps: danglingGaps(tree.dangling)}, nil
	}
	return &Paths{Reached: []Holding{tree.holding(n, one)}}, nil
}

func (t *pathTree) holding(example node, held Amount) Holding {
	g := t.graph
	return Holding{Class: g.class(example).Name, Address: g.addr(example), Amount: held, Path: t.path(example)}
}

// PathsTo groups the objects of a class by the way in which they are held, and finds paths for the
// largest groups. The name may lack its package.
func (g *Graph) PathsTo(ctx context.Context, className string, groups int) (*Paths, error) {
	wanted, err := g.classesNamed(className)
	if err != nil {
		return nil, err
	}
	tree, err := g.shortestPaths(ctx)
	if err != nil {
		return nil, err
	}
	paths := &Paths{Reached: []Holding{}, Gaps: danglingGaps(tree.dangling)}
	for n, class := range g.classOf {
		if wanted[class] && tree.parent[n] == 0 {
			paths.Unreachable.Count++
			paths.Unreachable.Bytes += int64(g.size(node(n)))
		}
	}
	for i, group := range tree.groupByWay(wanted) {
		if i >= groups {
			paths.Others.Count += group.held.Count
			paths.Others.Bytes += group.held.Bytes
		} else {
			held := tree.holding(group.example, group.held)
			if group.roots > 1 {
				held.Roots = group.roots
			}
			paths.Reached = append(paths.Reached, held)
		}
	}
	return paths, nil
}
