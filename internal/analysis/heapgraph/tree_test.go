package heapgraph

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// collectingHeap is a fakeHeap in which an Owner is a map whose nodes are Plain, and a List wraps a map or has an array.
type collectingHeap struct{ *fakeHeap }

var fakeStructures = &lang.Structures{ByClass: map[string]*lang.Structure{
	"map":  {Key: "key", Values: []string{"value"}, Links: []string{"table", "next"}},
	"list": {ValueArray: "items", Wraps: "inner", KeyArray: "keys"},
}}

func (m collectingHeap) Slots(class heap.ClassID) heap.Slots {
	fields := func(class string, names ...string) (fields []lang.DeclaredField) {
		for _, name := range names {
			fields = append(fields, lang.DeclaredField{Class: class, Name: name})
		}
		return fields
	}
	return heap.Slots{Structures: fakeStructures, Fields: map[heap.ClassID][]lang.DeclaredField{
		ownerClass: fields("map", "table", "other", "next"), plainClass: fields("node", "key", "value", "next"),
		listClass: fields("list", "items", "inner", "keys"), arrayClass: {{}},
	}[class]}
}

// unreadable has no values.
type unreadable struct{ model.Objects }

func (unreadable) TypeOf(model.Ref) (*model.Type, error) { return nil, errors.ErrUnsupported }
func (unreadable) Address(o model.Ref) (mem.Addr, error) { return mem.Addr(o), nil }

func treeOf(t *testing.T, h heap.Heap) *Tree {
	t.Helper()
	g := must(t, func() (*Graph, error) { return Build(t.Context(), h, newSpace(t), nil) })
	values := lang.NewExpander(unreadable{}, &lang.Language{}, func(error) {})
	return must(t, func() (*Tree, error) { return g.Tree(t.Context(), values, nil) })
}

func randomCollections(seed uint64) collectingHeap {
	random := rand.New(rand.NewPCG(seed, 2))
	m := randomModel(random)
	classes := make([]heap.ClassID, m.count)
	for i := range classes {
		classes[i] = []heap.ClassID{plainClass, plainClass, plainClass, ownerClass, arrayClass, listClass, itemClass}[random.IntN(7)]
	}
	// Each object also has two leaves of its own, which may come before its references.
	count, refsOf, sizeOf := m.count, m.refsOf, m.sizeOf
	refs := make([][]int, 3*count)
	for i := range count {
		refs[i] = append([]int{count + i, 2*count + i}[:random.IntN(3)], refsOf(i)...)
	}
	classes = append(classes, slices.Repeat([]heap.ClassID{itemClass}, 2*count)...)
	m.count, m.refsOf, m.sizeOf = 3*count, func(i int) []int { return refs[i] }, func(i int) mem.Offset { return sizeOf(i % count) }
	m.classOf = func(i int) heap.ClassID { return classes[i] }
	return collectingHeap{m}
}

func numberOf(o Object) int { return int(o.node) }

// freedWith goes by the definition.
func freedWith(m *fakeHeap, removed int) map[int]bool {
	freed, alive := map[int]bool{}, reachable(m, -1)
	for i, survives := range reachable(m, removed) {
		if alive[i] && !survives {
			freed[i] = true
		}
	}
	return freed
}

func sizeOfAll(m *fakeHeap, objects map[int]bool) (bytes mem.Offset) {
	for i := range objects {
		bytes += m.sizeOf(i)
	}
	return bytes
}

// In any graph, even one that only looks like collections, the children and hidden parts divide what an object retains.
func TestChildrenDivideWhatIsRetained(t *testing.T) {
	var entries, hidden int64
	for seed := range uint64(150) {
		m := randomCollections(seed)
		tree, freed := treeOf(t, m), map[int]map[int]bool{-1: {}}
		for i, alive := range reachable(m.fakeHeap, -1) {
			if freed[i] = freedWith(m.fakeHeap, i); alive {
				freed[-1][i] = true
			}
		}
		for i := -1; i < m.count; i++ {
			var of *Object
			left := maps.Clone(freed[i])
			if i >= 0 {
				of = new(tree.object(node(i)))
				if bytes, alive := tree.Retained(addrOf(i)); bytes != sizeOfAll(m.fakeHeap, left) || alive != freed[-1][i] {
					t.Fatalf("seed %d: %d retains %d, %v", seed, i, bytes, alive)
				}
				delete(left, i)
			}
			remove := func(child Child) {
				own, before := freed[numberOf(child.Object)], len(left)
				if maps.DeleteFunc(left, func(j int, _ bool) bool { return own[j] }); before-len(left) != len(own) {
					t.Fatalf("seed %d: not all that %+v retains is left of %d", seed, child, i)
				}
			}
			children := tree.Children(of, Page{Limit: m.count})
			for _, child := range children.Listed {
				if remove(child); child.Key != nil {
					remove(*child.Key)
					entries++
				}
			}
			if rest := (heap.Amount{Count: int64(len(left)), Bytes: int64(sizeOfAll(m.fakeHeap, left))}); rest != children.Hidden || children.Others != (heap.Amount{}) {
				t.Fatalf("seed %d: %+v is left of %d, whose children are %+v", seed, rest, i, children)
			}
			hidden += children.Hidden.Count
		}
	}
	if entries < 20 || hidden < 100 {
		t.Errorf("only %d entries and %d parts were met", entries, hidden)
	}
}

