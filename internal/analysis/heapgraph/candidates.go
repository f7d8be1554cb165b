package heapgraph

import (
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// object is a vertex and its node.
type object uint64

func objectOf(v vertex, n node) object { return object(pair(v, n)) }

func (o object) vertex() vertex { return vertex(o >> 32) }

func (o object) node() node { return node(o) }

// candidate is an object, or a group of objects of one class, none of which dominates another.
type candidate struct {
	class heap.ClassID
	// members ascend by vertex. The list comes from grow.
	members  []object
	retained mem.Offset
}

func (c *candidate) add(space *spill.Space, tree *dominatorTree, o object) {
	c.members, c.retained = append(grow(space, c.members, 1), o), c.retained+tree.retained(o.vertex())
}

// children is the objects that some others dominate directly.
type children struct {
	// runs has them in ascending order, in lists that come from grow.
	runs [][]object
	// retained has what they retain together, for each ClassID.
	retained []mem.Offset
}

// childrenOf finds the children of some objects, but for those that retain limit or more.
func (g *Graph) childrenOf(tree *dominatorTree, parents []object, limit mem.Offset) children {
	isParent := newBitset[vertex](g.space, len(tree.dominator))
	defer spill.Free(g.space, isParent)
	for _, o := range parents {
		isParent.add(o.vertex())
	}
	runs := overVertices(tree, parents[0].vertex()+1, func(from, to vertex, nodes *nodeReader) children {
		var found []object
		retained := make([]mem.Offset, len(g.classes))
		for i, dominator := range tree.dominator[from:to] {
			if v := from + vertex(i); isParent.has(dominator) && tree.retained(v) < limit {
				n := nodes.at(v)
				found = append(grow(g.space, found, 1), objectOf(v, n))
				retained[g.classOf(n)] += tree.retained(v)
			}
		}
		return children{[][]object{found}, retained}
	})
	all := runs[0]
	for _, run := range runs[1:] {
		all.runs = append(all.runs, run.runs...)
		for class, bytes := range run.retained {
			all.retained[class] += bytes
		}
	}
	return all
}

// groups joins by class the children whose class retains at least so much, but for some. It frees the children.
func (g *Graph) groups(tree *dominatorTree, found children, least mem.Offset, except []object) []candidate {
	groups := make([]candidate, len(g.classes))
	wanted := slices.Max(found.retained) >= least
	for _, run := range found.runs {
		for i := 0; wanted && i < len(run); i++ {
			if class := g.classOf(run[i].node()); found.retained[class] >= least && !slices.Contains(except, run[i]) {
				groups[class].class = class
				groups[class].add(g.space, tree, run[i])
			}
		}
		freeList(g.space, run)
	}
	return slices.DeleteFunc(groups, func(group candidate) bool { return group.members == nil })
}

// example returns the member in the middle of the bytes that a group retains, in the order of addresses.
func (c *candidate) example(tree *dominatorTree) node {
	const digitBits = 11
	// The node is found digit by digit, which needs no sorting.
	var prefix uint64
	var before mem.Offset
	for shift := 2 * digitBits; shift >= 0; shift -= digitBits {
		var bytes [1 << digitBits]mem.Offset
		for _, o := range c.members {
			if digits := uint64(o.node()) >> shift; digits>>digitBits == prefix {
				bytes[digits%(1<<digitBits)] += tree.retained(o.vertex())
			}
		}
		digit := 0
		for ; (before+bytes[digit])*2 < c.retained; digit++ {
			before += bytes[digit]
		}
		prefix = prefix<<digitBits | uint64(digit)
	}
	return node(prefix)
}
