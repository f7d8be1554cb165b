package heapgraph

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// NotStrong divides the objects that no strong path reaches.
type NotStrong struct {
	// Held has the strengths that some of them have, the firmest first.
	Held    []WeaklyHeld
	Garbage heap.Amount
}

// WeaklyHeld is the objects whose best paths have one strength, which is that of the weakest reference on them.
type WeaklyHeld struct {
	Strength heap.Strength
	heap.Amount
	// Holders has the largest, sorted by bytes. No object counts for two of them.
	Holders []WeakHolder
}

// WeakHolder is references that are not strong, and are themselves held alike: the entries of one cache, for example.
type WeakHolder struct {
	References int64
	// Class, Address and Path are those of the reference that holds the most. One that is a root has only a Path.
	Class   heap.Spelling
	Address mem.Addr
	Path    Path
	Held    heap.Amount
	// Contents has the largest classes of what is held.
	Contents []ClassCount
}

// holderQuery says which objects count, and which of their holders are listed.
type holderQuery struct {
	// counts is nil if all do.
	counts func(node) bool
	// total is all objects that count and have no strong path.
	total heap.Amount
	// A holder is listed if it has least bytes, up to limit for each strength.
	least int64
	limit int
}

// leaksQuery asks for the holders that are as large as a suspect must be.
func (s *weakSearch) leaksQuery(reachable heap.Amount, limit int) holderQuery {
	all := s.graph.Summary
	return holderQuery{
		total: heap.Amount{Count: all.Objects - reachable.Count, Bytes: all.Bytes - reachable.Bytes},
		least: int64(float64(reachable.Bytes) * minShare), limit: limit,
	}
}

// pathsFor finds the paths to some nodes, and those that a query needs.
func (s *weakSearch) pathsFor(ctx context.Context, query holderQuery, others []node) (*pathTree, error) {
	space := s.graph.space
	wanted := append(grow[node](space, nil, len(others)), others...)
	defer func() { spill.Free(space, wanted) }()
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		if s.levels[strength].Bytes < query.least {
			continue
		}
		for from := range s.runs(strength) {
			if n, isObject := s.referrer(from); isObject {
				wanted = append(grow(space, wanted, 1), n)
			}
		}
	}
	if len(wanted) == 0 {
		return &pathTree{graph: s.graph}, nil
	}
	return s.graph.shortestPaths(ctx, wanted...)
}

// notStrong says what holds the objects of a query. If there are any, the search must have gone as far as it can.
func (t *pathTree) notStrong(ctx context.Context, query holderQuery) (NotStrong, error) {
	if query.total.Count == 0 {
		return NotStrong{}, nil
	}
	search, err := t.searchWeakly(ctx)
	if err != nil {
		return NotStrong{}, err
	}
	defer search.free()
	return search.answer(t, query), nil
}

// searchWeakly uses up the tree's set of reached nodes.
func (t *pathTree) searchWeakly(ctx context.Context) (*weakSearch, error) {
	reached := t.reached
	t.reached = nil
	return t.graph.searchWeakly(ctx, reached)
}

func (s *weakSearch) answer(paths *pathTree, query holderQuery) NotStrong {
	answer := NotStrong{Garbage: query.total}
	for strength := heap.Soft; strength <= heap.Phantom; strength++ {
		held, level := WeaklyHeld{Strength: strength, Amount: s.levels[strength].Amount}, holderGrouper{s, query, strength, paths}
		if query.counts != nil {
			held.Amount = heap.Amount{}
			for _, nodes := range s.runs(strength) {
				held.Add(level.amountOf(nodes))
			}
		}
		if held.Count == 0 {
			continue
		}
		if held.Bytes >= query.least {
			held.Holders = level.holders(held.Bytes)
		}
		answer.Held = append(answer.Held, held)
		answer.Garbage.Add(heap.Amount{Count: -held.Count, Bytes: -held.Bytes})
	}
	return answer
}

// holderGrouper joins the origins of one strength into holders.
type holderGrouper struct {
	search *weakSearch
	holderQuery
	strength heap.Strength
	paths    *pathTree
}

