package heapgraph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

// fakeHeap is a Heap whose object i lies at addrOf(i).
type fakeHeap struct {
	count   int
	classOf func(i int) heap.ClassID
	sizeOf  func(i int) mem.Offset
	// refsOf gives a target for each slot: -1 is null, and count or more is no object.
	refsOf        func(i int) []int
	roots, locals []int
}

const (
	plainClass heap.ClassID = iota
	ownerClass
	arrayClass
	scopeClass
	itemClass
	listClass
	loaderClass
)

const modelPart = 1000

// addrOf leaves a wide hole after the first part.
func addrOf(i int) mem.Addr { return 0x1000 + mem.Addr(i)*16 + mem.Addr(min(i/modelPart, 1))<<32 }

func (m *fakeHeap) Ranges() []mem.Range { return m.Parts() }

func (m *fakeHeap) Parts() []mem.Range {
	var parts []mem.Range
	for i := 0; i < m.count; i += modelPart {
		parts = append(parts, mem.Span(addrOf(i), modelPart*16))
	}
	return parts
}

func (m *fakeHeap) NewWalker() heap.Walker {
	return func(part int, into *heap.Batch) {
		for i := part * modelPart; i < min(m.count, (part+1)*modelPart); i++ {
			into.Add(addrOf(i), m.classOf(i), m.sizeOf(i))
			for slot, target := range m.refsOf(i) {
				if target >= 0 && into.WithRefs {
					into.Ref(heap.Slot(slot), addrOf(target))
				}
			}
		}
	}
}

func (m *fakeHeap) Classes() []heap.Class {
	return []heap.Class{
		{Spelling: heap.Spelling{Name: "a.Plain"}}, {Spelling: heap.Spelling{Name: "a.Owner"}}, {Spelling: heap.Spelling{Name: "[La.Item;", Display: "a.Item[]"}, Kind: heap.Array}, {Spelling: heap.Spelling{Name: "a.Scope"}, Kind: heap.Scope}, {Spelling: heap.Spelling{Name: "a.Item"}},
		{Spelling: heap.Spelling{Name: "lib.List"}, Library: true}, {Spelling: heap.Spelling{Name: "a.Loader"}, Kind: heap.Scope, Loader: true},
	}
}

func (m *fakeHeap) Roots() []heap.Root {
	var roots []heap.Root
	for _, i := range m.roots {
		roots = append(roots, heap.Root{Object: addrOf(i), Name: fmt.Sprint("root ", i), Handle: i%2 == 1})
	}
	for _, i := range m.locals {
		roots = append(roots, heap.Root{Object: addrOf(i), Name: "local", Local: true})
	}
	return roots
}

func (m *fakeHeap) SlotName(_ mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	return heap.Spelling{Name: fmt.Sprintf("%s.%d", m.Classes()[class].Name, slot)}
}

func (m *fakeHeap) Slots(class heap.ClassID) heap.Slots {
	slots := heap.Slots{Structures: &lang.Structures{}}
	if class == arrayClass {
		slots.Fields = []lang.DeclaredField{{}}
	}
	return slots
}

func (m *fakeHeap) Summary() heap.Summary { return heap.Summary{} }
func (m *fakeHeap) Gaps() []model.Gap     { return nil }

// sketch builds a small model.
type sketch struct {
	classes []heap.ClassID
	refs    [][]int
	locals  []int
}

func (s *sketch) add(class heap.ClassID, refs ...int) int {
	s.classes, s.refs = append(s.classes, class), append(s.refs, refs)
	return len(s.refs) - 1
}

func (s *sketch) items(count int) []int {
	items := make([]int, count)
	for i := range items {
		items[i] = s.add(itemClass)
	}
	return items
}

func (s *sketch) list(items int) int { return s.add(listClass, s.add(arrayClass, s.items(items)...)) }

func (s *sketch) graph(t *testing.T, roots ...int) *Graph {
	t.Helper()
	return graphOf(t, s.heap(roots...))
}

