package heapgraph

import (
	"iter"
	"math"
	"slices"

	"corewalk/internal/lang"
)

// entryFinder goes through the parts of one collection, and gives its entries to a lister.
type entryFinder struct {
	*lister
	collection
	// next has the parts that links have led to.
	next []node
	// open is the entry whose key or value may still follow. Its object is the value, and its index counts the nodes so far.
	open child
}

// addCollection adds the entries of an object that has a structure.
func (l *lister) addCollection(n node, ofKeys bool) {
	slots := l.slotsOf(l.graph.classOf(n))
	f := &entryFinder{lister: l, collection: collection{n, slots.structure, ofKeys}, open: child{collection: uint8(len(l.into.collections))}}
	l.into.collections = append(l.into.collections, f.collection)
	f.visit(n, slots)
	var wave []node
	for len(f.next) > 0 {
		wave, f.next = f.next, wave[:0]
		if f.Key == "" || !l.sorting.isWorthSorting(len(wave)) {
			f.visitAll(wave)
		} else if wave = l.sorting.sort(wave); len(wave) < minShareOfWave {
			f.visitAll(wave)
		} else {
			f.visitInParallel(wave)
		}
	}
}

func (f *entryFinder) visitAll(parts []node) {
	for _, part := range parts {
		if slots, taken := f.takePart(part); taken {
			f.visit(part, slots)
		}
	}
}

// visit takes the references of the collection itself, of a node, or of an array of nodes or structs.
func (f *entryFinder) visit(n node, slots *classSlots) {
	roles, last, hasValue := slots.rolesFor(f.Structure), 0, false
	isNode := slots.hasValue && n != f.node
	var inner map[lang.Role]edge
	for slot, target := range f.graph.slots(n) {
		index, field := slots.locate(slot)
		if index != last {
			f.closeEntry()
			last = index
		}
		var role lang.Role
		if field >= 0 {
			role = roles[field].Role
		}
		switch {
		case target == dangling:
		case role == lang.KeyRole || role == lang.ValueRole:
			f.addItem(edge{n, target, slot}, role, role == lang.KeyRole)
			hasValue = hasValue || target != n
		case !slots.isArray && f.taken.has(f.tree.vertexOf[target]): // as a link back is
		case role == lang.LinkRole:
			if len(f.next) == cap(f.next) { // append would copy a long list many times
				f.next = slices.Grow(f.next, len(f.next)+1)
			}
			f.next = append(f.next, target)
		case role != lang.NoRole && (n == f.node || f.Pieces != nil):
			if inner == nil {
				inner = map[lang.Role]edge{}
			}
			inner[role] = edge{n, target, slot}
		default:
			f.postponed = append(f.postponed, edge{n, target, slot})
		}
	}
	f.closeEntry()
	if isNode && f.Key == "" && (hasValue || !f.isVacant(n)) {
		f.open.index++
	}
	if inner != nil {
		f.addInner(inner)
	}
}

// isVacant is for a node that has no edge to an item, as when a lasting root refers to that too.
func (f *entryFinder) isVacant(n node) bool {
	return f.Vacant != nil && f.values != nil && f.Vacant(f.read(n))
}

// addInner takes the collection that this one wraps, and its arrays of items.
func (f *entryFinder) addInner(inner map[lang.Role]edge) {
	// The keys of an array wait for the values of another.
	var keys []elementEdge
	addKeys := func(before int) {
		for ; len(keys) > 0 && keys[0].index < before; keys = keys[1:] {
			f.closeEntry()
			f.addItem(keys[0].edge, lang.KeyArrayRole, true)
		}
	}
	for _, role := range []lang.Role{lang.WrapsRole, lang.KeyArrayRole, lang.ValueArrayRole, lang.PairArrayRole} {
		e, has := inner[role]
		if !has {
			continue
		}
		last := -1
		for item := range f.elementsOf(e) {
			if role == lang.KeyArrayRole && f.ValueArray != "" {
				keys = append(keys, item)
				continue
			}
			entry := item.index
			if role == lang.PairArrayRole {
				entry /= 2
			}
			if entry != last {
				addKeys(entry)
				f.closeEntry()
				addKeys(entry + 1)
			}
			f.addItem(item.edge, role, isKeyElement(role, item.index))
			last = entry
		}
	}
	addKeys(math.MaxInt)
	f.closeEntry()
}

// elementEdge is a reference in an element of an array.
type elementEdge struct {
	edge
	index int
}

// elementsOf takes an array of items, and gives its references. If the target is a collection, it adds its entries instead.
func (f *entryFinder) elementsOf(e edge) iter.Seq[elementEdge] {
	return func(yield func(elementEdge) bool) {
		slots := f.slotsOf(f.graph.classOf(e.target))
		if !slots.isArray && (slots.structure == nil || len(f.into.collections) == maxWrappers) {
			f.postponed = append(f.postponed, e)
			return
		}
		if _, taken := f.takePart(e.target); !taken {
			return
		} else if !slots.isArray {
			f.addCollection(e.target, f.ofKeys || f.OfKeys)
			return
		}
		for item := range f.retainedEdges(e.target) {
			if index, field := slots.locate(item.slot); field < 0 {
				f.postponed = append(f.postponed, item)
			} else if !yield(elementEdge{item, index}) {
				return
			}
		}
	}
}

func isKeyElement(array lang.Role, index int) bool {
	return array == lang.KeyArrayRole || array == lang.PairArrayRole && index%2 == 0
}

// addItem pairs the first key and the first value of an entry. If those are structs, there may be more.
func (f *entryFinder) addItem(e edge, role lang.Role, isKey bool) {
	v, open := f.take(e.target), &f.open
	switch {
	case v == 0:
		return
	case isKey && open.key == 0:
		if open.key = v; open.object != 0 {
			return
		}
	case !isKey && open.object == 0:
		open.object = v
	default:
		f.add(&child{object: v, holder: e.from, slot: e.slot, index: open.index, role: role, collection: open.collection})
		return
	}
	open.holder, open.slot, open.role = e.from, e.slot, role
}

func (f *entryFinder) closeEntry() {
	open := &f.open
	if open.object == 0 {
		open.object, open.key = open.key, 0
	}
	if open.object != 0 {
		f.add(open)
		open.object, open.key = 0, 0
	}
}
