package heapgraph

import (
	"slices"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/lang"
)

// Nearly all nodes of a large map are plain: they have only links, a key and a value, and no other node
// can take those. All cores read such nodes, and leave the others to visit, so the answer is the same.

// nodeReader reads plain nodes for one goroutine. It changes nothing that they share.
type nodeReader struct {
	finder *entryFinder
	sums
	// parts and items are to be taken, and others to be visited.
	parts, items []vertex
	next, others []node
	warmed       uint64
}

// visitInParallel takes a sorted wave of the parts of a map or set.
func (f *entryFinder) visitInParallel(wave []node) {
	readers := make([]*nodeReader, heap.Workers())
	for i := range readers {
		readers[i] = &nodeReader{finder: f, sums: sums{tree: f.tree, into: &listing{keep: f.into.keep}, byClass: make(tally, len(f.byClass))}}
	}
	f.visitAll(wave[:targetsAtOnce]) // which looks up the classes of most
	for nodes := range slices.Chunk(wave[targetsAtOnce:], waveSize) {
		guard.Parallel(len(readers), func(i int) { readers[i].readAll(nodes[len(nodes)*i/len(readers) : len(nodes)*(i+1)/len(readers)]) })
		for _, r := range readers {
			for _, v := range r.parts {
				f.taken.add(v)
				f.parts.add(v)
			}
			for _, v := range r.items {
				f.taken.add(v)
			}
			f.next = append(f.next, r.next...)
		}
		for _, r := range readers {
			f.visitAll(r.others)
		}
	}
	for _, r := range readers {
		f.merge(r.finish())
	}
}

func (r *nodeReader) readAll(all []node) {
	r.parts, r.items, r.next, r.others = r.parts[:0], r.items[:0], r.next[:0], r.others[:0]
	f, t := r.finder, r.tree
	for nodes := range slices.Chunk(all, targetsAtOnce) {
		for _, n := range nodes { // a loop of its own, so that the cache misses overlap
			v := t.vertexOf[n]
			r.warmed += uint64(t.dominator[v]) + uint64(t.small[v]) + uint64(t.codes[v]) + f.graph.word(f.graph.positionOf(n))
		}
		for _, n := range nodes {
			if v := t.vertexOf[n]; t.dominator[v] >= f.parent && !f.taken.has(v) && !r.read(n, v) {
				r.others = append(r.others, n)
			}
		}
	}
}

func (r *nodeReader) read(n node, v vertex) (isPlain bool) {
	f, t := r.finder, r.tree
	class, size := t.shapeOf(v)
	slots := f.slots[class]
	if slots == nil || slots.isArray || slots.rolesIn != f.Structure {
		return false
	}
	entry, links := child{holder: n, index: f.open.index, collection: f.open.collection}, len(r.next)
	for slot, target := range f.graph.slots(n) {
		if target == dangling {
			continue
		}
		var role lang.Role
		if _, field := slots.locate(slot); field >= 0 {
			role = slots.roles[field].Role
		}
		if role == lang.LinkRole {
			r.next = append(r.next, target)
			continue
		}
		switch item := t.vertexOf[target]; {
		case t.dominator[item] < f.parent || f.taken.has(item):
		case t.dominator[item] == v && role == lang.KeyRole && entry.key == 0 && item != entry.object:
			if entry.key = item; entry.object == 0 {
				entry.slot, entry.role = slot, role
			}
		case t.dominator[item] == v && role == lang.ValueRole && entry.object == 0 && item != entry.key:
			entry.object, entry.slot, entry.role = item, slot, role
		default:
			r.next = r.next[:links]
			return false
		}
	}
	r.parts = append(r.parts, v)
	r.into.hidden.Add(heap.Amount{Count: 1, Bytes: int64(size)})
	if entry.object == 0 {
		entry.object, entry.key = entry.key, 0
	}
	if entry.object != 0 {
		if r.items = append(r.items, entry.object); entry.key != 0 {
			r.items = append(r.items, entry.key)
		}
		r.add(&entry)
	}
	return true
}
