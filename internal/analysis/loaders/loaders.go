// Package loaders finds the old copies of code that stay loaded: by class loaders, or by domains where a runtime has none.
package loaders

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
)

// Loader is a class loader, with what its own fields say.
type Loader struct {
	*heapgraph.Loader
	model.LoaderUse
	// names has, sorted, those of its classes that come from files.
	names  []string
	leaked bool
}

// Kind is the loaders of one class.
type Kind struct {
	Class string
	// Alive are strongly reachable, and Sound are those of them that are not leaked.
	Alive, Sound        []*Loader
	SoftlyHeld, Garbage int
}

// Duplicate is a class or an assembly that is loaded several times.
type Duplicate struct {
	Name   string
	Copies int
}

// Findings is what a census of loaders shows.
type Findings struct {
	// Leaks is sorted by the number of loaders, and Kinds by that of classes.
	Leaks []Leak
	Kinds []*Kind
	// Duplicates is sorted by the number of copies.
	Duplicates []Duplicate
}

// Find calls useOf for the live loaders that the program has made.
func Find(census []heapgraph.Loader, useOf func(loader mem.Addr) model.LoaderUse) Findings {
	var found Findings
	byClass, copies := map[string]*Kind{}, map[string]int{}
	for i := range census {
		loader := &Loader{Loader: &census[i]}
		if loader.Permanent && len(loader.Classes) == 0 {
			continue
		}
		class := cmp.Or(loader.Class, loader.Name, "an unknown class")
		kind := memo.Get(byClass, class, func() *Kind {
			found.Kinds = append(found.Kinds, &Kind{Class: class})
			return found.Kinds[len(found.Kinds)-1]
		})
		switch loader.Reach {
		case heapgraph.Garbage:
			kind.Garbage++
		case heapgraph.SoftlyReached:
			kind.SoftlyHeld++
		case heapgraph.StronglyReached:
			kind.Alive = append(kind.Alive, loader)
			loader.describe(useOf)
			for _, name := range loader.names {
				copies[name]++
			}
		}
	}
	for _, kind := range found.Kinds {
		found.Leaks = append(found.Leaks, leaksAmong(kind.Alive)...)
		kind.Sound = slices.DeleteFunc(slices.Clone(kind.Alive), func(l *Loader) bool { return l.leaked })
	}
	slices.SortFunc(found.Kinds, func(a, b *Kind) int {
		return cmp.Or(cmp.Compare(b.classes(), a.classes()), strings.Compare(a.Class, b.Class))
	})
	slices.SortStableFunc(found.Leaks, func(a, b Leak) int {
		return cmp.Or(cmp.Compare(len(b.Loaders), len(a.Loaders)), strings.Compare(a.Name, b.Name))
	})
	found.Duplicates = duplicates(copies)
	return found
}

func (l *Loader) describe(useOf func(loader mem.Addr) model.LoaderUse) {
	if !l.Permanent && !l.Internal {
		l.LoaderUse = useOf(l.Address)
	}
	for _, class := range l.Classes {
		if !class.Array && !class.Generated {
			l.names = append(l.names, class.Name)
		}
	}
	slices.Sort(l.names)
	l.names = slices.Compact(l.names)
}

func (k *Kind) classes() (count int) {
	for _, loader := range k.Alive {
		count += len(loader.Classes)
	}
	return count
}

func duplicates(copies map[string]int) (found []Duplicate) {
	for name, count := range copies {
		if count > 1 {
			found = append(found, Duplicate{name, count})
		}
	}
	slices.SortFunc(found, func(a, b Duplicate) int {
		return cmp.Or(cmp.Compare(b.Copies, a.Copies), strings.Compare(a.Name, b.Name))
	})
	return found
}
