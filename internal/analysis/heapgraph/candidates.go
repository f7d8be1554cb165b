package heapgraph

import (
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// candidate is an object, or a group of objects of one class, none of which dominates another.
type candidate struct {
	class heap.ClassID
	// members ascend.
	members  []vertex
	retained mem.Offset
}

// children is the objects that some others dominate directly.
type children struct {
	set bitset[vertex]
	// amounts has their number, and what they retain together, for each ClassID.
	amounts tally
}

// childrenOf finds the children of some vertices, but for those that retain limit or more.
func (g *Graph) childrenOf(tree *dominatorTree, parents []vertex, limit mem.Offset) children {
	isParent, found := newBitset[vertex](g.space, len(tree.dominator)), children{newBitset[vertex](g.space, len(tree.dominator)), make(tally, len(g.classes))}
	defer spill.Free(g.space, isParent)
	for _, v := range parents {
		isParent.add(v)
	}
	for _, run := range overVertices(tree, parents[0]+1, func(from, to vertex) tally {
		amounts := make(tally, len(g.classes))
		for i, dominator := range tree.dominator[from:to] { // with no branch, which would often be mispredicted
			v := from + vertex(i)
			found.set[v/wordBits] |= uint64(isParent.bit(dominator)) << (v % wordBits)
		}
		for v := range found.set.descending(from, to-1) {
			if retained := tree.retained(v); retained < limit {
				amounts[tree.classOf(v)].Add(heap.Amount{Count: 1, Bytes: int64(retained)})
			} else {
				found.set.remove(v)
			}
		}
		return amounts
	}) {
		found.amounts.merge(run)
	}
	return found
}

// remove takes a child out.
func (c *children) remove(tree *dominatorTree, v vertex) {
	c.set.remove(v)
	c.amounts[tree.classOf(v)].Add(heap.Amount{Count: -1, Bytes: -int64(tree.retained(v))})
}

// groups joins by class the children whose class retains at least so much. It frees the children.
func (c *children) groups(tree *dominatorTree, least mem.Offset) []candidate {
	defer spill.Free(tree.space, c.set)
	var groups []candidate
	indexOf := make([]int32, len(c.amounts)) // plus one
	for class, amount := range c.amounts {
		if mem.Offset(amount.Bytes) >= least {
			groups = append(groups, candidate{heap.ClassID(class), spill.Make[vertex](tree.space, int(amount.Count))[:0], mem.Offset(amount.Bytes)})
			indexOf[class] = int32(len(groups))
		}
	}
	if groups == nil {
		return nil
	}
	for v := range c.set.all() {
		if index := indexOf[tree.classOf(v)]; index != 0 {
			groups[index-1].members = append(groups[index-1].members, v)
		}
	}
	return groups
}

// example returns the member in the middle of the bytes that a group retains.
func (c *candidate) example(tree *dominatorTree) vertex {
	var sum mem.Offset
	return c.members[slices.IndexFunc(c.members, func(v vertex) bool {
		sum += tree.retained(v)
		return 2*sum >= c.retained
	})]
}
