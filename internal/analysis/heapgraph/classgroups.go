package heapgraph

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Grouping says which classes are taken together.
type Grouping uint8

// The groupings.
const (
	ByClass Grouping = iota
	ByPackage
	ByLoader
)

// ClassGroup is the objects of some classes.
type ClassGroup struct {
	// Spelling names a class or a package. Loader is set for those of one loader, and with Package for a single class.
	heap.Spelling
	Package string
	Loader  model.ClassLoader
	Classes int
	heap.Amount
	// Retained adds up what its objects retain, but for those that another of them retains.
	Retained int64
}

// Names for the classes that have no package.
const (
	noPackage       = "(no package)"
	primitiveArrays = "(arrays of primitives)"
)

// packageOf gives an array the package of its elements, and a generic class its own.
func packageOf(class *heap.Class) string {
	name := class.Name
	if strings.HasPrefix(name, "[") {
		name = class.Display
	}
	if end := strings.IndexAny(name, "[<`+$/"); end >= 0 {
		name = name[:end]
	}
	end := strings.LastIndexByte(name, '.')
	switch {
	case len(class.Name) > 1 && len(strings.TrimLeft(class.Name, "[")) == 1: // such as "[B"
		return primitiveArrays
	case end < 0:
		return noPackage
	default:
		return name[:end]
	}
}

// groupClasses also returns the group of each class that has objects.
func groupClasses(classes []ClassCount, by Grouping) (groups []ClassGroup, groupOf []int) {
	groupOf, byKey := make([]int, len(classes)), map[ClassGroup]int{}
	for i := range classes {
		class := &classes[i]
		if class.Count == 0 {
			continue
		}
		key := ClassGroup{Spelling: class.Spelling}
		switch by {
		case ByPackage:
			key.Name = packageOf(&class.Class)
			key.Display = key.Name
		case ByLoader:
			key = ClassGroup{Loader: class.Definer}
		case ByClass:
			key.Package, key.Loader = packageOf(&class.Class), class.Definer
		}
		index, known := byKey[key]
		if !known || by == ByClass { // classes of different loaders can have one name
			index, byKey[key], groups = len(groups), len(groups), append(groups, key)
		}
		groupOf[i] = index
		groups[index].Classes++
		groups[index].Add(class.Amount)
	}
	return groups, groupOf
}

func sortGroups(groups []ClassGroup) []ClassGroup {
	slices.SortStableFunc(groups, func(a, b ClassGroup) int {
		return cmp.Or(cmp.Compare(b.Retained, a.Retained), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Loader.Address, b.Loader.Address))
	})
	return groups
}

// Groups joins the classes, with no retained sizes. The most bytes come first.
func (c *Census) Groups(by Grouping) []ClassGroup {
	groups, _ := groupClasses(c.Classes, by)
	return sortGroups(groups)
}

// RetainedGroups joins the classes. Those that retain the most come first.
func (t *Tree) RetainedGroups(ctx context.Context, by Grouping) ([]ClassGroup, error) {
	if known := t.groups[by]; known != nil {
		return known, nil
	}
	classes := make([]ClassCount, len(t.graph.amounts))
	for id, amount := range t.graph.amounts {
		classes[id] = ClassCount{t.graph.classes[id], amount}
	}
	groups, groupOf := groupClasses(classes, by)
	// above counts, for each group, its objects on the way down to v.
	siblings, above := t.lister.indexSiblings(), make([]uint32, len(groups))
	const checkEvery = 1 << 20
	for v := siblings.first[0]; v != 0; {
		if v%checkEvery == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		group := groupOf[t.classOf(v)]
		if above[group] == 0 {
			groups[group].Retained += int64(t.retained(v))
		}
		if first := siblings.first[v]; first != 0 {
			above[group]++
			v = first
			continue
		}
		for siblings.next[v] == 0 && v != 0 {
			if v = t.dominator[v]; v != 0 {
				above[groupOf[t.classOf(v)]]--
			}
		}
		v = siblings.next[v]
	}
	t.groups[by] = sortGroups(groups)
	return groups, nil
}

// WithLoaders returns the groups ByLoader with what the census says that each loader retains. That has its classes and
// their static fields, which no instance dominates, so a loader with no instances gets a group too.
func WithLoaders(groups []ClassGroup, census *LoaderCensus) []ClassGroup {
	groups, indexOf := slices.Clone(groups), map[mem.Addr]int{}
	for i, group := range groups {
		indexOf[group.Loader.Address] = i
	}
	for _, loader := range census.Loaders {
		if i, listed := indexOf[loader.Address]; listed && !loader.Permanent {
			groups[i].Retained = loader.Retained
		} else if !listed && loader.Retained > 0 {
			groups = append(groups, ClassGroup{Loader: loader.ClassLoader, Retained: loader.Retained})
		}
	}
	return sortGroups(groups)
}
