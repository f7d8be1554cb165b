package loaders

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

func numbered(format string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

func TestSameCode(t *testing.T) {
	library := numbered("lib.C%d", 200)
	loader := func(origin string, state model.LoaderState, names ...string) *Loader {
		return &Loader{Loader: &heapgraph.Loader{}, LoaderUse: model.LoaderUse{Origin: origin, State: state}, names: slices.Sorted(slices.Values(names))}
	}
	with := func(names ...string) []string { return slices.Concat(library, names) }
	for name, c := range map[string]struct {
		loaders []*Loader
		want    []int
	}{
		"plug-ins of one library": {[]*Loader{
			loader("a.jar", model.LoaderUnmarked, with("a.Main")...), loader("b.jar", model.LoaderUnmarked, with("b.Main")...),
		}, []int{1, 1}},
		"releases that have loaded different classes so far": {[]*Loader{
			loader("a-1.jar", model.LoaderUnmarked, with("a.Main", "a.Error")...), loader("b.jar", model.LoaderUnmarked, with("b.Main", "b.X", "b.Y")...),
			loader("a-2.jar", model.LoaderUnmarked, with("a.Main", "a.Login")...),
		}, []int{1, 2}},
		"plug-ins that begin with one file": {[]*Loader{
			loader("api.jar", model.LoaderUnmarked, "a.Main"), loader("api.jar", model.LoaderUnmarked, "b.Main"), loader("api.jar", model.LoaderUnmarked, "b.Main"),
		}, []int{1, 2}},
		"a server's applications of the same classes": {[]*Loader{
			loader("/a/", model.LoaderRunning, "x.Main"), loader("/b/", model.LoaderStopped, "x.Main"), loader("/b/", model.LoaderRunning, "y.Main"),
		}, []int{1, 2}},
	} {
		var got []int
		for _, set := range sameCode(c.loaders) {
			got = append(got, len(set))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: sets of %v, want %v", name, got, c.want)
		}
	}
}

func TestFindInDomains(t *testing.T) {
	var next mem.Addr
	load := func(inMemory bool, names ...string) (assemblies []heap.Assembly) {
		for _, name := range names {
			next++
			assemblies = append(assemblies, heap.Assembly{Name: name, Address: next, InMemory: inMemory, Metadata: 10})
		}
		return assemblies
	}
	common := load(false, "common.dll")
	found := FindInDomains([]heap.Domain{
		{Metadata: 1, Assemblies: slices.Concat(common, load(true, "twice.dll", "twice.dll"), load(true, numbered("x%d.dll", 100)...))},
		{Metadata: 1, Assemblies: slices.Concat(common, load(false, "a.dll"))},
		{Metadata: 1, Assemblies: slices.Concat(common, load(false, "b.dll"))},
		{Metadata: 1, Assemblies: slices.Concat(common, load(false, "c.dll"))},
	})
	if len(found.Leaks) != 1 || found.Leaks[0].Evidence != Piled || found.Leaks[0].Count != 102 {
		t.Errorf("leaks: %+v", found.Leaks)
	}
	found.Leaks = nil
	if diff := cmp.Diff(DomainFindings{Metadata: []int64{1031, 11, 11, 11}, Duplicates: []Duplicate{{"twice.dll", 2}}}, found); diff != "" {
		t.Error(diff)
	}
}
