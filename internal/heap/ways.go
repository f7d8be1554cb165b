package heap

import (
	"cmp"
	"slices"
)

// Objects are held in the same way if their shortest paths begin at like roots, pass through the same
// fields of the program's own classes, and end in objects of one class. The insides of the platform's
// collections don't count, nor does how often a path goes round the same field.

// route numbers a root's family with the fields that follow it. Zero is none.
type route uint32

// turn extends a route by a field or, as the first, begins one.
type turn struct {
	from  route
	class ClassID
	slot  Slot
	// name is set for a root, and for a slot whose meaning differs between the objects of a class.
	name string
}

// way is how objects are held.
type way struct {
	route  route
	holder ClassID
}

type wayGroup struct {
	route route
	held  Amount
	// example lies in the middle of the group, so that it shows how most are held.
	example node
	roots   int
}

// mostRoutes bounds the memory for a heap in which every path is different.
const mostRoutes = 1 << 18

// grouper sorts the objects of the wanted classes by way.
type grouper struct {
	*pathTree
	wanted []bool
	// leads marks the wanted nodes and those on their paths.
	leads []bool
	// coarse keeps only the last field of each route.
	coarse bool

	turns  []turn // by route
	routes map[turn]route
	ways   map[way]uint32
	groups []wayGroup
	// label holds the index in groups of a wanted node, and the route of any other.
	label []uint32
}

// groupByWay returns the groups, the largest first. An object that another of its class holds, as in
// a list, joins that one's group.
func (t *pathTree) groupByWay(wanted []bool) []wayGroup {
	r := &grouper{pathTree: t, wanted: wanted, leads: make([]bool, len(t.parent)), label: make([]uint32, len(t.parent))}
	for _, n := range slices.Backward(t.order) {
		if r.leads[n] = r.leads[n] || r.isWanted(n); r.leads[n] {
			r.leads[t.parent[n]-1] = true
		}
	}
	// In a tree of many kinds of node, nearly every path is different.
	const few = 20
	if r.run(); len(r.groups) > few && bytesOf(r.groups[:few])*2 < bytesOf(r.groups) {
		r.coarse = true
		r.run()
	}
	return r.groups
}

func bytesOf(groups []wayGroup) (bytes int64) {
	for _, group := range groups {
		bytes += group.held.Bytes
	}
	return bytes
}

func (r *grouper) isWanted(n node) bool { return r.wanted[r.graph.classOf[n]] }

func (r *grouper) run() {
	r.turns, r.routes, r.ways, r.groups = []turn{{}}, map[turn]route{}, map[way]uint32{}, nil
	for _, n := range r.order {
		if r.isWanted(n) {
			r.join(n)
		} else if r.leads[n] {
			r.label[n] = uint32(r.routeTo(n))
		}
	}
	r.chooseExamples()
	r.countRoots()
	slices.SortStableFunc(r.groups, func(a, b wayGroup) int { return cmp.Compare(b.held.Bytes, a.held.Bytes) })
}

// join adds a wanted node, whose parent has its label, to its group.
func (r *grouper) join(n node) {
	from := r.parent[n] - 1
	index := r.label[from]
	if from == n || !r.isWanted(from) {
		key := way{r.routeTo(n), r.graph.classOf[from]}
		if _, known := r.ways[key]; !known {
			r.ways[key], r.groups = uint32(len(r.groups)), append(r.groups, wayGroup{route: key.route})
		}
		index = r.ways[key]
	}
	r.label[n] = index
	r.groups[index].held.Count++
	r.groups[index].held.Bytes += int64(r.graph.size(n))
}

func (r *grouper) routeTo(n node) route {
	g, from := r.graph, r.parent[n]-1
	if from == n {
		return r.extend(turn{class: g.classOf[n], name: r.roots[n].family})
	}
	next := turn{from: route(r.label[from]), class: g.classOf[from]}
	if r.isWanted(from) {
		next.from = r.groups[r.label[from]].route
	}
	switch class := g.class(from); {
	case class.Kind == Scope && !class.Loader:
		next.name = g.heap.SlotName(g.addr(from), next.class, g.slotTo(from, n))
	case class.Library || class.Kind != Ordinary || next.class == g.classOf[n]:
		return next.from
	default:
		next.slot = g.slotTo(from, n)
	}
	return r.extend(next)
}

func (r *grouper) extend(next turn) route {
	if root := r.turns[next.from].from; r.coarse && root != 0 {
		next.from = root
	}
	if known, ok := r.routes[next]; ok {
		return known
	}
	if len(r.routes) >= mostRoutes && next.from != 0 {
		return next.from
	}
	found := next.from
	for ; found != 0; found = r.turns[found].from { // has it been through this field before?
		if earlier := r.turns[found]; earlier.class == next.class && earlier.slot == next.slot && earlier.name == next.name {
			break
		}
	}
	if found == 0 {
		found, r.turns = route(len(r.turns)), append(r.turns, next)
	}
	r.routes[next] = found
	return found
}

func (r *grouper) chooseExamples() {
	passed := make([]int64, len(r.groups))
	for _, n := range r.order {
		if r.isWanted(n) {
			index := r.label[n]
			if passed[index]*2 < r.groups[index].held.Bytes {
				r.groups[index].example = n
			}
			passed[index] += int64(r.graph.size(n))
		}
	}
	for i := range r.groups { // the head of a list stands for it
		for n := &r.groups[i].example; r.parent[*n]-1 != *n && r.isWanted(r.parent[*n]-1); {
			*n = r.parent[*n] - 1
		}
	}
}

func (r *grouper) countRoots() {
	rootOf, counted := make([]node, len(r.parent)), map[uint64]bool{}
	var last uint64
	for _, n := range r.order {
		if rootOf[n] = rootOf[r.parent[n]-1]; r.parent[n]-1 == n {
			rootOf[n] = n
		}
		// Neighbours mostly share their group and root, which spares the map.
		if key := pair(r.label[n]+1, uint32(rootOf[n])); r.isWanted(n) && key != last {
			if last = key; !counted[key] {
				counted[key] = true
				r.groups[r.label[n]].roots++
			}
		}
	}
}
