package heapgraph

import (
	"iter"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// The children of an object are found along its edges, which also tell their labels. In a collection the search goes
// on through its parts: the arrays, nodes and wrapped collections that its lang.Structure names. Whatever dominates
// the target of such an edge lies on the way there, so it is the object, one of its parts, or above the object.
// The children that no such edge leads to are shared by others.

// child is an object that another retains, directly or through its parts.
type child struct {
	// retained includes the key's.
	retained mem.Offset
	// key is set for the value of an entry that retains both.
	object, key vertex
	// holder has the reference in slot. It is noHolder for a shared child, and for the one whose root slot numbers.
	holder node
	slot   heap.Slot
	// index is the place of the holder in a chain of nodes.
	index uint32
	// role is that of the field or array that has the reference, in the listing's collection of this number.
	role       lang.Role
	collection uint8
}

const (
	noHolder = dangling
	// noRoot is the slot of a shared child.
	noRoot heap.Slot = 1<<32 - 1
	// maxWrappers bounds collections that wrap each other.
	maxWrappers = 64
)

// collection is an object that has a structure.
type collection struct {
	node node
	*lang.Structure
	// ofKeys says that it is wrapped as a set.
	ofKeys bool
}

// lister finds the children of one object after another.
type lister struct {
	graph *Graph
	// values is only needed for the indexes of chains. It may be nil.
	values *lang.Expander
	slots  []*classSlots
	// siblings is built once the search for shared children has scanned too many vertices.
	siblings *siblings
	scanned  int

	// The rest is about the present object. Taken has its parts and the children so far.
	parent vertex
	sums
	taken, parts marks[vertex]
	sorting      bitset[node]
	// postponed has the other fields of its parts, which may lead to parts that are still to be found.
	postponed []edge
}

type edge struct {
	from, target node
	slot         heap.Slot
}

// classSlots is what a lister knows of a class.
type classSlots struct {
	heap.Slots
	isArray   bool
	structure *lang.Structure
	// roles has those of its Fields, in a collection of the structure rolesIn.
	roles    []lang.FieldRole
	rolesIn  *lang.Structure
	hasValue bool
}

func newLister(g *Graph, tree *dominatorTree, values *lang.Expander) *lister {
	return &lister{
		graph: g, values: values, sums: sums{tree: tree, byClass: make(tally, len(g.classes))},
		slots: make([]*classSlots, len(g.classes)), sorting: newBitset[node](g.space, g.count),
		taken: newMarks[vertex](g.space, g.count+1), parts: newMarks[vertex](g.space, g.count+1),
	}
}

func (l *lister) free() {
	for _, set := range [][]uint64{l.sorting, l.taken.bitset, l.parts.bitset} {
		spill.Free(l.graph.space, set)
	}
	l.siblings.free(l.graph.space)
}

func (l *lister) slotsOf(class heap.ClassID) *classSlots {
	if l.slots[class] == nil {
		slots := &classSlots{Slots: l.graph.heap.Slots(class), isArray: l.graph.classes[class].Kind == heap.Array}
		if !slots.isArray {
			slots.structure = slots.Structures.Of(slots.Fields)
		}
		l.slots[class] = slots
	}
	return l.slots[class]
}

// locate returns the element that has a slot, which is zero but in an array, and the index of its field or a negative one.
func (s *classSlots) locate(slot heap.Slot) (element, field int) {
	switch at, fields := int(slot)-int(s.First), len(s.Fields); {
	case at < 0 || fields == 0 || !s.isArray && at >= fields:
		return 0, -1
	case !s.isArray:
		return 0, at
	case fields == 1:
		return at, 0
	default:
		return at / fields, at % fields
	}
}

func (s *classSlots) rolesFor(structure *lang.Structure) []lang.FieldRole {
	if s.rolesIn != structure {
		s.roles, s.rolesIn, s.hasValue = make([]lang.FieldRole, len(s.Fields)), structure, false
		for i, field := range s.Fields {
			s.roles[i] = s.Structures.RoleOf(field, structure)
			s.hasValue = s.hasValue || s.roles[i].Role == lang.ValueRole
		}
	}
	return s.roles
}

// list returns the children of a vertex, of which it keeps the largest.
func (l *lister) list(parent vertex, keep int) *listing {
	return l.listInto(parent, &listing{keep: keep})
}

func (l *lister) listInto(parent vertex, into *listing) *listing {
	l.parent, l.into, l.postponed = parent, into, l.postponed[:0]
	l.parts.add(parent)
	left := l.tree.retained(parent)
	if parent == 0 {
		l.addRoots()
	} else if n := l.tree.nodeOf.at(parent); l.slotsOf(l.graph.classOf(n)).structure != nil {
		l.addCollection(n, false)
		for _, other := range l.postponed {
			l.addField(other)
		}
		left -= l.graph.size(n)
	} else {
		for e := range l.retainedEdges(n) {
			l.addField(e)
		}
		left -= l.graph.size(n)
	}
	l.addShared(left - mem.Offset(l.into.all.Bytes+l.into.hidden.Bytes))
	l.taken.clear()
	l.parts.clear()
	return l.finish().trim()
}

// retainedEdges gives those of a part's edges whose targets the present object retains.
func (l *lister) retainedEdges(n node) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		var edges [targetsAtOnce]edge
		count, vertexOf, dominator := 0, l.tree.vertexOf, l.tree.dominator
		flush := func() bool {
			kept := 0
			for _, e := range edges[:count] { // with no branch, so that the cache misses of a large array overlap
				edges[kept] = e
				kept += int((int64(l.parent) - 1 - int64(dominator[vertexOf[e.target]])) >> 63 & 1)
			}
			count = 0
			return !slices.ContainsFunc(edges[:kept], func(e edge) bool { return !yield(e) })
		}
		for slot, target := range l.graph.slots(n) {
			if target == dangling {
				continue
			}
			edges[count] = edge{n, target, slot}
			if count++; count == len(edges) && !flush() {
				return
			}
		}
		flush()
	}
}

