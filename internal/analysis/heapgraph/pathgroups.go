package heapgraph

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/spill"
)

// Objects form a group if their shortest paths have the same route, and end in the same field or in objects of one class.

// groupKey is what the objects of a group have in common.
type groupKey struct {
	route route
	// holder is the class of the object that refers to them, plus one, or zero if it does not count.
	holder heap.ClassID
}

type group struct {
	route route
	held  heap.Amount
	// example lies in the middle of the group, so that it shows how most are held.
	example node
	roots   int
}

// grouper sorts the objects of the wanted classes into groups.
type grouper struct {
	router
	isWanted func(node) bool
	// onPath marks the wanted nodes and those on their paths.
	onPath     bitset[node]
	groupIndex map[groupKey]uint32
	groups     []group
	// label holds the index in groups of a wanted node, and the route of any other.
	label []uint32
}

// groupByPath returns the groups, the largest first. An object that another of its class holds, as in
// a list, joins that one's group.
func (t *pathTree) groupByPath(wanted []bool) []group {
	r := t.newGrouper(func(n node) bool { return wanted[t.graph.classOf(n)] })
	defer r.free()
	return r.groups
}

// newGrouper returns a grouper that has run.
func (t *pathTree) newGrouper(isWanted func(node) bool) *grouper {
	space := t.graph.space
	r := &grouper{router: router{pathTree: t}, isWanted: isWanted, onPath: newBitset[node](space, len(t.parent)), label: spill.Make[uint32](space, len(t.parent))}
	for _, n := range slices.Backward(t.order) {
		if r.onPath.has(n) || r.isWanted(n) {
			r.onPath.add(n)
			r.onPath.add(t.parent[n] - 1)
		}
	}
	// In a tree of many kinds of node, nearly every path is different.
	const topGroups = 20
	r.run()
	if len(r.groups) > topGroups && bytesOf(r.groups[:topGroups])*2 < bytesOf(r.groups) {
		r.coarse = true
		r.run()
	}
	return r
}

func (r *grouper) free() {
	spill.Free(r.graph.space, r.onPath)
	spill.Free(r.graph.space, r.label)
}

func bytesOf(groups []group) (bytes int64) {
	for _, group := range groups {
		bytes += group.held.Bytes
	}
	return bytes
}

func (r *grouper) run() {
	r.reset()
	r.groupIndex, r.groups = map[groupKey]uint32{}, nil
	for _, n := range r.order {
		if r.isWanted(n) {
			r.join(n)
		} else if r.onPath.has(n) {
			r.label[n] = uint32(r.routeTo(n))
		}
	}
	r.chooseExamples()
	r.countRoots()
	slices.SortStableFunc(r.groups, func(a, b group) int { return cmp.Compare(b.held.Bytes, a.held.Bytes) })
}

// join adds a wanted node, whose parent has its label, to its group.
func (r *grouper) join(n node) {
	from := r.parent[n] - 1
	index := r.label[from]
	if from == n || !r.isWanted(from) {
		key := groupKey{route: r.routeTo(n)}
		if from == n || !isOwn(r.graph.class(from)) { // otherwise the route ends with its field
			key.holder = r.graph.namesakeOf(from) + 1
		}
		if _, known := r.groupIndex[key]; !known {
			r.groupIndex[key], r.groups = uint32(len(r.groups)), append(r.groups, group{route: key.route})
		}
		index = r.groupIndex[key]
	}
	r.label[n] = index
	r.groups[index].held.Add(r.graph.amount(n))
}

func (r *grouper) routeTo(n node) route {
	switch from := r.parent[n] - 1; {
	case from == n:
		return r.begin(n)
	case r.isWanted(from):
		return r.follow(r.groups[r.label[from]].route, from, n)
	default:
		return r.follow(route(r.label[from]), from, n)
	}
}

func (r *grouper) chooseExamples() {
	passed := make([]int64, len(r.groups))
	for _, n := range r.order {
		if r.isWanted(n) {
			index := r.label[n]
			if passed[index]*2 < r.groups[index].held.Bytes {
				r.groups[index].example = n
			}
			passed[index] += int64(r.graph.size(n))
		}
	}
	for i := range r.groups { // the head of a list stands for it
		for n := &r.groups[i].example; r.parent[*n]-1 != *n && r.isWanted(r.parent[*n]-1); {
			*n = r.parent[*n] - 1
		}
	}
}

func (r *grouper) countRoots() {
	rootOf, counted := spill.Make[node](r.graph.space, len(r.parent)), map[uint64]bool{}
	defer spill.Free(r.graph.space, rootOf)
	var last uint64
	for _, n := range r.order {
		if rootOf[n] = rootOf[r.parent[n]-1]; r.parent[n]-1 == n {
			rootOf[n] = n
		}
		// Neighbours mostly share their group and root, which spares the map.
		if key := pair(r.label[n]+1, uint32(rootOf[n])); r.isWanted(n) && key != last {
			if last = key; !counted[key] {
				counted[key] = true
				r.groups[r.label[n]].roots++
			}
		}
	}
}
