package heapgraph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"sync"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// node numbers the objects in the order of their addresses.
type node uint32

// Sentinel edge targets, which are not objects.
const (
	// padding only carries the count of slots forward.
	padding node = math.MaxUint32 - iota
	// dangling stands for an address at which the walk found no object.
	dangling
	// maxNodes also bounds the edges.
	maxNodes
)

const (
	maxSkip = math.MaxUint8
	// largeSize stands for a size that is kept in a map.
	largeSize = math.MaxUint16
)

// Graph is a copy of a heap's shape, in about 11 bytes an object and 5 a reference. Once built, it
// needs the target no more.
type Graph struct {
	*Census
	heap    heap.Heap
	space   *spill.Space
	classes []heap.Class
	index   *heap.AddrIndex

	classOf    []heap.ClassID
	units      []uint16
	largeSizes map[node]mem.Offset
	// The edges of node n are those from firstEdge[n] up to endEdge[n].
	firstEdge, endEdge []uint32
	targets            []node
	// skips holds, for each edge, its slot less that of the node's edge before it.
	skips []uint8

	// roots holds the lasting roots, and then the local ones.
	roots [2][]rootEdge
	// weak has the references that are not strong, in no order. They are not among the edges.
	weak      []weakEdge
	weakRoots []rootEdge
	// danglingRoots counts the roots that lead to no object.
	danglingRoots int
}

type rootEdge struct {
	target   node
	name     heap.Spelling
	family   string
	strength heap.Strength
}

type weakEdge struct {
	from, target node
	strength     heap.Strength
}

// extent counts the nodes and edges of a part, or of all parts before it.
type extent struct{ nodes, edges int }

var errChanged = errors.New("the heap changed while it was read")

// Build walks a heap twice: to number its objects, and to link them. The graph is valid until space is closed.
func Build(ctx context.Context, h heap.Heap, space *spill.Space, progress model.Progress) (*Graph, error) {
	g := &Graph{heap: h, space: space, largeSizes: map[node]mem.Offset{}}
	starts := heap.NewAddrSet(h.Ranges())
	extents := make([]extent, len(h.Parts())+1)
	counters, lost, err := heap.Walk(ctx, h, heap.Pass{Step: "Finding objects", Progress: progress, WithRefs: true}, func() *counter {
		return &counter{starts: starts, extents: extents[1:]}
	})
	if err != nil {
		return nil, err
	}
	var total tally
	for _, own := range counters {
		total.merge(own.tally)
	}
	for i := range extents[1:] {
		extents[i+1].nodes += extents[i].nodes
		extents[i+1].edges += extents[i].edges
	}
	g.index = starts.Index()
	if err := g.link(ctx, extents, progress); err != nil {
		return nil, err
	}
	g.addRoots(h.Roots())
	g.Census, g.classes = newCensus(h, total, lost), h.Classes()
	return g, nil
}

func (g *Graph) link(ctx context.Context, extents []extent, progress model.Progress) error {
	all := extents[len(extents)-1]
	if uint64(max(all.nodes, all.edges)) >= uint64(maxNodes) {
		return fmt.Errorf("the heap has %d objects and %d references; the limit is %d of each", all.nodes, all.edges, maxNodes)
	}
	g.classOf, g.units, g.firstEdge = make([]heap.ClassID, all.nodes), make([]uint16, all.nodes), make([]uint32, all.nodes+1)
	g.targets, g.skips = make([]node, all.edges), make([]uint8, all.edges)
	g.endEdge = make([]uint32, all.nodes)
	var mutex sync.Mutex
	linkers, _, err := heap.Walk(ctx, g.heap, heap.Pass{Step: "Linking objects", Progress: progress, WithRefs: true}, func() *linker {
		return &linker{graph: g, extents: extents, mutex: &mutex}
	})
	for _, own := range linkers {
		if err == nil && (own.changed || own.at != own.end) {
			return errChanged
		}
		g.weak = append(g.weak, own.weak...)
	}
	return err
}

func (g *Graph) addRoots(roots []heap.Root) {
	for _, root := range roots {
		target, found := g.nodeAt(root.Object)
		if root.Guess {
			target, found = g.nodeAround(root.Object)
		}
		switch edge := (rootEdge{target, heap.Spelling{Name: root.Name, Display: cmp.Or(root.Display, root.Name)}, cmp.Or(root.Family, root.Name), root.Strength}); {
		case root.Strength != heap.Strong:
			if found {
				g.weakRoots = append(g.weakRoots, edge)
			}
		case found && (root.Local || root.Guess):
			g.roots[1] = append(g.roots[1], edge)
		case found:
			g.roots[0] = append(g.roots[0], edge)
		case !root.Guess && root.Object != 0:
			g.danglingRoots++
		}
	}
}

// eachRun splits a batch's references by object. The first run has no owner: it continues the previous batch's last object.
func eachRun(objects []heap.Object, refs []heap.Reference, visit func(owner *heap.Object, refs []heap.Reference)) {
	var owner *heap.Object
	from := 0
	for i := range objects {
		to := int(objects[i].FirstRef)
		visit(owner, refs[from:to])
		owner, from = &objects[i], to
	}
	visit(owner, refs[from:])
}

