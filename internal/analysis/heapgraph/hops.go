package heapgraph

import (
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// Hop is a reference on a path, with the object that it leads to.
type Hop struct {
	// Label names the root, or the field or element of the object before.
	Label  string
	Object Object
	// Repeats is above one for a run of the same field in objects of one class. Object is then the last.
	Repeats int
	// Omitted counts the references that are left out before this one.
	Omitted int
}

const (
	// Of a long path only the first nearHops references are followed, and the last farHops.
	nearHops = maxSteps / 2
	farHops  = 1 << 12
)

// pathIndex has a shortest path to each reachable node.
type pathIndex struct {
	*pathTree
	// far pairs, for a node that is more than nearHops from its root, that distance with the node that is nearHops from it.
	// Few heaps have many of those, and the pages that stay zero cost nothing.
	far []uint64
}

func (t *Tree) pathIndex(ctx context.Context) (*pathIndex, error) {
	if t.paths != nil {
		return t.paths, nil
	}
	t.progress.Update("Finding paths", 0, 0)
	paths, err := t.graph.shortestPaths(ctx)
	if err != nil {
		paths.free()
		return nil, err
	}
	index, distances := &pathIndex{paths, spill.Make[uint64](t.space, t.graph.count)}, spill.Make[uint8](t.space, t.graph.count)
	for _, n := range paths.order {
		switch from := paths.parent[n] - 1; {
		case from == n:
		case distances[from] < nearHops:
			distances[n] = distances[from] + 1
		case distances[from] == nearHops:
			distances[n], index.far[n] = nearHops+1, pair(node(nearHops+1), from)
		default:
			distances[n], index.far[n] = nearHops+1, index.far[from]+pair(node(1), node(0))
		}
	}
	spill.Free(t.space, distances)
	spill.Free(t.space, paths.order)
	paths.order, t.paths = nil, index
	return index, nil
}

// Path returns a shortest chain of strong references from a root to an object, or nothing if there is none.
func (t *Tree) Path(ctx context.Context, to Object) ([]Hop, error) {
	paths, err := t.pathIndex(ctx)
	if err != nil || paths.parent[to.node] == 0 {
		return nil, err
	}
	var hops []Hop // backwards
	var lastClass heap.ClassID
	var lastSlot heap.Slot
	n, inRun := to.node, false
	for followed := 0; paths.parent[n]-1 != n; followed++ {
		if distance, near := halves[node](paths.far[n]); distance != 0 && (followed >= farHops || len(hops) >= nearHops) {
			hops[len(hops)-1].Omitted, n, inRun = int(distance)-nearHops, near, false
			continue
		}
		from := paths.parent[n] - 1
		class, slot := t.graph.classOf(from), t.slotTo(from, n)
		if inRun && class == lastClass && slot == lastSlot {
			hops[len(hops)-1].Repeats++
		} else {
			hops = append(hops, Hop{Label: t.lister.fieldLabel(from, slot), Object: t.object(n), Repeats: 1})
		}
		n, lastClass, lastSlot, inRun = from, class, slot, t.graph.classes[class].Kind != heap.Scope
	}
	hops = append(hops, Hop{Label: paths.roots[n].name.Display, Object: t.object(n), Repeats: 1})
	slices.Reverse(hops)
	return hops, nil
}
