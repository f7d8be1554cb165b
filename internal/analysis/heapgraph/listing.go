package heapgraph

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
)

// listing is the largest children of an object, and sums of the rest.
type listing struct {
	// largest has up to keep children, in order once it is trimmed.
	largest []child
	keep    int
	// isFull says that largest was trimmed to keep children, which only a larger one can join.
	isFull bool
	// all and classes count the children with the bytes that they retain, and hidden the parts with their own.
	all, hidden heap.Amount
	classes     []classAmount
	// collections has the object, if it is one, and those that it wraps.
	collections []collection
}

type classAmount struct {
	class heap.ClassID
	heap.Amount
}

// compareChildren puts the largest first, and equal ones in the order of their references.
func compareChildren(a, b child) int {
	if a.retained != b.retained {
		return cmp.Compare(b.retained, a.retained)
	}
	return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(pair(a.holder, a.slot), pair(b.holder, b.slot)), cmp.Compare(a.object, b.object))
}

func (l *listing) add(c *child) {
	l.all.Add(heap.Amount{Count: 1, Bytes: int64(c.retained)})
	if l.keep == 0 || l.isFull && compareChildren(*c, l.largest[l.keep-1]) > 0 {
		return
	}
	if l.largest = append(l.largest, *c); len(l.largest)/2 >= l.keep {
		l.trim()
	}
}

func (l *listing) trim() {
	slices.SortFunc(l.largest, compareChildren)
	if l.isFull = len(l.largest) >= l.keep; l.isFull {
		l.largest = l.largest[:l.keep]
	}
}