// counter finds where objects start, and how many nodes and edges each part needs.
type counter struct {
	tally   tally
	starts  *heap.AddrSet
	extents []extent
	part    *extent
	slot    heap.Slot
}

func (s *counter) Begin(part int) { s.part = &s.extents[part] }

func (s *counter) Consume(objects []heap.Object, refs []heap.Reference) {
	s.tally.Consume(objects, nil)
	s.starts.AddAll(objects)
	edges, slot := len(refs), s.slot
	eachRun(objects, refs, func(owner *heap.Object, refs []heap.Reference) {
		if owner != nil {
			slot = 0
		}
		for _, ref := range refs {
			if ref.Slot-slot > maxSkip {
				edges += int((ref.Slot - slot - 1) / maxSkip)
			}
			slot = ref.Slot
		}
	})
	s.part.nodes, s.part.edges, s.slot = s.part.nodes+len(objects), s.part.edges+edges, slot
}

// linker fills in the nodes and edges.
type linker struct {
	graph   *Graph
	extents []extent
	mutex   *sync.Mutex // for largeSizes
	at, end extent
	node    node
	slot    heap.Slot
	changed bool
	weak    []weakEdge
}

func (l *linker) Begin(part int) {
	l.changed = l.changed || l.at != l.end
	l.at, l.end = l.extents[part], l.extents[part+1]
}

func (l *linker) Consume(objects []heap.Object, refs []heap.Reference) {
	if l.changed = l.changed || l.at.nodes+len(objects) > l.end.nodes; l.changed {
		return
	}
	eachRun(objects, refs, func(owner *heap.Object, refs []heap.Reference) {
		if owner != nil {
			l.addNode(owner)
		}
		for _, ref := range refs {
			for ; ref.Slot-l.slot > maxSkip; l.slot += maxSkip {
				l.addEdge(padding, maxSkip)
			}
			target, found := l.graph.nodeAt(ref.Target)
			if ref.Strength != heap.Strong {
				if found {
					l.weak = append(l.weak, weakEdge{l.node, target, ref.Strength})
				}
				target = padding
			} else if !found {
				target = dangling
			}
			l.addEdge(target, uint8(ref.Slot-l.slot))
			l.slot = ref.Slot
		}
		if owner != nil || len(refs) > 0 {
			l.graph.endEdge[l.node] = uint32(l.at.edges)
		}
	})
}

func (l *linker) addNode(o *heap.Object) {
	g := l.graph
	n, _ := g.nodeAt(o.Addr)
	units := min(o.Size/heap.Unit, largeSize)
	g.classOf[n], g.units[n], g.firstEdge[n] = o.Class, uint16(units), uint32(l.at.edges)
	if units == largeSize {
		l.mutex.Lock()
		g.largeSizes[n] = o.Size
		l.mutex.Unlock()
	}
	l.at.nodes, l.node, l.slot = l.at.nodes+1, n, 0
}

func (l *linker) addEdge(target node, skip uint8) {
	if edge := l.at.edges; edge < l.end.edges {
		l.graph.targets[edge], l.graph.skips[edge] = target, skip
	}
	l.at.edges++
}

// overNodes calls work for consecutive runs of all nodes, on all cores, and returns the results in order.
func overNodes[Result any](g *Graph, work func(from, to node) Result) []Result {
	runs := make([]Result, heap.Workers())
	bound := func(run int) node { return node(uint64(len(g.classOf)) * uint64(run) / uint64(len(runs))) }
	guard.Parallel(len(runs), func(i int) { runs[i] = work(bound(i), bound(i+1)) })
	return runs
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
		below = uint32(sort.Search(len(g.classOf), func(n int) bool { return g.addr(node(n)) > addr }))
	}
	n := node(below - 1)
	return n, below > 0 && mem.Span(g.addr(n), g.size(n)).Contains(addr)
}

func (g *Graph) addr(n node) mem.Addr { return g.index.Addr(uint32(n)) }

func (g *Graph) class(n node) *heap.Class { return &g.classes[g.classOf[n]] }

func (g *Graph) size(n node) mem.Offset {
	if units := g.units[n]; units != largeSize {
		return mem.Offset(units) * heap.Unit
	}
	return g.largeSizes[n]
}

func (g *Graph) amount(n node) heap.Amount { return heap.Amount{Count: 1, Bytes: int64(g.size(n))} }

func (g *Graph) edges(n node) []node { return g.targets[g.firstEdge[n]:g.endEdge[n]] }

// slotTo returns the first slot of from that refers to target.
func (g *Graph) slotTo(from, target node) heap.Slot {
	var slot heap.Slot
	for i, to := range g.edges(from) {
		if slot += heap.Slot(g.skips[int(g.firstEdge[from])+i]); to == target {
			break
		}
	}
	return slot
}

// danglingGaps reports the references of reachable objects that lead to no object.
func danglingGaps(count int) []model.Gap {
	if count == 0 {
		return nil
	}
	return []model.Gap{{What: fmt.Sprintf("what %d references keep alive", count), Why: errors.New("the walk found no object where they point")}}
}
