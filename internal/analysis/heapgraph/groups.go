package heapgraph

import (
	"slices"

	"corewalk/internal/heap"
)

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

// narrow returns the group below top in which its bytes accumulate.
func (g *Graph) narrow(tree *dominatorTree, top candidate) candidate {
	if top.retained < minHolderBytes*uint64(len(top.members)) || float64(top.retained) < groupShare*float64(tree.retained[0]) {
		return top
	}
	chain := []candidate{top}
	for len(chain) <= maxNarrowings {
		last := chain[len(chain)-1]
		next, found := g.mainChildren(tree, last)
		if !found || len(next.members) >= spread*len(last.members) {
			break
		}
		if g.classOf[next.example] == g.classOf[last.example] { // links belong to their owner
			chain = chain[:max(len(chain)-1, 1)]
			break
		}
		chain = append(chain, next)
	}
	for _, group := range slices.Backward(chain) {
		if g.class(group.example).Kind != heap.Array {
			return group
		}
	}
	return top
}

// mainChildren returns the objects of one class that a group dominates directly, if they retain most of what it does.
func (g *Graph) mainChildren(tree *dominatorTree, group candidate) (candidate, bool) {
	member := make([]bool, len(tree.dominator))
	for _, v := range group.members {
		member[v] = true
	}
	children := slices.Concat(overNodes(g, func(from, to node) (children []node) {
		for n := from; n < to; n++ {
			if member[tree.dominator[tree.vertexOf[n]]] {
				children = append(children, n)
			}
		}
		return children
	})...)
	together := g.retainedByClass(tree, children)
	children = slices.DeleteFunc(children, func(n node) bool { return float64(together[g.classOf[n]]) < passShare*float64(group.retained) })
	if len(children) == 0 {
		return candidate{}, false
	}
	return g.groups(tree, children, together)[0], true
}
