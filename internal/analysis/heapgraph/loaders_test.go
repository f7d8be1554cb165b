package heapgraph

import (
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/heap"
	"corewalk/internal/model"
)

// withPlugIns has two loaders, which are the first two objects. Each has defined one class.
type withPlugIns struct{ *fakeHeap }

var plugInClasses = [2]heap.ClassID{ownerClass, itemClass}

func (m withPlugIns) Classes() []heap.Class {
	classes := m.fakeHeap.Classes()
	for i, class := range plugInClasses {
		classes[class].Definer = model.ClassLoader{Address: addrOf(i)}
	}
	return classes
}

// reach marks what some objects lead to, without entering those that are barred.
func (s *sketch) reach(from []int, barred func(int) bool) []bool {
	reached := make([]bool, len(s.refs))
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; !reached[n] && !barred(n) {
			reached[n], pending = true, append(pending, s.refs[n]...)
		}
	}
	return reached
}

func TestWhatLoadersRetain(t *testing.T) {
	const objects = 60
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s sketch
		for n := range objects {
			class := []heap.ClassID{plainClass, plainClass, plainClass, arrayClass, listClass, ownerClass, itemClass}[random.IntN(7)]
			refs := []int{random.IntN(objects), random.IntN(objects)}[:1+random.IntN(2)]
			if loader := slices.Index(plugInClasses[:], class); n < 2 {
				class = loaderClass
			} else if loader >= 0 {
				refs = append(refs, loader)
			}
			s.add(class, refs...)
		}
		roots := []int{2, 3, 4}
		g := must(t, func() (*Graph, error) { return Build(t.Context(), withPlugIns{s.heap(roots...)}, newSpace(t), nil) })
		loaded := &heap.Loaded{Loaders: []heap.Loader{{ClassLoader: model.ClassLoader{Address: addrOf(0)}}, {ClassLoader: model.ClassLoader{Address: addrOf(1)}}}}
		census := must(t, func() (*LoaderCensus, error) { return g.Loaders(t.Context(), loaded) })
		alive := s.reach(roots, func(int) bool { return false })
		for i, got := range census.Loaders {
			isMember := func(n int) bool { return n == i || s.classes[n] == plugInClasses[i] }
			others := slices.Clone(roots)
			for n := range objects {
				if alive[n] && (n == 1-i || s.classes[n] == plugInClasses[1-i]) {
					others = append(others, n)
				}
			}
			var want int64
			for n, stays := range s.reach(others, isMember) {
				if alive[n] && !stays {
					want += 16
				}
			}
			if got.Retained != want || (got.Reach == StronglyReached) != alive[i] || (len(got.Entries) > 0) != alive[i] {
				t.Errorf("seed %d, loader %d: %+v, want %d bytes and alive %v", seed, i, got, want, alive[i])
			}
		}
		census.Free()
	}
}