func TestPagesOfChildrenAreTheSameOncePrepared(t *testing.T) {
	for seed := range uint64(30) {
		m := randomCollections(seed)
		tree, prepared := treeOf(t, m), treeOf(t, m)
		if err := prepared.prepare(t.Context(), 2); err != nil || len(prepared.listings) == 0 {
			t.Fatal(len(prepared.listings), err)
		}
		for i := range m.count {
			of := new(tree.object(node(i)))
			all := tree.Children(of, Page{Limit: m.count}).Listed
			for offset := range len(all) + 2 {
				page := Page{Offset: offset, Limit: 2}
				got := tree.Children(of, page)
				diff := cmp.Diff(all[min(offset, len(all)):min(offset+2, len(all))], got.Listed, cmp.AllowUnexported(Object{}), cmpopts.EquateEmpty())
				if diff += cmp.Diff(got, prepared.Children(of, page), cmp.AllowUnexported(Object{})); diff != "" || int(got.Others.Count) != len(all)-len(got.Listed) {
					t.Fatalf("seed %d, object %d, offset %d: %+v\n%s", seed, i, offset, got, diff)
				}
			}
		}
	}
}

func TestReferrersAreComplete(t *testing.T) {
	for seed := range uint64(30) {
		m := randomModel(rand.New(rand.NewPCG(seed, 3)))
		tree, alive, want := treeOf(t, m), reachable(m, -1), make([][]string, m.count)
		for _, i := range m.roots {
			want[i] = append(want[i], fmt.Sprint("root ", i))
		}
		for _, first := range []bool{true, false} {
			for from := range m.count {
				for slot, to := range m.refsOf(from) {
					if to >= 0 && alive[from] == first {
						want[to] = append(want[to], fmt.Sprint(from, " ", heap.Slot(slot)))
					}
				}
			}
		}
		tree.lister.slotsOf(plainClass).Fields = []lang.DeclaredField{{Name: "0"}, {Name: "1"}, {Name: "2"}, {Name: "3"}, {Name: "4"}, {Name: "5"}}
		for to := range m.count {
			var got []string
			for offset, count := 0, 1; offset < count; offset += 2 {
				var page []Referrer
				page, count, _ = tree.Referrers(t.Context(), tree.object(node(to)), Page{Offset: offset, Limit: 2})
				for _, r := range page {
					if r.Object != nil {
						r.Label = fmt.Sprint(numberOf(*r.Object), " ", r.Label)
					}
					got = append(got, slices.Repeat([]string{r.Label}, max(r.Repeats, 1))...)
				}
			}
			if diff := cmp.Diff(want[to], got); diff != "" {
				t.Fatalf("seed %d, object %d (-want +got):\n%s", seed, to, diff)
			}
		}
	}
}

func TestPathLosesOnlyItsMiddle(t *testing.T) {
	const length = 3 * farHops
	for name, slotOf := range map[string]func(int) int{"one field": func(int) int { return 0 }, "two in turn": func(i int) int { return i % 2 }} {
		tree := treeOf(t, &fakeHeap{
			count: length + 2, roots: []int{0}, classOf: func(int) heap.ClassID { return arrayClass }, sizeOf: func(int) mem.Offset { return 16 },
			refsOf: func(i int) []int { return []int{-1, min(i+1, length)}[1-slotOf(i):] },
		})
		if err := tree.Prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, to := range []int{0, 1, nearHops, nearHops + 1, maxSteps + 5, farHops + nearHops, length} {
			hops, at := must(t, func() ([]Hop, error) { return tree.Path(t.Context(), tree.object(node(to))) }), -1
			for i, hop := range hops {
				at += hop.Omitted + hop.Repeats
				if want := fmt.Sprintf("[%d]", slotOf(at-1)); numberOf(hop.Object) != at || i > 0 && hop.Label != want {
					t.Fatalf("%s, to %d: the hop to %d is %+v", name, to, at, hop)
				}
			}
			if at != to || len(hops) > maxSteps+1 {
				t.Errorf("%s: the path to %d ends at %d after %d hops", name, to, at, len(hops))
			}
		}
		if hops, err := tree.Path(t.Context(), tree.object(length+1)); hops != nil || err != nil {
			t.Errorf("garbage has the path %+v, %v", hops, err)
		}
	}
}