// take returns the vertex of a target that the present object retains, unless it has been taken. Otherwise it returns zero.
func (l *lister) take(target node) vertex {
	v := l.tree.vertexOf[target]
	if l.tree.dominator[v] < l.parent || l.taken.has(v) {
		return 0
	}
	l.taken.add(v)
	return v
}

// takePart is take for a target that is hidden.
func (l *lister) takePart(target node) (_ *classSlots, taken bool) {
	v := l.take(target)
	if v == 0 {
		return nil, false
	}
	l.parts.add(v)
	class, size := l.tree.shapeOf(v)
	l.into.hidden.Add(heap.Amount{Count: 1, Bytes: int64(size)})
	return l.slotsOf(class), true
}

func (l *lister) addField(e edge) {
	if v := l.take(e.target); v != 0 {
		l.add(&child{object: v, holder: e.from, slot: e.slot})
	}
}

// addRoots leaves out a root whose target more lasting ones keep alive.
func (l *lister) addRoots() {
	var number heap.Slot
	for tier, roots := range l.graph.roots {
		for _, root := range roots {
			if v := l.tree.vertexOf[root.target]; v >= l.tree.firstOfTier[tier] && l.take(root.target) != 0 {
				l.add(&child{object: v, holder: noHolder, slot: number})
			}
			number++
		}
	}
}

func (l *lister) indexSiblings() *siblings {
	if l.siblings == nil {
		l.siblings = l.tree.siblings()
	}
	return l.siblings
}

// addShared adds the children that are not taken, which retain so many bytes.
func (l *lister) addShared(bytes mem.Offset) {
	const mostScans = 4
	add := func(v vertex) {
		if !l.taken.has(v) {
			l.add(&child{object: v, holder: noHolder, slot: noRoot})
			bytes -= l.tree.retained(v)
		}
	}
	if bytes == 0 {
		return
	}
	if l.siblings != nil || l.scanned > mostScans*len(l.tree.dominator) {
		siblings := l.indexSiblings()
		for part := range l.parts.members() {
			for v := siblings.first[part]; v != 0; v = siblings.next[v] {
				add(v)
			}
		}
		return
	}
	v, dominator, parts := l.parent+1, l.tree.dominator, l.parts.bitset
	for ; bytes > 0 && int(v) < len(dominator); v++ {
		if parts.has(dominator[v]) {
			add(v)
		}
	}
	l.scanned += int(v - l.parent)
}
