package heapgraph

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// Paths have the same route if they begin at roots of one family, and pass through the same fields of the program's
// own classes. The insides of the platform's collections don't count, nor does how often a path goes round a field.
// Fields and classes are known by their names, since a leaked loader has its own copy of each class.

// route numbers a root's family with the fields that follow it. Zero is none.
type route uint32

// nameID numbers the names of fields and of families of roots. Zero is none.
type nameID uint32

// hop extends a route by a field or, as the first, begins one.
type hop struct {
	from route
	name nameID
	// class is that of the object to which a root refers.
	class heap.ClassID
}

// maxRoutes bounds the memory for a heap in which every path is different.
const maxRoutes = 1 << 18

// router gives paths their routes.
type router struct {
	*pathTree
	// coarse keeps only the last field of each route.
	coarse bool

	lastHops []hop // by route
	routes   map[hop]route
	names    map[string]nameID
	// fields has the names of slots, by the pair of a class and a slot.
	fields map[uint64]nameID
}

func (r *router) reset() {
	r.lastHops, r.routes, r.names, r.fields = []hop{{}}, map[hop]route{}, map[string]nameID{}, map[uint64]nameID{}
}

func (r *router) nameID(name string) nameID {
	return memo.Get(r.names, name, func() nameID { return nameID(len(r.names) + 1) })
}

// begin returns the route of a node that a root refers to.
func (r *router) begin(n node) route {
	return r.extend(hop{name: r.nameID(r.roots[n].family), class: r.graph.namesakeOf(n)})
}

// isOwn reports whether the fields of a class are the program's.
func isOwn(class *heap.Class) bool { return class.Kind == heap.Ordinary && !class.Library }

// isMirror reports whether the objects of a class each stand for a class, and hold its static fields.
func isMirror(class *heap.Class) bool { return class.Kind == heap.Scope && !class.Loader }

// follow returns the route of a node, given that of its parent.
func (r *router) follow(ofParent route, parent, n node) route {
	g := r.graph
	if class := g.class(parent); !isMirror(class) && (!isOwn(class) || g.namesakeOf(parent) == g.namesakeOf(n)) {
		return ofParent
	}
	return r.extend(hop{from: ofParent, name: r.field(parent, n)})
}

// field names the reference from one node to another. The elements of an array have no names.
func (r *router) field(from, to node) nameID {
	g := r.graph
	id, class := g.classOf(from), g.class(from)
	if class.Kind == heap.Array {
		return 0
	}
	slot := g.slotTo(from, to)
	name := func() nameID {
		name := g.heap.SlotName(g.addr(from), id, slot).Name
		if class.Stable.Name != "" {
			name = strings.NewReplacer(class.Name, commonName(class), class.Display, commonName(class)).Replace(name)
		}
		if isMirror(g.class(to)) { // an object's own class, which may be one of many numbered scripts
			name = model.NameShape(name)
		}
		return r.nameID(name)
	}
	if isMirror(class) {
		return name()
	}
	return memo.Get(r.fields, pair(id, slot), name)
}

func (r *router) extend(next hop) route {
	if root := r.lastHops[next.from].from; r.coarse && root != 0 {
		next.from = root
	}
	if known, ok := r.routes[next]; ok {
		return known
	}
	if len(r.routes) >= maxRoutes && next.from != 0 {
		return next.from
	}
	found := next.from
	for found != 0 && r.lastHops[found].name != next.name { // a route passes through each field once
		found = r.lastHops[found].from
	}
	if found == 0 {
		found, r.lastHops = route(len(r.lastHops)), append(r.lastHops, next)
	}
	r.routes[next] = found
	return found
}

// commonName is what the copies of a class have in common. Those of a generated one differ in their numbers.
func commonName(class *heap.Class) string {
	return cmp.Or(model.NameShape(class.Stable.Name), class.Name)
}

// namesakeOf returns the first class that is a copy of a node's.
func (g *Graph) namesakeOf(n node) heap.ClassID {
	if g.namesakes == nil {
		first := map[string]heap.ClassID{}
		for id := range g.classes {
			g.namesakes = append(g.namesakes, memo.Get(first, commonName(&g.classes[id]), func() heap.ClassID { return heap.ClassID(id) }))
		}
	}
	return g.namesakes[g.classOf(n)]
}

// someRoutes has the routes of some nodes. It stores one only for each node on the paths to them.
type someRoutes struct {
	router
	onPath bitset[node]
	ranks  ranking[node]
	// known has the route of each member of onPath, or zero if it is not known yet.
	known []route
	stack []node
}

func (t *pathTree) routesTo(nodes iter.Seq[node]) *someRoutes {
	g := t.graph
	r := &someRoutes{router: router{pathTree: t}, onPath: newBitset[node](g.space, g.count)}
	r.reset()
	for n := range nodes {
		for ; !r.onPath.has(n); n = t.parent[n] - 1 {
			r.onPath.add(n)
		}
	}
	r.ranks = r.onPath.ranked(g.space)
	r.known = spill.Make[route](g.space, r.ranks.count)
	return r
}

func (r *someRoutes) at(n node) *route { return &r.known[r.ranks.rank(n)] }

func (r *someRoutes) of(n node) route {
	for r.stack = r.stack[:0]; *r.at(n) == 0; n = r.parent[n] - 1 {
		if r.parent[n]-1 == n {
			*r.at(n) = r.begin(n)
			break
		}
		r.stack = append(r.stack, n)
	}
	found := *r.at(n)
	for _, to := range slices.Backward(r.stack) {
		found = r.follow(found, n, to)
		*r.at(to), n = found, to
	}
	return found
}

func (r *someRoutes) free() {
	spill.Free(r.graph.space, r.onPath)
	r.ranks.free(r.graph.space)
	spill.Free(r.graph.space, r.known)
}