// holderKey is what the references of a holder have in common.
type holderKey struct {
	route         route
	class, parent heap.ClassID
	// family is set for roots.
	family string
}

type holderGroup struct {
	WeakHolder
	key           holderKey
	last, example origin
	// ofLast and ofExample are the bytes that those two hold.
	ofLast, ofExample int64
}

func (h holderGrouper) amountOf(nodes []node) (sum heap.Amount) {
	for _, n := range nodes {
		if h.counts == nil || h.counts(n) {
			sum.Add(h.search.graph.amount(n))
		}
	}
	return sum
}

// holders groups references as groupByPath does objects. Where that scatters most of the bytes over
// small groups, as when each class has a cache, only the class of the object that holds a reference counts.
func (h holderGrouper) holders(total int64) []WeakHolder {
	const topGroups = 20
	g, routes := h.search.graph, h.paths.routesTo(func(yield func(node) bool) {
		for from := range h.search.runs(h.strength) {
			if n, isObject := h.search.referrer(from); isObject && !yield(n) {
				return
			}
		}
	})
	defer routes.free()
	keyOf := func(n node) holderKey { return holderKey{route: routes.of(n), class: g.namesakeOf(n)} }
	groups := h.group(keyOf)
	var explained int64
	for _, group := range groups[:min(len(groups), topGroups)] {
		explained += group.Held.Bytes
	}
	if 2*explained < total {
		keyOf = func(n node) holderKey {
			return holderKey{class: g.namesakeOf(n), parent: g.namesakeOf(h.paths.parent[n] - 1)}
		}
		groups = h.group(keyOf)
	}
	return h.describe(groups[:min(len(groups), h.limit)], keyOf)
}

func (h holderGrouper) keyOf(from origin, ofObject func(node) holderKey) holderKey {
	if n, isObject := h.search.referrer(from); isObject {
		return ofObject(n)
	}
	return holderKey{family: h.search.root(from).family}
}

// group returns the groups that are large enough, the largest first.
func (h holderGrouper) group(keyOf func(node) holderKey) (groups []*holderGroup) {
	byKey := map[holderKey]*holderGroup{}
	for from, nodes := range h.search.runs(h.strength) {
		amount := h.amountOf(nodes)
		if amount.Count == 0 {
			continue
		}
		key := h.keyOf(from, keyOf)
		group := byKey[key]
		if group == nil {
			group = &holderGroup{key: key, example: from}
			byKey[key], groups = group, append(groups, group)
		}
		if group.References == 0 || group.last != from {
			group.References, group.last, group.ofLast = group.References+1, from, 0
		}
		group.Held.Add(amount)
		if group.ofLast += amount.Bytes; group.ofLast > group.ofExample {
			group.example, group.ofExample = from, group.ofLast
		}
	}
	groups = slices.DeleteFunc(groups, func(group *holderGroup) bool { return group.Held.Bytes < h.least })
	slices.SortStableFunc(groups, func(a, b *holderGroup) int { return cmp.Compare(b.Held.Bytes, a.Held.Bytes) })
	return groups
}

func (h holderGrouper) describe(groups []*holderGroup, keyOf func(node) holderKey) (holders []WeakHolder) {
	g, contents := h.search.graph, map[holderKey]*tally{}
	for _, group := range groups {
		contents[group.key] = &tally{}
	}
	for from, nodes := range h.search.runs(h.strength) {
		own := contents[h.keyOf(from, keyOf)]
		for _, n := range nodes {
			if own != nil && (h.counts == nil || h.counts(n)) {
				own.of(g.classOf(n)).Add(g.amount(n))
			}
		}
	}
	for _, group := range groups {
		holder, rows := group.WeakHolder, contents[group.key].rows(g.classes)
		holder.Contents = rows[:min(len(rows), maxContents)]
		if n, isObject := h.search.referrer(group.example); isObject {
			holder.Class, holder.Address, holder.Path = g.class(n).Spelling, g.addr(n), h.paths.path(n)
		} else {
			holder.Path.Root = h.search.root(group.example).name
		}
		holders = append(holders, holder)
	}
	return holders
}
