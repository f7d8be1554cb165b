package waste

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// finding is the waste of one object.
type finding struct {
	kind           Kind
	object         mem.Addr
	class          heap.ClassID
	bytes          int64
	used, capacity int
}

// ledger sums findings up. Its result does not depend on their order.
type ledger struct {
	mutex   sync.Mutex
	owners  *heapgraph.Owners
	classes []heap.Class
	groups  map[groupKey]*Group
}

// groupKey has a class's name, since each copy of an application has its own classes.
type groupKey struct {
	kind   Kind
	family int
	class  string
}

func newLedger(owners *heapgraph.Owners, classes []heap.Class) *ledger {
	return &ledger{owners: owners, classes: classes, groups: map[groupKey]*Group{}}
}

// add is safe for concurrent use.
func (l *ledger) add(f finding) *Group {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	field, class := l.owners.FieldOf(f.object), l.classes[f.class].Spelling
	key := groupKey{f.kind, field.Family, class.Name}
	g := l.groups[key]
	if g == nil {
		g = &Group{Total: Total{Kind: f.kind}, Class: class, Field: field.Spelling, id: uint32(len(l.groups))}
		l.groups[key] = g
	}
	g.InThreads = g.InThreads || g.Field != field.Spelling
	if f.bytes > g.exampleBytes || f.bytes == g.exampleBytes && f.object < g.Example {
		g.Field, g.Example, g.exampleBytes = field.Spelling, f.object, f.bytes
	}
	g.Add(heap.Amount{Count: 1, Bytes: f.bytes})
	g.Used, g.Capacity = g.Used+int64(f.used), g.Capacity+int64(f.capacity)
	return g
}

func (l *ledger) sorted() (totals []Total, groups []*Group) {
	groups = slices.SortedFunc(maps.Values(l.groups), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Example, b.Example))
	})
	totals = make([]Total, kindCount)
	for _, g := range groups {
		totals[g.Kind].Kind = g.Kind
		totals[g.Kind].Add(g.Amount)
	}
	slices.SortStableFunc(totals, func(a, b Total) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return slices.DeleteFunc(totals, func(t Total) bool { return t.Count == 0 }), groups
}
