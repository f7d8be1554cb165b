package lang

import (
	"cmp"
	"iter"

	"corewalk/internal/model"
)

// Collection is the items of a list, a set or a map. They are read only as far as they are asked for.
type Collection struct {
	// Len is the size that the collection records. A walk that finds another has failed.
	Len int
	// Keyed marks a map.
	Keyed bool
	// walk gives each key and value from an index on, until yield returns false. The keys of other collections mean nothing.
	walk func(start int, yield visitor)
	// nodes is set if the items can only be read in order. The owner is the object that holds them, inside any wrappers.
	nodes Nodes
	owner model.Ref
}

type visitor func(key, value Object) (more bool)

// Indexed returns a list whose elements can be read in any order.
func Indexed(length int, at func(int) Object) Collection {
	list := Pairs(length, func(i int) (_, _ Object) { return Object{}, at(i) })
	list.Keyed = false
	return list
}

// Of returns a list of the given elements.
func Of(elements ...Object) Collection {
	return Indexed(len(elements), func(i int) Object { return elements[i] })
}

// Pairs returns a map whose entries can be read in any order.
func Pairs(length int, at func(int) (key, value Object)) Collection {
	return Collection{Len: length, Keyed: true, walk: func(start int, yield visitor) {
		for i := start; i < length; i++ {
			if !yield(at(i)) {
				return
			}
		}
	}}
}

// Ring returns count elements of an array from first on, which go round its end.
func (o Object) Ring(first, count int) Collection {
	length := o.Len()
	o.Require(count <= length && first <= length)
	return Indexed(count, func(i int) Object { return o.At((first + i) % length) })
}

// Nodes yields the parts of a collection that each hold one item.
type Nodes iter.Seq[Object]

// Collect returns the collection of length items that read finds in the nodes.
func (nodes Nodes) Collect(length int, keyed bool, read func(node Object) (key, value Object)) Collection {
	return Collection{Len: length, Keyed: keyed, nodes: nodes, walk: func(start int, yield visitor) {
		index := 0
		for node := range nodes {
			if index++; index > start && !yield(read(node)) {
				return
			}
		}
	}}
}

// List returns the collection whose elements are a field of each node.
func (nodes Nodes) List(length int, item string) Collection {
	return nodes.Collect(length, false, func(node Object) (_, _ Object) { return Object{}, node.Field(item) })
}

// Map returns the collection whose keys and values are fields of each node.
func (nodes Nodes) Map(length int, key, value string) Collection {
	return nodes.Collect(length, true, func(node Object) (_, _ Object) { return node.Field(key), node.Field(value) })
}

// Where keeps the nodes that are in use.
func (nodes Nodes) Where(used func(Object) bool) Nodes {
	return func(yield func(Object) bool) {
		for node := range nodes {
			if used(node) && !yield(node) {
				return
			}
		}
	}
}

// Counted walks objects of which a collection keeps no count, and returns them with their number.
func (nodes Nodes) Counted(of Object) (Nodes, int) {
	refs := of.countNodes(nodes)
	return func(yield func(Object) bool) {
		for at := cmp.Or(of.takeCursor(), &cursor{}); at.slots < len(refs); {
			at.slots++
			if !yield(of.With(model.Reference(refs[at.slots-1]))) {
				return
			}
		}
	}, len(refs)
}

// Chains yields, for each bucket of a hash table, the nodes that chain finds in it.
func (nodes Nodes) Chains(chain func(bucket Object) Nodes) Nodes {
	return func(yield func(Object) bool) {
		for bucket := range nodes {
			if bucket.Null() {
				continue
			}
			for node := range chain(bucket) {
				if !yield(node) {
					return
				}
			}
		}
	}
}

// Mapped returns a collection whose items are made from those of another.
func (c Collection) Mapped(keyed bool, convert func(key, value Object) (_, _ Object)) Collection {
	return Collection{Len: c.Len, Keyed: keyed, nodes: c.nodes, owner: c.owner, walk: func(start int, yield visitor) {
		c.walk(start, func(key, value Object) bool { return yield(convert(key, value)) })
	}}
}

// step counts a slot or a node, and reports whether the walk may go on.
func (o Object) step() bool {
	if o.r.steps--; o.r.steps < 0 {
		o.Fail(errTooFar)
	}
	return !o.Failed()
}