func TestClassesRetainNothingTwice(t *testing.T) {
	for seed := range uint64(30) {
		m := randomCollections(seed)
		tree := treeOf(t, m)
		for by, nameOf := range map[Grouping]func(*heap.Class) string{ByClass: func(c *heap.Class) string { return c.Name }, ByPackage: packageOf} {
			freed := map[string]map[int]bool{}
			for i := range m.count {
				name := nameOf(&m.Classes()[m.classOf(i)])
				if freed[name] == nil {
					freed[name] = map[int]bool{}
				}
				maps.Copy(freed[name], freedWith(m.fakeHeap, i))
			}
			groups := must(t, func() ([]ClassGroup, error) { return tree.RetainedGroups(t.Context(), by) })
			for _, group := range groups {
				if want := sizeOfAll(m.fakeHeap, freed[group.Name]); mem.Offset(group.Retained) != want || len(groups) != len(freed) {
					t.Fatalf("seed %d: %+v should retain %d, as one of %d", seed, group, want, len(freed))
				}
			}
		}
	}
}

func TestPackageOf(t *testing.T) {
	for spelling, want := range map[heap.Spelling]string{
		{Name: "java.util.HashMap$Node"}:                                  "java.util",
		{Name: "a.Shop$$Lambda/0x01.2"}:                                   "a",
		{Name: "[[La.b.Cart;", Display: "a.b.Cart[][]"}:                   "a.b",
		{Name: "[LC;", Display: "C[]"}:                                    noPackage,
		{Name: "[[B", Display: "byte[][]"}:                                primitiveArrays,
		{Name: "A"}:                                                       noPackage,
		{Name: "System.Byte[]", Display: "byte[]"}:                        "System",
		{Name: "System.Collections.Generic.List`1+Enumerator[Shop.Cart]"}: "System.Collections.Generic",
	} {
		if got := packageOf(&heap.Class{Spelling: spelling}); got != want {
			t.Errorf("%s is in %q", spelling.Name, got)
		}
	}
}

func TestOutliersAndWhatStandsOut(t *testing.T) {
	const kb, mb = 1 << 10, 1 << 20
	repeat := func(count int, size mem.Offset) []mem.Offset { return slices.Repeat([]mem.Offset{size}, count) }
	for name, c := range map[string]struct {
		// items are those of one list. The rest of the heap is spread over many classes.
		items     []mem.Offset
		rest      mem.Offset
		outliers  int64
		standsOut bool
	}{
		"two of many":       {append(repeat(1500, kb), 9*mb, 7*mb), 0, 2, true},
		"thirty of many":    {append(repeat(1500, kb), repeat(30, mb)...), 0, 30, true},
		"under half":        {append(repeat(1500, 8*kb), 5*mb, 4*mb), 0, 0, true},
		"two of four":       {[]mem.Offset{kb, kb, 5 * mb, 4 * mb}, 0, 0, true},
		"all alike":         {repeat(50, mb), 0, 0, true},
		"a small heap":      {repeat(500, kb), 0, 0, false},
		"a modest share":    {repeat(5000, kb), 80 * mb, 0, false},
		"a tenth":           {repeat(5000, 2*kb), 80 * mb, 0, true},
		"huge in any heap":  {repeat(5000, 64*kb), 8000 * mb, 0, true},
		"few in a fraction": {append(repeat(500, kb), 3*mb, 3*mb), 80 * mb, 2, true},
	} {
		var s sketch
		m := s.heap(s.list(len(c.items)))
		const others = 40
		for range others {
			m.roots = append(m.roots, s.add(itemClass))
		}
		m.count = len(s.refs)
		m.sizeOf = func(i int) mem.Offset {
			if i >= m.count-others {
				return max(c.rest/others, 16)
			} else if i < len(c.items) {
				return c.items[i]
			}
			return 16
		}
		g := must(t, func() (*Graph, error) { return Build(t.Context(), manyClasses{m, others}, newSpace(t), nil) })
		leaks := must(t, func() (*Leaks, error) { return g.Leaks(t.Context(), MaxSuspects, nil) })
		few := orNone(leaks.Suspects[slices.IndexFunc(leaks.Suspects, func(s Suspect) bool { return s.Class.Name == "lib.List" })].Outliers)
		if few.Count != c.outliers || few.Count > 0 && few.Of != int64(len(c.items)) || leaks.StandsOut != c.standsOut {
			t.Errorf("%s: the outliers are %+v, and that one stands out is %v", name, few, leaks.StandsOut)
		}
	}
}

