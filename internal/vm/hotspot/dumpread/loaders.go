package dumpread

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

const loaderClass = "java.lang.ClassLoader"

// Loaders counts the classes other than arrays, and sums up by their class the loaders other than the JVM's own.
// Those with the most classes come first.
func (d *Dump) Loaders() (classes int, kinds []model.LoaderKind) {
	byLoader, byName := map[mem.Addr]int{}, map[string]*model.LoaderKind{}
	for _, class := range d.Classes {
		if class.Element == 0 {
			classes++
			byLoader[class.Loader]++
		}
	}
	for id, count := range byLoader {
		if loader := d.instance(id); loader.Class != nil {
			kind := memo.Get(byName, loader.Class.Name, func() *model.LoaderKind { return &model.LoaderKind{Class: loader.Class.Name} })
			kind.Loaders, kind.Classes = kind.Loaders+1, kind.Classes+count
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		kinds = append(kinds, *byName[name])
	}
	slices.SortStableFunc(kinds, func(a, b model.LoaderKind) int { return cmp.Compare(b.Classes, a.Classes) })
	return classes, kinds
}

// DefinesClass reports whether a thread that ran out of memory was having the JVM load a class.
func (t *Thread) DefinesClass() bool {
	call := t.Frames[*t.AtFault]
	return call.NativeMethod && call.Origin == model.OriginLibrary &&
		(strings.HasPrefix(call.Function, "define") && strings.Contains(call.Function, "Class") || prefix.Any(call.Function, "forName", "findBootstrapClass"))
}
