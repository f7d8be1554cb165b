package heapgraph

import (
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/spill"
)

// CanOwn reports whether the references of a class's objects mean something to a programmer. Arrays and the
// library's objects only hold things for their owners.
func CanOwn(class *heap.Class) bool {
	return class.Kind == heap.Scope || class.Kind == heap.Ordinary && !class.Library
}

// Owner is the last reference on the way to an object that is a root, or that of an object which CanOwn.
type Owner struct {
	// Path begins with that reference.
	Path
	// Class and Address are those of the object. They are zero for a root, and for a class or a loader.
	Class   heap.Spelling
	Address mem.Addr
}

// Field is the reference of an Owner, in whichever object.
type Field struct {
	heap.Spelling
	// Family is equal for the same root in each thread, and for the same field in each copy of a class.
	Family int
}

// Owners knows the owner of each strongly reachable object, on a shortest path to it.
// Reaches, Shape and Referrer may be called at any time, and the other methods by one goroutine at a time.
type Owners struct {
	Reachable heap.Amount
	Gaps      []model.Gap

	tree *pathTree
	// owned holds the result of ownedOf plus one, for the nodes that it has passed.
	owned    []node
	fields   map[fieldKey]*Field
	families map[string]int
}

// fieldKey is a slot in the objects of a class, or else the node that a root or a Scope refers to.
type fieldKey struct {
	class  heap.ClassID
	slot   heap.Slot
	target node
}

// Owners takes up to 8 bytes an object until it is freed.
func (g *Graph) Owners(ctx context.Context) (*Owners, error) {
	t, err := g.shortestPaths(ctx)
	if err != nil {
		t.free()
		return nil, err
	}
	o := &Owners{Gaps: danglingGaps(t.dangling), tree: t, owned: spill.Make[node](g.space, g.count), fields: map[fieldKey]*Field{}, families: map[string]int{}}
	spill.Free(g.space, t.order)
	t.order = nil
	for n := range t.reached.all() {
		o.Reachable.Add(g.amount(n))
	}
	return o, nil
}

// ownedOf returns the node on a path that the owner of its end refers to. It notes that all along the way, which may be a long list.
func (o *Owners) ownedOf(end node) node {
	parent, n := o.tree.parent, end
	for o.owned[n] == 0 {
		if from := parent[n] - 1; from == n || CanOwn(o.tree.graph.class(from)) {
			o.owned[n] = n + 1
		} else {
			n = from
		}
	}
	for ; end != n; end = parent[end] - 1 {
		o.owned[end] = o.owned[n]
	}
	return o.owned[n] - 1
}

// Free gives the memory back.
func (o *Owners) Free() {
	o.tree.free()
	spill.Free(o.tree.graph.space, o.owned)
}

// Reaches reports whether a strong path leads to an object. Referrer, FieldOf and OwnerOf take only such objects.
func (o *Owners) Reaches(object mem.Addr) bool {
	n, found := o.tree.graph.nodeAt(object)
	return found && o.tree.reached.has(n)
}

// Shape returns an object's class and size.
func (o *Owners) Shape(object mem.Addr) (heap.ClassID, mem.Offset) {
	n, _ := o.tree.graph.nodeAt(object)
	return o.tree.graph.shapeOf(n)
}

// Referrer returns the object before another on its path, unless that is a root.
func (o *Owners) Referrer(object mem.Addr) (_ mem.Addr, found bool) {
	n, _ := o.tree.graph.nodeAt(object)
	from := o.tree.parent[n] - 1
	return o.tree.graph.addr(from), from != n
}

// FieldOf returns the reference by which an object is owned.
func (o *Owners) FieldOf(object mem.Addr) *Field {
	g := o.tree.graph
	n, _ := g.nodeAt(object)
	target := o.ownedOf(n)
	from, key := o.tree.parent[target]-1, fieldKey{target: target}
	if from != target && g.class(from).Kind != heap.Scope {
		key = fieldKey{g.classOf(from), g.slotTo(from, target), dangling}
	}
	field := o.fields[key]
	if field == nil {
		field = o.newField(from, target)
		o.fields[key] = field
	}
	return field
}

func (o *Owners) newField(from, target node) *Field {
	var name heap.Spelling
	var family string
	if g := o.tree.graph; from == target {
		name, family = o.tree.roots[target].name, o.tree.roots[target].family
	} else {
		name = g.heap.SlotName(g.addr(from), g.classOf(from), g.slotTo(from, target))
		family = name.Name
	}
	if _, known := o.families[family]; !known {
		o.families[family] = len(o.families)
	}
	return &Field{name, o.families[family]}
}

// OwnerOf returns an object's owner, with the way from there.
func (o *Owners) OwnerOf(object mem.Addr) Owner {
	g := o.tree.graph
	n, _ := g.nodeAt(object)
	owner, from := Owner{Path: o.tree.path(n)}, o.tree.parent[o.ownedOf(n)]-1
	if from == o.ownedOf(n) {
		return owner
	}
	owner.Root = o.FieldOf(object).Spelling
	for i, step := range slices.Backward(owner.Steps) {
		if step.Spelling == owner.Root || step.Omitted > 0 {
			owner.Steps = owner.Steps[i+1:]
			break
		}
	}
	if g.class(from).Kind != heap.Scope {
		owner.Class, owner.Address = g.class(from).Spelling, g.addr(from)
	}
	return owner
}

// WeakStrengths says how firmly some objects that no strong path reaches are held. It leaves out those that are garbage.
func (o *Owners) WeakStrengths(ctx context.Context, objects []mem.Addr) (map[mem.Addr]heap.Strength, error) {
	g := o.tree.graph
	reached, wanted := newBitset[node](g.space, g.count), newBitset[node](g.space, g.count)
	defer spill.Free(g.space, wanted)
	copy(reached, o.tree.reached)
	for _, object := range objects {
		n, _ := g.nodeAt(object)
		wanted.add(n)
	}
	search, err := g.searchWeakly(ctx, reached)
	defer search.free()
	strengths := map[mem.Addr]heap.Strength{}
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		for _, nodes := range search.runs(strength) {
			for _, n := range nodes {
				if wanted.has(n) {
					strengths[g.addr(n)] = strength
				}
			}
		}
	}
	return strengths, err
}
