package heapgraph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sort"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// node numbers the objects in the order of their addresses.
type node uint32

// maxNodes leaves room for the sentinels.
const maxNodes = 4_000_000_000

// Graph is a copy of a heap's shape, in about 6 bytes an object and 3 a reference. Once built, it
// needs the target no more.
type Graph struct {
	*Census
	records
	heap    heap.Heap
	space   *spill.Space
	classes []heap.Class
	amounts tally
	// namesakes is indexed like classes, once it is needed.
	namesakes []heap.ClassID
	index     *heap.AddrIndex
	count     int

	// roots is indexed by rootTier.
	roots [tiers][]rootEdge
	// weak has the references that are not strong, as each linker found them. They are not among the edges.
	weak      []weakEdges
	weakRoots []rootEdge
	// danglingRoots counts the roots that lead to no object.
	danglingRoots int
}

// rootTier orders the roots. One counts only for the objects that none of an earlier tier reaches.
type rootTier int

const (
	lastingRoots rootTier = iota
	localRoots
	// localArrays come last, since a call that grows a list or a buffer holds its array only for the owner.
	localArrays
	tiers
)

type rootEdge struct {
	target   node
	name     heap.Spelling
	family   string
	strength heap.Strength
	thread   model.RootThread
	isHandle bool
}

// Build walks a heap twice: to number its objects, and to link them. The graph is valid until space is closed.
func Build(ctx context.Context, h heap.Heap, space *spill.Space, progress model.Progress) (*Graph, error) {
	return build(ctx, h, space, reach, progress)
}

func build(ctx context.Context, h heap.Heap, space *spill.Space, reach position, progress model.Progress) (*Graph, error) {
	starts, isTight := heap.NewAddrSetIn(space, h.Ranges()), !space.Fits(worstNeed(h))
	counters, lost, err := heap.Walk(ctx, h, heap.Pass{Step: "Finding objects", Progress: progress, WithRefs: isTight}, func() *counter {
		return &counter{starts: starts}
	})
	if err != nil {
		return nil, err
	}
	var total counter
	for _, own := range counters {
		total.merge(own)
	}
	var objects int64
	amounts := make(tally, len(total.classes))
	for class, sizes := range total.classes {
		amounts[class], objects = sizes.Amount, objects+sizes.Count
	}
	if objects > maxNodes {
		return nil, fmt.Errorf("the heap has %d objects; the limit is %d", objects, int64(maxNodes))
	}
	g := &Graph{heap: h, space: space, amounts: amounts, index: starts.Index()}
	g.count = g.index.Len()
	if isTight {
		if err := space.Expect(g.index.Bytes() + need(objects, total.refs)); err != nil {
			return nil, err
		}
	}
	if err := g.link(ctx, newShapeTable(total.classes), objects, reach, progress); err != nil {
		return nil, err
	}
	g.Census, g.classes = newCensus(h, amounts, lost), h.Classes()
	g.addRoots(h.Roots())
	return g, nil
}

// addRoots needs the objects' shapes.
func (g *Graph) addRoots(roots []heap.Root) {
	for _, root := range roots {
		target, found := g.nodeAt(root.Object)
		if root.Guess {
			target, found = g.nodeAround(root.Object)
		}
		edge := rootEdge{
			target: target, name: heap.Spelling{Name: root.Name, Display: cmp.Or(root.Display, root.Name)}, family: cmp.Or(root.Family, root.Name),
			strength: root.Strength, thread: root.Thread, isHandle: root.Handle,
		}
		switch {
		case root.Strength != heap.Strong:
			if found {
				g.weakRoots = append(g.weakRoots, edge)
			}
		case found:
			tier := g.tierOf(target, root)
			g.roots[tier] = append(g.roots[tier], edge)
		case !root.Guess && !root.Optional && root.Object != 0:
			g.danglingRoots++
		}
	}
}

func isLasting(root heap.Root) bool {
	return !root.Local && !root.Guess && root.Strength == heap.Strong
}

func (g *Graph) tierOf(target node, root heap.Root) rootTier {
	switch {
	case isLasting(root):
		return lastingRoots
	case g.class(target).Kind == heap.Array:
		return localArrays
	default:
		return localRoots
	}
}

func (g *Graph) nodeAt(addr mem.Addr) (node, bool) {
	number, found := g.index.Rank(addr)
	return node(number), found
}

// nodeAround returns the object that holds an address.
func (g *Graph) nodeAround(addr mem.Addr) (node, bool) {
	below, found := g.index.Rank(addr.AlignDown(heap.Unit))
	if found {
		return node(below), true
	}
	if below == 0 { // outside the parts, which a large object can reach past
		below = uint32(sort.Search(g.count, func(n int) bool { return g.addr(node(n)) > addr }))
	}
	n := node(below - 1)
	return n, below > 0 && mem.Span(g.addr(n), g.size(n)).Contains(addr)
}

func (g *Graph) addr(n node) mem.Addr { return g.index.Addr(uint32(n)) }

func (g *Graph) classOf(n node) heap.ClassID {
	class, _ := g.shapeOf(n)
	return class
}

func (g *Graph) class(n node) *heap.Class { return &g.classes[g.classOf(n)] }

func (g *Graph) size(n node) mem.Offset {
	_, size := g.shapeOf(n)
	return size
}

func (g *Graph) amount(n node) heap.Amount { return heap.Amount{Count: 1, Bytes: int64(g.size(n))} }

// edges gives the objects that a node refers to strongly, but for some that a lasting root refers to.
func (g *Graph) edges(n node) iter.Seq[node] {
	return func(yield func(node) bool) {
		for _, target := range g.slots(n) {
			if target != dangling && !yield(target) {
				return
			}
		}
	}
}

// slotTo returns the first slot of from that refers to target.
func (g *Graph) slotTo(from, target node) heap.Slot {
	for slot, to := range g.slots(from) {
		if to == target {
			return slot
		}
	}
	return 0
}

// danglingGaps reports the references of reachable objects that lead to no object.
func danglingGaps(count int) []model.Gap {
	if count == 0 {
		return nil
	}
	return []model.Gap{{What: fmt.Sprintf("what %d references keep alive", count), Why: errors.New("the walk found no object where they point")}}
}
