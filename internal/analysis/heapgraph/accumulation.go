package heapgraph

import (
	"cmp"
	"math"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// What retains the most is often only on the path to a leak: a class loader, a thread, an application's
// main object. The leak is further down the dominator tree, where the bytes spread out over many children.

const (
	// maxDepth bounds the descent, which along a linked list would never find such a place.
	maxDepth = 40
	// The descent goes on to the children that each retain branchShare of their dominator, if
	// together they retain passShare of it, or scopeShare of a Scope.
	branchShare = 0.1
	passShare   = 0.7
	scopeShare  = 0.5
)

// largeVertex is one of the few vertices near the top of the dominator tree that retain much.
type largeVertex struct {
	vertex   vertex
	node     node
	retained mem.Offset
	depth    int
	children []*largeVertex
}

// largeVertices returns the top of the tree, with the children that retain most first.
func largeVertices(tree *dominatorTree, least mem.Offset) *largeVertex {
	large := map[vertex]*largeVertex{0: {}}
	var last vertex
	for v := range tree.retainingAtLeast(least) {
		if tree.dominator[v] > last {
			continue
		}
		if above := large[tree.dominator[v]]; above != nil && above.depth < maxDepth {
			large[v], last = &largeVertex{vertex: v, node: tree.nodeOf.at(v), retained: tree.retained(v), depth: above.depth + 1}, v
			above.children = append(above.children, large[v])
		}
	}
	for _, v := range large {
		slices.SortFunc(v.children, func(a, b *largeVertex) int {
			return cmp.Or(cmp.Compare(b.retained, a.retained), cmp.Compare(a.node, b.node))
		})
	}
	return large[0]
}

// accumulationPoints returns the objects, at or below top, in which its bytes accumulate.
func (g *Graph) accumulationPoints(top *largeVertex) []*largeVertex {
	if found := g.descend(top); found != nil {
		return found
	}
	return []*largeVertex{g.outOfNodes(top)}
}

// isNode reports whether the objects of a class are nodes or tables of collections, which are blamed on those.
func (g *Graph) isNode(class heap.ClassID) bool {
	if !g.classes[class].Library {
		return false
	}
	slots := g.heap.Slots(class)
	return slots.Structures != nil && slots.Structures.IsNode(slots.Fields)
}

// isBuiltOn reports whether a collection keeps its items in one of another kind, as a set does in a map.
func (g *Graph) isBuiltOn(outer, inner heap.ClassID) bool {
	structure := func(class heap.ClassID) *lang.Structure {
		slots := g.heap.Slots(class)
		return slots.Structures.Of(slots.Fields)
	}
	s := structure(outer)
	return s != nil && (s.OfKeys || s.OnSet) && structure(inner) != nil
}

// outOfNodes goes from a node that its collection does not retain to the item that has most of it. If there is none, it returns v.
func (g *Graph) outOfNodes(v *largeVertex) *largeVertex {
	for below := v; float64(below.retained) >= passShare*float64(v.retained); below = below.children[0] {
		if !g.isNode(g.classOf(below.node)) {
			return below
		} else if len(below.children) == 0 {
			break
		}
	}
	return v
}

// descend returns nil if the accumulation point is v, and v is only a part of its dominator: an array, a node of a collection, or a link of a list or tree.
func (g *Graph) descend(v *largeVertex) []*largeVertex {
	kind := g.class(v.node).Kind
	if kind != heap.Scope && g.isLink(v) {
		return nil
	}
	var found []*largeVertex
	for _, child := range g.branches(v) {
		below := g.descend(child)
		if below == nil && kind == heap.Scope {
			below = []*largeVertex{g.outOfNodes(child)}
		} else if below == nil || below[0] == child && g.isBuiltOn(g.classOf(v.node), g.classOf(child.node)) {
			found = nil
			break
		}
		found = append(found, below...)
	}
	if found == nil && kind != heap.Array && !g.isNode(g.classOf(v.node)) {
		return []*largeVertex{v}
	}
	return found
}

// branches returns the few children that retain most of what v does, if there are such.
func (g *Graph) branches(v *largeVertex) []*largeVertex {
	each, together := branchShare, passShare
	switch g.class(v.node).Kind {
	case heap.Array: // its elements are alike, unless one has nearly everything
		each = passShare
	case heap.Scope:
		together = scopeShare
	case heap.Ordinary:
	}
	var branches []*largeVertex
	var sum mem.Offset
	for _, child := range v.children {
		if float64(child.retained) >= each*float64(v.retained) {
			branches, sum = append(branches, child), sum+child.retained
		}
	}
	if float64(sum) < together*float64(v.retained) {
		return nil
	}
	return branches
}

// isLink reports whether most of what v retains hangs from other objects of its class: directly, or
// again and again through objects of other classes.
func (g *Graph) isLink(v *largeVertex) bool {
	const repeatsOfList = 3
	alike := func(other *largeVertex) bool { return g.classOf(other.node) == g.classOf(v.node) }
	branches := g.branches(v)
	if slices.ContainsFunc(branches, alike) {
		return true
	}
	repeats := 0
	for ; len(branches) == 1; branches = g.branches(branches[0]) {
		if alike(branches[0]) {
			repeats++
		}
	}
	return repeats >= repeatsOfList
}

// A leak can be spread over many objects of one class that only lead to it, such as the threads of a pool with a
// list in a thread-local variable. Such a group is followed down the dominator tree as if it were one object.

const (
	// minHolderBytes is what the members must retain on average to be more than the leaked objects themselves.
	minHolderBytes = 4 << 10
	// groupShare is the share of all reachable bytes that is worth a pass over the heap for each step.
	groupShare = 0.05
	// maxNarrowings bounds those passes.
	maxNarrowings = 16
	// spread is how many times more children than parents mark an accumulation point.
	spread = 4
)

// narrow returns the group below top in which its bytes accumulate, and frees the others.
func (g *Graph) narrow(tree *dominatorTree, top candidate) candidate {
	if top.retained < minHolderBytes*mem.Offset(len(top.members)) || float64(top.retained) < groupShare*float64(tree.retained(0)) {
		return top
	}
	chain, end := []candidate{top}, 1
	for ; end <= maxNarrowings; end++ {
		last := chain[end-1]
		below := g.childrenOf(tree, last.members, math.MaxInt64)
		main := below.groups(tree, mem.Offset(math.Ceil(passShare*float64(last.retained))))
		if chain = append(chain, main...); len(main) == 0 || len(main[0].members) >= spread*len(last.members) {
			break
		}
		if main[0].class == last.class { // links belong to their owner
			end = max(end-1, 1)
			break
		}
	}
	chosen := end - 1
	for ; chosen > 0; chosen-- {
		if class := chain[chosen].class; g.classes[class].Kind != heap.Array && !g.isNode(class) && !g.isBuiltOn(chain[chosen-1].class, class) {
			break
		}
	}
	if g.isNode(chain[chosen].class) { // no collection retains them, so their items are blamed
		chosen = max(slices.IndexFunc(chain, func(group candidate) bool { return !g.isNode(group.class) }), 0)
	}
	for i, group := range chain {
		if i != chosen {
			spill.Free(g.space, group.members)
		}
	}
	return chain[chosen]
}
