package heapgraph

import (
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// iterativeDominators is the algorithm of Cooper, Harvey and Kennedy. Object m.count stands for the roots, and
// the dominator of an unreachable object is -1.
func iterativeDominators(m *fakeHeap) []int {
	root := m.count
	sources, finished := make([][]int, root+1), make([]int, root+1)
	var order []int
	var search func(v int, targets []int)
	search = func(v int, targets []int) {
		finished[v] = -1
		for _, w := range targets {
			if sources[w] = append(sources[w], v); finished[w] == 0 {
				search(w, m.refsOf(w))
			}
		}
		order = append(order, v)
		finished[v] = len(order)
	}
	search(root, m.roots)
	dominator := append(slices.Repeat([]int{-1}, root), root)
	common := func(a, b int) int {
		for a != b {
			if finished[a] < finished[b] {
				a = dominator[a]
			} else {
				b = dominator[b]
			}
		}
		return a
	}
	for changed := true; changed; {
		changed = false
		for _, w := range slices.Backward(order[:len(order)-1]) {
			above := -1
			for _, v := range sources[w] {
				if dominator[v] >= 0 && above < 0 {
					above = v
				} else if dominator[v] >= 0 {
					above = common(above, v)
				}
			}
			dominator[w], changed = above, changed || dominator[w] != above
		}
	}
	return dominator
}

// verticesOf gives each object's vertex, and then that of the roots.
func verticesOf(tree *dominatorTree, m *fakeHeap) []vertex {
	vertexOf := make([]vertex, m.count+1)
	for v := vertex(1); int(v) < len(tree.dominator); v++ {
		vertexOf[tree.nodeOf.at(v)] = v
	}
	return vertexOf
}

// tangledHeap is a tree with wide arrays. One object in so many has another edge, which mostly leads to one nearby.
func tangledHeap(random *rand.Rand, count, oneIn int) *fakeHeap {
	refs := make([][]int, count)
	for i := 1; i < count; i++ {
		above := i/2 + random.IntN(i-i/2)
		if i%5 == 0 {
			above = random.IntN(min(i, 3))
		}
		if i%1000 != 999 {
			refs[above] = append(refs[above], i)
		}
		if random.IntN(oneIn) == 0 {
			refs[i] = append(refs[i], max(above-random.IntN(3), 0))
		} else if random.IntN(10*oneIn) == 0 {
			refs[i] = append(refs[i], random.IntN(count))
		}
	}
	return &fakeHeap{
		count: count, roots: []int{count / 2, 0, count / 3}, refsOf: func(i int) []int { return refs[i] },
		classOf: func(int) heap.ClassID { return plainClass }, sizeOf: func(i int) mem.Offset { return heap.Unit << (i % 18) },
	}
}

func TestDominatorsOfLargeHeapsEqualAnotherAlgorithms(t *testing.T) {
	for seed, size := range []struct{ count, oneIn int }{{3_000, 1}, {10_000, 3}, {40_000, 30}, {40_000, 1_000}, {1_100_000, 3}} {
		count := size.count
		m := tangledHeap(rand.New(rand.NewPCG(uint64(seed), 3)), count, size.oneIn)
		tree := must(t, func() (*dominatorTree, error) {
			return graphOf(t, m).dominators(t.Context(), nil, false)
		})
		vertexOf := verticesOf(tree, m)
		retained := make([]mem.Offset, len(tree.dominator))
		for i, want := range iterativeDominators(m)[:count] {
			if v := vertexOf[i]; (want < 0) != (v == 0) || v != 0 && tree.dominator[v] != vertexOf[want] {
				t.Fatalf("of %d objects, %d is not dominated by %d", count, i, want)
			} else if v != 0 {
				retained[v] = m.sizeOf(i)
			}
		}
		for v, above := range slices.Backward(tree.dominator) {
			if got := tree.retained(vertex(v)); got != retained[v] {
				t.Fatalf("of %d objects, vertex %d retains %d, want %d", count, v, got, retained[v])
			}
			retained[above] += retained[v]
		}
	}
}
