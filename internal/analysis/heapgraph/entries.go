package heapgraph

import (
	"corewalk/internal/heap"
	"corewalk/internal/lang"
)

// entryFinder goes through the parts of one collection, and gives its entries to a lister.
type entryFinder struct {
	*lister
	collection
	number uint8
	// next has the parts that links have led to.
	next []node
	// index counts the nodes that hold an item.
	index uint32
	// open is the entry whose key or value may still follow. Its object is the value.
	open    child
	keySlot heap.Slot
}

// addCollection adds the entries of an object that has a structure.
func (l *lister) addCollection(n node, ofKeys bool) {
	slots := l.slotsOf(l.graph.classOf(n))
	f := &entryFinder{lister: l, collection: collection{n, slots.structure, ofKeys}, number: uint8(len(l.into.collections))}
	l.into.collections = append(l.into.collections, f.collection)
	f.visit(n, slots)
	var wave []node
	for len(f.next) > 0 {
		wave, f.next = f.next, wave[:0]
		if f.Key != "" && l.sorting.isWorthSorting(len(wave)) {
			wave = l.sorting.sort(wave)
		}
		for _, part := range wave {
			if slots, taken := l.takePart(part); taken {
				f.visit(part, slots)
			}
		}
	}
}

// visit takes the references of the collection itself, of a node, or of an array of nodes or structs.
func (f *entryFinder) visit(n node, slots *classSlots) {
	roles, last, hasValue := slots.rolesFor(f.Structure), 0, false
	isNode := slots.hasValue && n != f.node
	var inner []edge
	for slot, target := range f.graph.slots(n) {
		element, field := slots.locate(slot)
		if element != last {
			f.closeEntry()
			last = element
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
		case f.queued.has(target):
		case role == lang.LinkRole:
			f.queued.add(target)
			f.next = append(f.next, target)
		case role != lang.NoRole && n == f.node:
			inner = append(inner, edge{n, target, slot})
		default:
			f.postponed = append(f.postponed, edge{n, target, slot})
		}
	}
	f.closeEntry()
	if isNode && f.Key == "" && (hasValue || !f.isVacant(n)) {
		f.index++
	}
	for _, e := range inner {
		_, field := slots.locate(e.slot)
		f.addInner(e, roles[field].Role)
	}
}

// isVacant is for a node that has no edge to an item, as when a lasting root refers to that too.
func (f *entryFinder) isVacant(n node) bool {
	return f.Vacant != nil && f.values != nil && f.Vacant(f.read(n))
}

// addInner takes a wrapped collection, or an array of items.
func (f *entryFinder) addInner(e edge, role lang.Role) {
	slots := f.slotsOf(f.graph.classOf(e.target))
	if !slots.isArray && (slots.structure == nil || len(f.into.collections) == maxWrappers) {
		f.postponed = append(f.postponed, e)
		return
	}
	if _, taken := f.takePart(e.target); !taken {
		return
	}
	if !slots.isArray {
		f.addCollection(e.target, f.ofKeys || f.OfKeys)
		return
	}
	for slot, target := range f.graph.slots(e.target) {
		element, field := slots.locate(slot)
		if field < 0 {
			f.postponed = append(f.postponed, edge{e.target, target, slot})
			continue
		}
		isKey := isKeyElement(role, element)
		if role != lang.PairArrayRole || isKey || slot != f.keySlot+1 {
			f.closeEntry()
		}
		f.addItem(edge{e.target, target, slot}, role, isKey)
	}
	f.closeEntry()
}

func isKeyElement(array lang.Role, element int) bool {
	return array == lang.KeyArrayRole || array == lang.PairArrayRole && element%2 == 0
}

// addItem pairs the first key and the first value of an entry. If those are structs, there may be more.
func (f *entryFinder) addItem(e edge, role lang.Role, isKey bool) {
	v := f.take(e.target)
	item := child{object: v, holder: e.from, slot: e.slot, index: f.index, role: role, collection: f.number}
	switch {
	case v == 0:
	case isKey && f.open.key == 0 && f.open.object == 0:
		f.open, f.keySlot = item, e.slot
		f.open.object, f.open.key = 0, v
	case isKey && f.open.key == 0:
		f.open.key = v
	case !isKey && f.open.object == 0:
		item.key = f.open.key
		f.open = item
	default:
		f.add(item)
	}
}

func (f *entryFinder) closeEntry() {
	if f.open.object == 0 {
		f.open.object, f.open.key = f.open.key, 0
	}
	if f.open.object != 0 {
		f.add(f.open)
		f.open = child{}
	}
}
