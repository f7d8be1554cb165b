package heapgraph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Tree is a graph's dominator tree, kept for many questions. It is valid as long as the graph, and needs
// a heap that can still be read. Only Retained is safe for concurrent use.
type Tree struct {
	graph *Graph
	*dominatorTree
	lister   *lister
	progress model.Progress

	// The indexes are built when they are first needed, or by Prepare.
	referrers *referrerIndex
	paths     *pathIndex
	groups    map[Grouping][]ClassGroup
	// listings has all the children of the vertices for which it takes long to find them. Only Prepare fills it.
	listings map[vertex]*listing
}

// Tree finds what retains what. The values are those of the graph's heap, and give labels: they may be nil if only sizes are asked for.
func (g *Graph) Tree(ctx context.Context, values *lang.Expander, progress model.Progress) (*Tree, error) {
	dominators, err := g.dominators(ctx, progress, true)
	if err != nil {
		return nil, err
	}
	return &Tree{graph: g, dominatorTree: dominators, lister: newLister(g, dominators, values), progress: progress, groups: map[Grouping][]ClassGroup{}}, nil
}

// Reachable is what strong references keep alive.
func (t *dominatorTree) Reachable() heap.Amount {
	return heap.Amount{Count: int64(len(t.dominator) - 1), Bytes: int64(t.retained(0))}
}

// Gaps says what the tree lacks that its graph does not.
func (t *dominatorTree) Gaps() []model.Gap { return danglingGaps(t.dangling) }

// Retained returns the bytes that would be freed with the object at an address, its own included.
// It reports false if no strong path reaches the object, or if none starts there.
func (t *Tree) Retained(addr mem.Addr) (bytes mem.Offset, reachable bool) {
	n, found := t.graph.nodeAt(addr)
	if !found || t.vertexOf[n] == 0 {
		return 0, false
	}
	return t.retained(t.vertexOf[n]), true
}

// Object is an object of a tree's graph.
type Object struct {
	Address mem.Addr
	Class   heap.Spelling
	// Mirrored is set for an object that stands for a class: "class com.acme.Shop".
	Mirrored string
	// Retained is zero if no strong path reaches it.
	Size, Retained mem.Offset

	node node
}

// ObjectAround returns the object that holds an address.
func (t *Tree) ObjectAround(addr mem.Addr) (Object, error) {
	n, found := t.graph.nodeAround(addr)
	if !found {
		return Object{}, fmt.Errorf("the walk of the heap found no object at %v", addr)
	}
	return t.object(n), nil
}

func (t *Tree) object(n node) Object {
	class, size := t.graph.shapeOf(n)
	o := Object{Address: t.graph.addr(n), Class: t.graph.classes[class].Spelling, Size: size, node: n}
	if v := t.vertexOf[n]; v != 0 {
		o.Retained = t.retained(v)
	}
	if kind := &t.graph.classes[class]; kind.Kind == heap.Scope && !kind.Loader && t.lister.values != nil {
		o.Mirrored = t.lister.values.Node(model.Reference(model.Ref(o.Address))).Line(0).Text
	}
	return o
}

// Dominators returns up to limit of the objects that retain one, the nearest first.
func (t *Tree) Dominators(of Object, limit int) (dominators []Object) {
	for v := t.dominator[t.vertexOf[of.node]]; v != 0 && len(dominators) < limit; v = t.dominator[v] {
		dominators = append(dominators, t.object(t.nodeOf.at(v)))
	}
	return dominators
}

// Page is a run of a list.
type Page struct {
	Offset, Limit int
	// AllClasses asks for every class of the children that are not listed, and not only the largest.
	AllClasses bool
}

// bounds returns the page's part of a list of some length.
func (p Page) bounds(length int) (start, end int) {
	start = min(max(p.Offset, 0), length)
	return start, start + min(max(p.Limit, 0), length-start)
}

// Children is a page of what an object retains. With its own size, the listed ones, Others and Hidden add up to that.
type Children struct {
	// Listed is sorted by what they retain, the largest first.
	Listed []Child
	// Others counts the children that are not listed with the bytes that they retain. OtherClasses has the largest classes of them.
	Others       heap.Amount
	OtherClasses []ClassCount
	// Hidden is the arrays, nodes and wrappers of a collection.
	Hidden heap.Amount
}

// Child is an object that another retains directly. Those of a collection are the values of its entries.
type Child struct {
	Object
	// Label is the root, field, index or key by which it is held. It is empty for one that only other children refer to.
	Label string
	// ByKey says that the Label has a key.
	ByKey bool
	// Key is set if the entry retains that too, and IsKey if it retains only the key, which this is.
	Key   *Child
	IsKey bool
	// Children is set by Expand, where it goes on.
	Children *Children
}

// HideKeys takes the keys out of the labels, on every level.
func (c *Children) HideKeys() {
	for i := range c.Listed {
		for _, child := range []*Child{&c.Listed[i], c.Listed[i].Key} {
			if child != nil && c.Listed[i].ByKey {
				child.Label = "[…]"
			}
			if child != nil && child.Children != nil {
				child.Children.HideKeys()
			}
		}
	}
}

// Children returns a page of an object's children or, for nil, of the objects that no other retains.
func (t *Tree) Children(of *Object, page Page) Children { return t.children(of, page, 0) }

// children ends the page at the first child that retains less than least. If all do, it has the first as an example.
func (t *Tree) children(of *Object, page Page, least mem.Offset) Children {
	const maxOtherClasses = 3
	var parent vertex
	if of != nil {
		if parent = t.vertexOf[of.node]; parent == 0 {
			return Children{}
		}
	}
	found := t.listings[parent]
	if found == nil {
		_, end := page.bounds(len(t.dominator))
		found = t.lister.list(parent, end)
	}
	children, listed := Children{Others: found.all, Hidden: found.hidden}, map[heap.ClassID]heap.Amount{}
	start, end := page.bounds(len(found.largest))
	for i, c := range found.largest[start:end] {
		if c.retained < least && i > 0 {
			break
		}
		described := Child{Object: t.object(t.nodeOf.at(c.object))}
		described.ByKey = c.role != lang.NoRole && found.collections[c.collection].HasKeys()
		if described.Label, described.IsKey = t.lister.label(c, found); c.key != 0 {
			described.Key = &Child{Object: t.object(t.nodeOf.at(c.key)), Label: described.Label, IsKey: true}
		}
		children.Listed = append(children.Listed, described)
		less, class := heap.Amount{Count: -1, Bytes: -int64(c.retained)}, t.classOf(c.object)
		children.Others.Add(less)
		less.Add(listed[class])
		listed[class] = less
	}
	others := slices.Clone(found.classes)
	for i := range others {
		others[i].Add(listed[others[i].class])
	}
	slices.SortFunc(others, func(a, b classAmount) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.class, b.class))
	})
	if !page.AllClasses {
		others = others[:min(len(others), maxOtherClasses)]
	}
	for _, other := range others {
		if other.Count > 0 {
			children.OtherClasses = append(children.OtherClasses, ClassCount{t.graph.classes[other.class], other.Amount})
		}
	}
	return children
}