func orNone(few *Outliers) Outliers {
	if few == nil {
		return Outliers{}
	}
	return *few
}

// manyClasses gives each of the last objects a class of its own.
type manyClasses struct {
	*fakeHeap
	last int
}

func (m manyClasses) Classes() []heap.Class {
	classes := m.fakeHeap.Classes()
	for i := range m.last {
		classes = append(classes, heap.Class{Spelling: heap.Spelling{Name: fmt.Sprint("a.Other", i)}})
	}
	return classes
}

func (m manyClasses) NewWalker() heap.Walker {
	varied, known := *m.fakeHeap, len(m.fakeHeap.Classes())
	varied.classOf = func(i int) heap.ClassID {
		if fromEnd := m.count - 1 - i; fromEnd < m.last {
			return heap.ClassID(known + fromEnd)
		}
		return m.classOf(i)
	}
	return varied.NewWalker()
}

func TestNoHealthIsClaimedOfAFullOrDamagedHeap(t *testing.T) {
	quiet, lacking := Leaks{Reachable: heap.Amount{Bytes: 80}}, Leaks{Reachable: heap.Amount{Bytes: 80}, Gaps: danglingGaps(1)}
	got := []Conclusion{
		quiet.Conclusion(heap.Summary{Bytes: 150, Max: 200}), quiet.Conclusion(heap.Summary{Bytes: 90, Max: 100}),
		lacking.Conclusion(heap.Summary{Bytes: 80, NotWalked: 20}), lacking.Conclusion(heap.Summary{Bytes: 81}),
	}
	if want := []Conclusion{NothingStandsOut, HeapIsFull, TooMuchIsLost, NothingStandsOut}; !slices.Equal(got, want) {
		t.Errorf("the conclusions are %v", got)
	}
}

// A map that is large enough for all cores has every kind of node among its plain ones.
func TestEntriesOfALargeMap(t *testing.T) {
	const buckets = 3 * minShareOfWave
	var s sketch
	random, want := rand.New(rand.NewPCG(1, 4)), map[int]int{} // the key of each child, or -1
	table, shared := make([]int, buckets), s.add(itemClass)
	for i := range table {
		table[i] = -1
		for range random.IntN(4) {
			key, value, refs := s.add(itemClass), s.add(itemClass), []int{-1, -1, table[i]}
			switch random.IntN(8) {
			case 0:
				refs[0], want[key] = key, -1
			case 1:
				refs[0], refs[1], want[key] = key, key, -1
			case 2:
				refs, want[value], want[key] = []int{-1, value, table[i], key}, -1, -1
			case 3:
				s.refs[value], refs[1], want[value], want[shared] = []int{shared}, value, -1, -1
			default:
				refs[0], refs[1], want[value] = key, value, key
			}
			table[i] = s.add(plainClass, refs...)
		}
	}
	owner := s.add(ownerClass, s.add(arrayClass, table...))
	tree := treeOf(t, collectingHeap{s.heap(owner)})
	of, got := new(tree.object(node(owner))), map[int]int{}
	children := tree.Children(of, Page{Limit: len(s.refs)})
	bytes := of.Size + mem.Offset(children.Hidden.Bytes)
	for _, child := range children.Listed {
		if got[numberOf(child.Object)], bytes = -1, bytes+child.Retained; child.Key != nil {
			got[numberOf(child.Object)], bytes = numberOf(child.Key.Object), bytes+child.Key.Retained
		}
	}
	if !maps.Equal(want, got) || len(children.Listed) != len(want) || bytes != of.Retained {
		t.Errorf("%d children have %d bytes of %d, and should be %d", len(children.Listed), bytes, of.Retained, len(want))
	}
	if first := tree.Children(of, Page{Limit: 5}); !cmp.Equal(first.Listed, children.Listed[:5], cmp.AllowUnexported(Object{})) {
		t.Errorf("the first page is %+v", first)
	}
}
