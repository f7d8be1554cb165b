package hprof_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/mem"
)

// The ids of the classes that newDump describes, and of the first object.
const (
	objectClass mem.Addr = 0x1000 + 0x100*iota
	nodeClass
	nodesClass
	firstObject
)

// newDump begins with a class Node, which has a reference and an int.
func newDump(version string) *hproftest.Builder {
	b := hproftest.New(version, 8)
	b.Class(hproftest.Class{ID: objectClass, Name: "java/lang/Object"})
	b.Class(hproftest.Class{ID: nodeClass, Super: objectClass, Name: "a/Node", Fields: nodeFields})
	b.Class(hproftest.Class{ID: nodesClass, Super: objectClass, Name: "[La/Node;"})
	return b
}

var nodeFields = []hprof.Field{{Name: "next", Type: hprof.Reference}, {Name: "value", Type: hprof.Int}}

func addNode(b *hproftest.Builder, id mem.Addr) {
	b.Instance(id, nodeClass, b.IDs(0), hproftest.U32(uint32(id)))
}

func nodeID(number int) mem.Addr { return firstObject + 24*mem.Addr(number) }

func addNodes(b *hproftest.Builder, from, to int) {
	for i := from; i < to; i++ {
		addNode(b, nodeID(i))
	}
}

// open also checks what holds for any file.
func open(t *testing.T, data []byte) *hprof.File {
	t.Helper()
	f, err := hprof.Open(t.Context(), data, nil)
	if err != nil {
		t.Fatal(err)
	}
	checkPromises(t, f)
	return f
}

func objects(f *hprof.File) (all []hprof.Object) {
	for part := range f.Parts {
		for o := range f.Objects(part) {
			all = append(all, *o)
		}
	}
	return all
}

func checkPromises(t *testing.T, f *hprof.File) {
	t.Helper()
	seen := map[mem.Addr]bool{}
	checkID := func(id mem.Addr) {
		if seen[id] || id%8 != 0 || !slices.ContainsFunc(f.Ranges, func(r mem.Range) bool { return r.Contains(id) }) {
			t.Fatalf("the id %v is repeated, unaligned or outside %v", id, f.Ranges)
		}
		seen[id] = true
	}
	sizes := make([]int, len(f.Classes))
	for i, class := range f.Classes {
		if class.ID != 0 {
			checkID(class.ID)
		}
		for depth, c := 0, class; c != nil; depth, c = depth+1, c.Super {
			if depth > len(f.Classes) || class.Index != i || c.Name == "" {
				t.Fatalf("the class %+v is its own superclass, or lacks its index or name", class)
			}
			for _, field := range c.Fields {
				sizes[i] += field.Type.Width(f.IDSize)
			}
		}
	}
	walked, grouped := map[hprof.Group][2]int64{}, map[hprof.Group][2]int64{}
	for _, o := range objects(f) {
		checkID(o.ID)
		leftOut := len(o.Data) == 0 && o.Class.Element > hprof.Reference
		if len(o.Data) != sizes[o.Class.Index]+o.Length*o.Class.Element.Width(f.IDSize) && !leftOut {
			t.Fatalf("the %s at %v has %d bytes", o.Class.Name, o.ID, len(o.Data))
		}
		if found, ok := f.Find(o.ID); !ok || found.Class != o.Class || !bytes.Equal(found.Data, o.Data) {
			t.Fatalf("Find gives %+v for %+v", found, o)
		}
		key := hprof.Group{Class: o.Class, Length: o.Length % hprof.LengthModulus}
		walked[key] = [2]int64{walked[key][0] + 1, walked[key][1] + int64(o.Length)}
	}
	groups, ok := f.Groups()
	for _, g := range groups {
		key := hprof.Group{Class: g.Class, Length: g.Length}
		grouped[key] = [2]int64{grouped[key][0] + g.Count, grouped[key][1] + g.Elements}
	}
	if ok && !maps.Equal(walked, grouped) {
		t.Fatalf("the groups are %v, and the objects %v", grouped, walked)
	}
}

// wantContents takes the counts of objects by class, and a part of the text of each gap.
func wantContents(t *testing.T, f *hprof.File, want map[string]int, gaps ...string) {
	t.Helper()
	got := map[string]int{}
	for _, o := range objects(f) {
		got[o.Class.Name]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the objects are %v, want %v", got, want)
	}
	var texts []string
	for _, gap := range f.Gaps {
		texts = append(texts, fmt.Sprintf("%s: %v", gap.What, gap.Why))
	}
	if !slices.EqualFunc(texts, gaps, strings.Contains) {
		t.Errorf("the gaps are %q, want %q", texts, gaps)
	}
}

func nodes(count int) map[string]int { return map[string]int{"a.Node": count} }
