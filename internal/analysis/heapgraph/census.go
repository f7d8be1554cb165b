// Package heapgraph analyses the objects of any heap.Heap: counts by class, what retains what, and paths from the roots.
package heapgraph

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/model"
)

// Census is a count of a heap's objects.
type Census struct {
	Summary heap.Summary
	// Classes is sorted by bytes, the largest first.
	Classes []ClassCount
	Lost    heap.Loss
}

// ClassCount is the objects of one class. Classes of different loaders can have one name.
type ClassCount struct {
	heap.Class
	heap.Amount
}

// tally holds an amount for each ClassID.
type tally []heap.Amount

// of returns a class's amount, and grows the tally to hold it.
func (t *tally) of(class heap.ClassID) *heap.Amount {
	if missing := int(class) + 1 - len(*t); missing > 0 {
		*t = append(*t, make(tally, missing)...)
	}
	return &(*t)[class]
}

func (t *tally) Begin(int) {}

func (t *tally) Consume(objects []heap.Object, _ []heap.Reference) {
	for i := range objects {
		t.of(objects[i].Class).Add(heap.Amount{Count: 1, Bytes: int64(objects[i].Size)})
	}
}

func (t *tally) merge(other tally) {
	for class, more := range other {
		t.of(heap.ClassID(class)).Add(more)
	}
}

// rows lists the classes that have objects, the largest first.
func (t tally) rows(classes []heap.Class) []ClassCount {
	rows := []ClassCount{}
	for class, sum := range t {
		if sum.Count > 0 {
			rows = append(rows, ClassCount{classes[class], sum})
		}
	}
	slices.SortFunc(rows, func(a, b ClassCount) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Count, a.Count))
	})
	return rows
}

// Count counts the objects and bytes of each class.
func Count(ctx context.Context, h heap.Heap, progress model.Progress) (*Census, error) {
	if counted, ok := h.(heap.Counted); ok {
		if amounts := counted.Amounts(); amounts != nil {
			return newCensus(h, amounts, heap.Loss{}), nil
		}
	}
	tallies, lost, err := heap.Walk(ctx, h, heap.Pass{Step: "Counting objects", Progress: progress}, func() *tally { return &tally{} })
	if err != nil {
		return nil, err
	}
	var total tally
	for _, own := range tallies {
		total.merge(*own)
	}
	return newCensus(h, total, lost), nil
}

func newCensus(h heap.Heap, total tally, lost heap.Loss) *Census {
	census := &Census{Summary: h.Summary(), Classes: total.rows(h.Classes()), Lost: lost}
	census.Summary.NotWalked += int64(lost.Bytes)
	for _, row := range census.Classes {
		census.Summary.Objects += row.Count
		census.Summary.Bytes += row.Bytes
	}
	return census
}

// ClassChange is a class in the later heap, and how it differs from the earlier.
type ClassChange struct {
	ClassCount
	Change heap.Amount
}

// Diff lists the classes whose objects changed between two counts, the most grown first. Classes of one name
// are added up. The counts of two processes are matched by the classes' stable names.
func Diff(before, after []ClassCount, sameProcess bool) []ClassChange {
	byName := map[string]*ClassChange{}
	changeOf := func(class heap.Class) *ClassChange {
		if !sameProcess {
			class.Spelling = cmp.Or(class.Stable, class.Spelling)
		}
		if byName[class.Name] == nil {
			byName[class.Name] = &ClassChange{ClassCount: ClassCount{Class: class}}
		}
		return byName[class.Name]
	}
	for _, row := range before {
		changeOf(row.Class).Change.Add(heap.Amount{Count: -row.Count, Bytes: -row.Bytes})
	}
	for _, row := range after {
		class := changeOf(row.Class)
		class.Add(row.Amount)
		class.Change.Add(row.Amount)
	}
	var changes []ClassChange
	for _, class := range byName {
		if class.Change != (heap.Amount{}) {
			changes = append(changes, *class)
		}
	}
	slices.SortFunc(changes, func(a, b ClassChange) int {
		return cmp.Or(cmp.Compare(b.Change.Bytes, a.Change.Bytes), cmp.Compare(a.Name, b.Name))
	})
	return changes
}