func (s *sketch) heap(roots ...int) *fakeHeap {
	return &fakeHeap{
		count: len(s.refs), roots: roots, locals: s.locals, classOf: func(i int) heap.ClassID { return s.classes[i] },
		sizeOf: func(int) mem.Offset { return 16 }, refsOf: func(i int) []int { return s.refs[i] },
	}
}

func graphOf(t *testing.T, m *fakeHeap) *Graph {
	t.Helper()
	return must(t, func() (*Graph, error) { return Build(t.Context(), m, newSpace(t), nil) })
}

func must[T any](t *testing.T, call func() (T, error)) T {
	t.Helper()
	value, err := call()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// reachable marks what the roots reach without passing through one object.
func reachable(m *fakeHeap, without int) []bool {
	seen := make([]bool, m.count)
	for stack := slices.Clone(m.roots); len(stack) > 0; {
		i := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; i >= 0 && i != without && !seen[i] {
			seen[i], stack = true, append(stack, m.refsOf(i)...)
		}
	}
	return seen
}

func randomModel(random *rand.Rand) *fakeHeap {
	count := 1 + random.IntN(80)
	refs, sizes := make([][]int, count), make([]mem.Offset, count)
	density, reach := 1+random.IntN(4), 2+random.IntN(count)
	for i := range refs {
		sizes[i] = heap.Unit << random.IntN(20)
		for range random.IntN(density + 1) {
			refs[i] = append(refs[i], (i+count+random.IntN(reach)-reach/3)%count)
		}
		if random.IntN(3) > 0 {
			refs[i] = append(refs[i], -1, (i+1)%count)
		}
	}
	m := &fakeHeap{count: count, classOf: func(int) heap.ClassID { return plainClass }, sizeOf: func(i int) mem.Offset { return sizes[i] }, refsOf: func(i int) []int { return refs[i] }}
	for range 1 + random.IntN(3) {
		m.roots = append(m.roots, random.IntN(count))
	}
	return m
}

func TestDominatorsEqualTheirDefinition(t *testing.T) {
	for seed := range uint64(1000) {
		m := randomModel(rand.New(rand.NewPCG(seed, 1)))
		g := graphOf(t, m)
		tree := must(t, func() (*dominatorTree, error) { return g.dominators(t.Context(), nil, false) })
		alive, vertexOf := reachable(m, -1), verticesOf(tree, m)
		for removed := range m.count {
			var freed mem.Offset
			for i, survives := range reachable(m, removed) {
				dominated := false
				for v := vertexOf[i]; v != 0; v = tree.dominator[v] {
					dominated = dominated || v == vertexOf[removed]
				}
				if dominated != (alive[i] && !survives) {
					t.Fatalf("seed %d: that %d dominates %d is %v", seed, removed, i, dominated)
				} else if dominated {
					freed += m.sizeOf(i)
				}
			}
			if got := tree.retained(vertexOf[removed]); alive[removed] && got != freed {
				t.Fatalf("seed %d: %d retains %d, want %d", seed, removed, got, freed)
			}
		}
	}
}

func leaksOf(t *testing.T, g *Graph) *Leaks {
	t.Helper()
	return must(t, func() (*Leaks, error) { return g.Leaks(t.Context(), 10, nil) })
}

func TestLongLists(t *testing.T) {
	for name, backwards := range map[string]bool{"singly linked": false, "doubly linked from both ends": true} {
		t.Run(name, func(t *testing.T) {
			count := 10_000_000
			if backwards && !testbed.Thorough() {
				count /= 10
			}
			links := make([]int, count+2)
			for i := range links {
				links[i] = i - 1
			}
			links[count+1] = -1
			m := &fakeHeap{count: count, roots: []int{0}, sizeOf: func(int) mem.Offset { return 16 }}
			m.classOf = func(i int) heap.ClassID { return heap.ClassID(1 - min(i, 1)) }
			m.refsOf = func(i int) []int {
				switch {
				case !backwards:
					return links[i+2 : i+3]
				case i == 0:
					return []int{1, count - 1}
				default:
					return []int{links[i+2], links[i]}
				}
			}
			g := graphOf(t, m)
			if got := leaksOf(t, g).Suspects; len(got) != 1 || got[0].Class.Name != "a.Owner" || got[0].Retained.Bytes != int64(16*count) {
				t.Errorf("got %+v", got)
			}
			middle := must(t, func() (*Paths, error) { return g.PathTo(t.Context(), addrOf(count/4)+3) })
			if diff := cmp.Diff(Path{heap.Spelling{Name: "root 0", Display: "root 0"}, []Step{{Spelling: heap.Spelling{Name: "a.Owner.0"}, Repeats: 1}, {Spelling: heap.Spelling{Name: "a.Plain.0"}, Repeats: count/4 - 1}}}, middle.Groups[0].Path); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// summary spells each suspect as its class, count, objects and path.
func summary(leaks *Leaks) []string {
	var lines []string
	for _, s := range leaks.Suspects {
		lines = append(lines, fmt.Sprint(s.Class.Name, " ", s.Count, " ", s.Retained.Count, " ", stepNames(s.Path)))
	}
	return lines
}

func TestSuspectsAreAccumulationPoints(t *testing.T) {
	for name, c := range map[string]struct {
		roots func(*sketch) []int
		want  []string
	}{
		"two collections behind a loader and a class": {
			func(s *sketch) []int {
				small, large := s.add(ownerClass, s.add(arrayClass, s.items(600)...)), s.add(ownerClass, s.add(arrayClass, s.items(900)...))
				return []int{s.add(scopeClass, s.add(scopeClass, small, -1, s.add(plainClass, large)))}
			},
			[]string{"a.Owner 1 902 [a.Scope.0 a.Scope.2 a.Plain.0]", "a.Owner 1 602 [a.Scope.0 a.Scope.0]"},
		},
		"a collection that a thread is iterating over": {
			func(s *sketch) []int {
				table := s.add(arrayClass, s.items(600)...)
				s.locals = []int{table, s.add(plainClass, table, 7)}
				return []int{s.add(scopeClass, s.add(ownerClass, table))}
			},
			[]string{"a.Owner 1 602 [a.Scope.0]"},
		},
		"a collection in a local variable": {
			func(s *sketch) []int {
				s.locals = []int{s.add(ownerClass, s.add(arrayClass, s.items(600)...))}
				return s.items(1)
			},
			[]string{"a.Owner 1 602 []"},
		},
		"an array in a static field": {
			func(s *sketch) []int { return []int{s.add(scopeClass, s.add(arrayClass, s.items(600)...))} },
			[]string{"[La.Item; 1 601 [a.Scope.0]"},
		},
		"objects in two collections": {
			func(s *sketch) []int {
				items := s.items(1200)
				return []int{s.add(arrayClass, items...), s.add(arrayClass, items...)}
			},
			[]string{"a.Item 1200 1200 [[La.Item;.599]"},
		},
		"a collection in each of many threads": {
			func(s *sketch) (threads []int) {
				for range 100 {
					threads = append(threads, s.add(ownerClass, s.add(plainClass, -1, s.list(300))))
				}
				return threads
			},
			[]string{"lib.List 100 30200 [a.Owner.0 a.Plain.1]"},
		},
		"a list whose links alternate": {
			func(s *sketch) []int {
				head := -1
				for range 500 {
					head = s.add(plainClass, s.add(itemClass, head))
				}
				return []int{s.add(ownerClass, head)}
			},
			[]string{"a.Owner 1 1001 []"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var s sketch
			roots := c.roots(&s)
			if diff := cmp.Diff(c.want, summary(leaksOf(t, s.graph(t, roots...)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPathsOfAClass(t *testing.T) {
	var s sketch
	s.items(3) // garbage
	sparse := slices.Concat(slices.Repeat([]int{-1}, 765), s.items(2))
	g := s.graph(t, s.add(ownerClass, s.items(1)...), s.add(arrayClass, sparse...))
	got := must(t, func() (*Paths, error) { return g.PathsTo(t.Context(), "item", 1) })
	want := &Paths{
		Groups: []PathGroup{{Class: heap.Spelling{Name: "a.Item"}, Address: addrOf(3), Amount: heap.Amount{Count: 2, Bytes: 32}, Path: Path{heap.Spelling{Name: "root 7", Display: "root 7"}, []Step{{Spelling: heap.Spelling{Name: "[La.Item;.765"}, Repeats: 1}}}}},
		Others: heap.Amount{Count: 1, Bytes: 16}, Unreachable: heap.Amount{Count: 3, Bytes: 48}, NotStrong: NotStrong{Garbage: heap.Amount{Count: 3, Bytes: 48}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := g.PathsTo(t.Context(), "Plain", 1); err == nil {
		t.Error("a class with no objects has paths")
	}
	if _, err := g.PathTo(t.Context(), addrOf(8)); err == nil {
		t.Error("an address past the last object has a path")
	}
}

func TestSuspectNamesItsClassLoaders(t *testing.T) {
	var s sketch
	var loaders []int
	for range 50 {
		loaders = append(loaders, s.add(loaderClass, s.list(20)))
	}
	got := leaksOf(t, s.graph(t, s.add(ownerClass, s.add(arrayClass, loaders...)))).Suspects[0].Loaders
	if len(got) != 1 || got[0].Name != "a.Loader" || got[0].Amount != (heap.Amount{Count: 50, Bytes: 800}) {
		t.Errorf("got %+v", got)
	}
}

func TestPathGroups(t *testing.T) {
	for name, c := range map[string]struct {
		roots func(*sketch) []int
		// Each group is its count, its number of roots if over one, and its path.
		want []string
	}{
		"two lists of one singleton": {
			func(s *sketch) []int { return []int{s.add(ownerClass, s.list(3), s.add(plainClass, s.list(101)))} },
			[]string{"101 0 [a.Owner.1 a.Plain.0 lib.List.0 [La.Item;.50]", "3 0 [a.Owner.0 lib.List.0 [La.Item;.1]"},
		},
		"one list among many has most": {
			func(s *sketch) []int { return []int{s.add(arrayClass, s.list(1), s.list(1), s.list(9))} },
			[]string{"11 0 [[La.Item;.2 lib.List.0 [La.Item;.3]"},
		},
		"the same variable in three threads": {
			func(s *sketch) []int {
				s.locals = []int{s.list(1), s.list(1), s.list(1)}
				return nil
			},
			[]string{"3 3 [lib.List.0 [La.Item;.0]"},
		},
		"a chain through two classes": {
			func(s *sketch) []int {
				head := -1
				for range 3 {
					head = s.add(plainClass, s.items(1)[0], s.add(ownerClass, head))
				}
				return []int{s.add(scopeClass, s.add(ownerClass, head))}
			},
			[]string{"3 0 [a.Scope.0 a.Owner.0 a.Plain.1 a.Owner.0 a.Plain.0]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var s sketch
			roots := c.roots(&s)
			g := s.graph(t, roots...)
			var got []string
			for _, held := range must(t, func() (*Paths, error) { return g.PathsTo(t.Context(), "a.Item", 5) }).Groups {
				got = append(got, fmt.Sprint(held.Count, " ", held.Roots, " ", stepNames(held.Path)))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnArrayThatAFrameHoldsIsBlamedOnItsOwner(t *testing.T) {
	var s sketch
	array := s.add(arrayClass, s.items(200)...)
	s.locals = []int{array, s.add(listClass, array)}
	g := s.graph(t)
	if top := must(t, func() (*Leaks, error) { return g.Leaks(t.Context(), 1, nil) }).Suspects[0]; top.Class.Name != "lib.List" || top.Retained.Count != 202 {
		t.Errorf("the suspect is %+v", top)
	}
}

// reloaded has two classes of one name, as from two loaders. The field of the first is the second of the other.
type reloaded struct{ *fakeHeap }

func (m reloaded) Classes() []heap.Class {
	classes := m.fakeHeap.Classes()
	classes[ownerClass] = classes[plainClass]
	return classes
}

func (m reloaded) SlotName(object mem.Addr, class heap.ClassID, slot heap.Slot) heap.Spelling {
	if class == ownerClass {
		class, slot = plainClass, slot-1
	}
	return m.fakeHeap.SlotName(object, class, slot)
}

func TestPathsThroughCopiesOfAClassAreOneGroup(t *testing.T) {
	var s sketch
	root := s.add(arrayClass, s.add(plainClass, s.add(itemClass)), s.add(ownerClass, -1, s.add(itemClass)))
	g := must(t, func() (*Graph, error) { return Build(t.Context(), reloaded{s.heap(root)}, newSpace(t), nil) })
	if groups := must(t, func() (*Paths, error) { return g.PathsTo(t.Context(), "a.Item", 5) }).Groups; len(groups) != 1 || groups[0].Count != 2 {
		t.Errorf("the groups are %+v", groups)
	}
}

func TestOnlyReachableObjectsMayNotDangle(t *testing.T) {
	var s sketch
	sound, broken := s.add(plainClass), s.add(plainClass, 99)
	if gaps := leaksOf(t, s.graph(t, sound)).Gaps; len(gaps) != 0 {
		t.Errorf("garbage gives %v", gaps)
	}
	if gaps := leaksOf(t, s.graph(t, broken)).Gaps; len(gaps) != 1 {
		t.Errorf("a broken reference gives %v", gaps)
	}
}

func TestCancelledWalkGivesNoAnswer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Count(ctx, randomModel(rand.New(rand.NewPCG(1, 1))), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDiffAddsUpClassesOfOneName(t *testing.T) {
	before := []ClassCount{classCount("Same", 1, 8), classCount("Gone", 2, 32), classCount("Twin", 1, 16)}
	after := []ClassCount{classCount("Twin", 2, 32), classCount("Twin", 1, 16), classCount("Same", 1, 8)}
	want := []ClassChange{
		{ClassCount: classCount("Twin", 3, 48), Change: heap.Amount{Count: 2, Bytes: 32}},
		{ClassCount: classCount("Gone", 0, 0), Change: heap.Amount{Count: -2, Bytes: -32}},
	}
	if diff := cmp.Diff(want, Diff(before, after, true)); diff != "" {
		t.Error(diff)
	}
}

func TestDiffMatchesStableNamesOnlyAcrossProcesses(t *testing.T) {
	before, after := classCount("Lambda/0x10", 1, 16), classCount("Lambda/0x20", 3, 48)
	before.Stable.Name, after.Stable.Name = "Lambda", "Lambda"
	got := Diff([]ClassCount{before}, []ClassCount{after}, false)
	if len(got) != 1 || got[0].Name != "Lambda" || got[0].Change.Count != 2 {
		t.Errorf("two processes give %+v", got)
	}
	if got := Diff([]ClassCount{before}, []ClassCount{after}, true); len(got) != 2 || got[0].Name != after.Name {
		t.Errorf("one process gives %+v", got)
	}
}

func classCount(name string, count, bytes int64) ClassCount {
	return ClassCount{heap.Class{Spelling: heap.Spelling{Name: name}}, heap.Amount{Count: count, Bytes: bytes}}
}

func stepNames(path Path) (names []string) {
	for _, step := range path.Steps {
		names = append(names, step.Name)
	}
	return names
}

func TestSuspectWithMostOfTheHeapIsDominant(t *testing.T) {
	for items, want := range map[int]model.Health{600: model.HealthGood, 601: model.HealthWarning} {
		var s sketch
		m := s.heap(s.list(items), s.list(600))
		m.sizeOf = func(int) mem.Offset { return 4 << 10 }
		leaks := leaksOf(t, graphOf(t, m))
		if leaks.Suspects[0].Dominant != (want == model.HealthWarning) || leaks.Suspects[1].Dominant || leaks.Health(model.HealthGood) != want {
			t.Errorf("%d items beside 600 give %+v", items, leaks.Suspects)
		}
		if got := leaks.Health(model.HealthAlarm); got != model.HealthAlarm {
			t.Errorf("the heap turns an alarm into %v", got)
		}
	}
}
