package heapgraph

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// weakHeap is a fakeHeap whose references have strengths.
type weakHeap struct {
	*fakeHeap
	strengths map[[2]int]heap.Strength // by object and slot
	weakRoots []heap.Root
}

func (w *weakHeap) NewWalker() heap.Walker {
	return func(part int, into *heap.Batch) {
		for i := part * modelPart; i < min(w.count, (part+1)*modelPart); i++ {
			into.Add(addrOf(i), w.classOf(i), w.sizeOf(i))
			for slot, target := range w.refsOf(i) {
				if into.WithRefs {
					into.RefOf(w.strengths[[2]int{i, slot}], heap.Slot(slot), addrOf(target))
				}
			}
		}
	}
}

func (w *weakHeap) Roots() []heap.Root { return append(w.fakeHeap.Roots(), w.weakRoots...) }

func (w *weakHeap) graph(t *testing.T) *Graph {
	t.Helper()
	return must(t, func() (*Graph, error) { return Build(t.Context(), w, newSpace(t), nil) })
}

const unreachable = heap.Phantom + 1

// reachability improves each object's strength until nothing changes.
func (w *weakHeap) reachability() []heap.Strength {
	best := make([]heap.Strength, w.count)
	for i := range best {
		best[i] = unreachable
		for _, root := range w.Roots() {
			if root.Object == addrOf(i) {
				best[i] = min(best[i], root.Strength)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for i := range best {
			for slot, target := range w.refsOf(i) {
				if through := max(best[i], w.strengths[[2]int{i, slot}]); through < best[target] {
					best[target], changed = through, true
				}
			}
		}
	}
	return best
}

func randomWeakHeap(random *rand.Rand) *weakHeap {
	count := 1 + random.IntN(150)
	refs, anyWeak := make([][]int, count), func() heap.Strength { return heap.Soft + heap.Strength(random.IntN(4)) }
	w := &weakHeap{strengths: map[[2]int]heap.Strength{}, fakeHeap: &fakeHeap{
		count: count, refsOf: func(i int) []int { return refs[i] }, roots: []int{random.IntN(count)}, locals: []int{random.IntN(count)},
		classOf: func(i int) heap.ClassID { return heap.ClassID(i % 6) }, sizeOf: func(i int) mem.Offset { return 8 + mem.Offset(i%2)*8 },
	}}
	for i := range refs {
		for slot := range random.IntN(5) {
			refs[i] = append(refs[i], random.IntN(count))
			if random.IntN(2) == 0 {
				w.strengths[[2]int{i, slot}] = anyWeak()
			}
		}
	}
	for range random.IntN(3) {
		w.weakRoots = append(w.weakRoots, heap.Root{Object: addrOf(random.IntN(count)), Name: "handle", Strength: anyWeak()})
	}
	return w
}

type amountByStrength [unreachable + 1]heap.Amount

func amountsOf(rest NotStrong) (totals, ofHolders amountByStrength) {
	totals[unreachable], ofHolders[unreachable] = rest.Garbage, rest.Garbage
	for _, held := range rest.Held {
		totals[held.Strength] = held.Amount
		for _, holder := range held.Holders {
			ofHolders[held.Strength].Add(holder.Held)
		}
	}
	return totals, ofHolders
}

func TestStrengthsAgainstANaiveModel(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := randomWeakHeap(rand.New(rand.NewPCG(seed, 1)))
			g, best, last := w.graph(t), w.reachability(), w.count-1
			var ofAll, ofClass, ofLast amountByStrength
			for i, strength := range best {
				if strength != heap.Strong {
					one := heap.Amount{Count: 1, Bytes: int64(w.sizeOf(i))}
					ofAll[strength].Add(one)
					if w.classOf(i) == plainClass {
						ofClass[strength].Add(one)
					}
					if i == last {
						ofLast[strength] = one
					}
				}
			}
			leaks := must(t, func() (*Leaks, error) { return g.Leaks(t.Context(), MaxSuspects, nil) })
			if totals, _ := amountsOf(leaks.NotStrong); totals != ofAll {
				t.Errorf("all objects: got %v, want %v", totals, ofAll)
			}
			class := must(t, func() (*Paths, error) { return g.PathsTo(t.Context(), "a.Plain", 1000) }).NotStrong
			if totals, ofHolders := amountsOf(class); totals != ofClass || ofHolders != ofClass {
				t.Errorf("one class: got %v and by holders %v, want %v", totals, ofHolders, ofClass)
			}
			one := must(t, func() (*Paths, error) { return g.PathTo(t.Context(), addrOf(last)) }).NotStrong
			if totals, ofHolders := amountsOf(one); totals != ofLast || ofHolders != ofLast {
				t.Errorf("one object: got %v and by holders %v, want %v", totals, ofHolders, ofLast)
			}
		})
	}
}

// weakSketch builds a small model with soft references.
type weakSketch struct {
	sketch
	strengths map[[2]int]heap.Strength
}

func (s *weakSketch) soft(next ...int) int {
	reference := s.add(listClass, append([]int{s.add(itemClass, s.items(2)...)}, next...)...)
	s.strengths[[2]int{reference, 0}] = heap.Soft
	return reference
}

func (s *weakSketch) cache(entries int) int {
	references := make([]int, entries)
	for i := range references {
		references[i] = s.soft()
	}
	return s.add(listClass, s.add(arrayClass, references...))
}

func (s *weakSketch) holders(t *testing.T, roots ...int) (holders []string) {
	t.Helper()
	w := &weakHeap{strengths: s.strengths, fakeHeap: &fakeHeap{
		count: len(s.refs), roots: roots, classOf: func(i int) heap.ClassID { return s.classes[i] },
		sizeOf: func(int) mem.Offset { return 16 }, refsOf: func(i int) []int { return s.refs[i] },
	}}
	for _, held := range must(t, func() (*Leaks, error) { return w.graph(t).Leaks(t.Context(), 5, nil) }).NotStrong.Held {
		for _, h := range held.Holders {
			holders = append(holders, fmt.Sprintf("%d hold %d %s through %s", h.References, h.Held.Count, h.Contents[0].Name, h.Path.Steps[0].Name))
		}
	}
	return holders
}

func TestACacheIsOneHolder(t *testing.T) {
	s := &weakSketch{strengths: map[[2]int]heap.Strength{}}
	list := s.soft()
	for range 2999 {
		list = s.soft(list)
	}
	got := s.holders(t, s.add(ownerClass, s.cache(500), s.cache(2000), list, s.cache(1)))
	want := []string{"3000 hold 9000 a.Item through a.Owner.2", "2000 hold 6000 a.Item through a.Owner.1", "500 hold 1500 a.Item through a.Owner.0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReferencesUnderManyRootsAreGroupedByWhatHoldsThem(t *testing.T) {
	s := &weakSketch{strengths: map[[2]int]heap.Strength{}}
	var roots []int
	for range 400 {
		roots = append(roots, s.add(ownerClass, s.soft()))
	}
	if diff := cmp.Diff([]string{"400 hold 1200 a.Item through a.Owner.0"}, s.holders(t, roots...)); diff != "" {
		t.Error(diff)
	}
}
