package heapgraph

import (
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

// precedes puts the largest first, and equal ones in the order of their references.
func (c *child) precedes(other *child) bool {
	switch {
	case c.retained != other.retained:
		return c.retained > other.retained
	case c.holder != other.holder:
		return pair(c.index, c.holder) < pair(other.index, other.holder)
	default:
		return pair(c.slot, c.object) < pair(other.slot, other.object)
	}
}

func (l *listing) offer(c *child) {
	if l.keep == 0 || l.isFull && !c.precedes(&l.largest[l.keep-1]) {
		return
	}
	if l.largest = append(l.largest, *c); len(l.largest)/2 >= l.keep {
		l.trim()
	}
}

// trim sorts the children, and drops those that are not kept.
func (l *listing) trim() *listing {
	slices.SortFunc(l.largest, func(a, b child) int {
		if a.precedes(&b) {
			return -1
		}
		return 1 // no two are equal
	})
	if l.isFull = len(l.largest) >= l.keep; l.isFull {
		l.largest = l.largest[:l.keep]
	}
	return l
}

// sums fills one listing after another.
type sums struct {
	tree *dominatorTree
	into *listing
	// byClass has the amounts of the listing's classes until it is finished. It is zero between listings.
	byClass tally
}

// add takes a child whose retained is not set yet.
func (s *sums) add(c *child) {
	if c.retained = s.tree.retained(c.object); c.key != 0 {
		c.retained += s.tree.retained(c.key)
	}
	s.count(s.tree.classOf(c.object), heap.Amount{Count: 1, Bytes: int64(c.retained)})
	s.into.offer(c)
}

func (s *sums) count(class heap.ClassID, children heap.Amount) {
	if s.byClass[class].Count == 0 {
		s.into.classes = append(s.into.classes, classAmount{class: class})
	}
	s.byClass[class].Add(children)
	s.into.all.Add(children)
}

// merge adds a finished listing of other children of the same object.
func (s *sums) merge(more *listing) {
	for _, c := range more.classes {
		s.count(c.class, c.Amount)
	}
	for i := range more.largest {
		s.into.offer(&more.largest[i])
	}
	s.into.hidden.Add(more.hidden)
}

// finish gives the listing the amounts of its classes. It does not trim it.
func (s *sums) finish() *listing {
	for i, c := range s.into.classes {
		s.into.classes[i].Amount, s.byClass[c.class] = s.byClass[c.class], heap.Amount{}
	}
	return s.into
}
