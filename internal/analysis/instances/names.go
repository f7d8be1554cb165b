package instances

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
)

// testOf returns the strictest test of a name that a loaded class passes. That of an array goes by its elements' class.
func testOf(name string, classes *expr.Classes) func(whole string) bool {
	name = strings.TrimSpace(name)
	element := strings.TrimRight(name, "[]")
	if classes.Values().IsPrimitive(element) {
		return lang.ClassTests(name)[lang.Exact]
	}
	loaded := classes.Named(element)
	for strictness, test := range lang.ClassTests(element) {
		if len(loaded) > 0 && test(loaded[0].Name) {
			return lang.ClassTests(name)[max(strictness, lang.Whole)]
		} else if len(loaded) > 0 && test(loaded[0].Alias) {
			return lang.ClassTests(loaded[0].Name + name[len(element):])[lang.Exact]
		}
	}
	return lang.ClassTests(name)[lang.AnyCase]
}

// name finds the one class that the scanners took the name for. The instances of a generic class count as one.
func (l *Listing) name(h Heap, typed string, named func(string) bool, scanners []*scanner) error {
	found := map[string][]string{}
	for _, s := range scanners {
		for name := range s.names {
			if !slices.Contains(found[name.Name], name.Display) {
				found[name.Name] = append(found[name.Name], name.Display)
			}
		}
	}
	names := slices.Sorted(maps.Keys(found))
	switch {
	case len(names) > 1 && strings.Contains(typed, "*"):
		l.Class = heap.Spelling{Name: typed, Display: typed}
	case len(names) > 1:
		const mostListed = 8
		for i, name := range names {
			names[i] = slices.Min(found[name])
		}
		return fmt.Errorf("%q fits %d classes that have objects, such as %s: give the whole name", typed, len(names), strings.Join(names[:min(len(names), mostListed)], ", "))
	case len(names) == 1 && len(found[names[0]]) > 1:
		l.Class = heap.Spelling{Name: names[0], Display: names[0]}
	case len(names) == 1:
		l.Class = heap.Spelling{Name: names[0], Display: found[names[0]][0]}
	default:
		loaded := h.Scope.Matching(func(whole string) bool { return named(whole) || named(whole+"[]") })
		if len(loaded) == 0 {
			return h.Scope.Unknown(strings.TrimSpace(typed))
		}
		name := slices.MinFunc(loaded, func(a, b model.ClassName) int { return cmp.Compare(a.Name, b.Name) }).Name
		if !named(name) {
			name += "[]"
		}
		l.Class, l.MayBeInterface = heap.Spelling{Name: name, Display: name}, named(loaded[0].Name) && h.Scope.MayBeInterface(loaded)
	}
	return nil
}
