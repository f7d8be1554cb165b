package heapgraph

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
)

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