// visit is step for a node, which a sound collection has only once.
func (o Object) visit() bool {
	if o.r.visited == nil {
		o.r.visited = map[model.Ref]bool{}
	}
	o.Require(!o.r.visited[o.Ref])
	o.r.visited[o.Ref] = o.Kind == model.KindObject
	return o.step()
}

// Slots yields the first count elements of an array. It reads ever longer runs of them.
func (o Object) Slots(count int) Nodes {
	const firstRun, longestRun = 8, 1024
	return func(yield func(Object) bool) {
		at := cmp.Or(o.takeCursor(), &cursor{})
		for start, run := at.slots, firstRun; start < count && !o.Failed(); start, run = start+run, min(2*run, longestRun) {
			for _, slot := range o.Elements(start, min(run, count-start)) {
				at.slots++
				if !o.step() || !yield(o.With(slot)) {
					return
				}
			}
		}
	}
}

// Buckets yields all the elements of a hash table, which is null before its first use.
func (o Object) Buckets() Nodes {
	if o.Null() {
		return o.Slots(0)
	}
	return o.Slots(o.Len())
}

// Chain yields a node and those that follow it through a field, up to null.
func (o Object) Chain(next string) Nodes { return o.chain(next, false) }

// Circle is Chain for a list whose last node leads back to the first.
func (o Object) Circle(next string) Nodes { return o.chain(next, true) }

func (o Object) chain(next string, circular bool) Nodes {
	return func(yield func(Object) bool) {
		node, at := o, cmp.Or(o.takeCursor(), &cursor{})
		if at.node != 0 {
			node = o.With(model.Reference(at.node)).Field(next)
		}
		for !node.Null() && node.visit() {
			if at.node = node.Ref; !yield(node) {
				return
			}
			if node = node.Field(next); circular && node.Same(o) {
				return
			}
		}
	}
}

// InOrder yields the nodes of a binary tree from left to right.
func (o Object) InOrder(left, right string) Nodes {
	const deepest = 128 // a balanced tree of 2³¹ nodes is half as deep
	return func(yield func(Object) bool) {
		node, at := o, cmp.Or(o.takeCursor(), &cursor{})
		if at.node != 0 {
			node = o.With(model.Reference(at.node)).Field(right)
		}
		for ; ; node = node.Field(right) {
			for ; !node.Null() && node.visit(); node = node.Field(left) {
				at.above = append(at.above, node.Ref)
				o.Require(node.Kind == model.KindObject && len(at.above) < deepest)
			}
			if len(at.above) == 0 || o.Failed() {
				return
			}
			at.node, at.above = at.above[len(at.above)-1], at.above[:len(at.above)-1]
			if node = o.With(model.Reference(at.node)); !yield(node) {
				return
			}
		}
	}
}

// Collection reads an array, or an object of any class of collection that the language knows.
func (o Object) Collection() Collection {
	const mostWrappers = 64
	o.r.wrappers++
	o.Require(o.r.wrappers < mostWrappers)
	switch class, known := o.known(); {
	case o.Failed():
	case o.Class().Form == model.FormArray:
		return o.Ring(0, o.Len())
	case class.Items != nil:
		items := class.Items(known)
		items.owner = cmp.Or(items.owner, o.Ref)
		return items
	}
	o.Fail(ErrOpaque)
	return Of()
}

// Wrapper returns the class of a collection that keeps its items in another, which a field holds.
func Wrapper(field string) Class {
	return Class{Items: func(o Object) Collection { return o.Field(field).Collection() }}
}

// ArrayList returns the class of a list that fills the start of an array.
func ArrayList(array, size string) Class {
	return Class{Items: func(o Object) Collection { return o.Field(array).Ring(0, o.Count(size)) }}
}

// page reads a run of a collection's items. One that reaches the end also checks that no more follow.
// After a failure it returns those before it.
func (o Object) page(c Collection, start, count int) (items []Item) {
	count = min(count, c.Len-start)
	toEnd := start+count == c.Len
	if o.Failed() || count <= 0 && !toEnd {
		return nil
	}
	c.walk(start-o.seek(c, start), func(key, value Object) bool {
		if o.Require(len(items) < count); o.Failed() {
			return false
		}
		item := Item{Variable: model.Variable{Value: value.Value}}
		if c.Keyed {
			item.Key = &key.Value
		}
		items = append(items, item)
		return len(items) < count || toEnd
	})
	o.Require(len(items) == count)
	return items
}
