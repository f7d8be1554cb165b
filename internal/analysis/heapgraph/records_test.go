package heapgraph

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

func TestEntriesHoldAnyOperand(t *testing.T) {
	for shift := range 33 {
		for _, operand := range []int64{1<<shift - 1, 1 << shift, -1 << shift, -1<<shift - 1} {
			e := newEntry(5, operand)
			e = e&(1<<(8*e.size())-1) | math.MaxUint64/3<<(8*e.size()) // the bytes that follow it
			if e.operand() != operand || e.skip() != 5 || e.isLast() || e.size() > maxEntrySize {
				t.Errorf("%d comes back as %d, in %d bytes", operand, e.operand(), e.size())
			}
		}
	}
}

// variedHeap has shapes both common and rare, sparse slots, and an array whose record is longer than a chunk.
func variedHeap() *fakeHeap {
	const count = 50_000
	random := rand.New(rand.NewPCG(2, 2))
	refs := make([][]int, count)
	for i := range refs {
		for range random.IntN(4) {
			refs[i] = append(refs[i], slices.Repeat([]int{-1}, random.IntN(12))...)
			refs[i] = append(refs[i], (i+1+random.IntN(1<<random.IntN(15)))%count)
		}
	}
	for len(refs[7]) < chunkSize/3+count {
		refs[7] = append(refs[7], count-1-len(refs[7])%1000)
	}
	return &fakeHeap{
		count: count, refsOf: func(i int) []int { return refs[i] },
		classOf: func(i int) heap.ClassID { return heap.ClassID(i % 7) }, sizeOf: func(i int) mem.Offset { return heap.Unit << (i % 31) },
	}
}

func checkRecords(t *testing.T, g *Graph, m *fakeHeap) {
	t.Helper()
	for i := range m.count {
		if class, size := g.shapeOf(node(i)); class != m.classOf(i) || size != m.sizeOf(i) {
			t.Fatalf("object %d has class %d and size %d", i, class, size)
		}
		var refs []int
		for slot, target := range g.slots(node(i)) {
			refs = append(append(refs, slices.Repeat([]int{-1}, int(slot)-len(refs))...), int(target))
		}
		if !slices.Equal(refs, m.refsOf(i)) {
			t.Fatalf("object %d has other references", i)
		}
	}
}

func TestRecordsHoldTheHeap(t *testing.T) {
	m := variedHeap()
	checkRecords(t, graphOf(t, m), m)
}

// A short reach stands for the billions of references that would pass the real one.
func TestRecordsPastTheReachOfAHead(t *testing.T) {
	m := variedHeap()
	g := must(t, func() (*Graph, error) { return build(t.Context(), m, newSpace(t), chunkSize/2, nil) })
	if g.alignShift == 0 {
		t.Error("the records are not aligned")
	}
	checkRecords(t, g, m)
	if _, err := build(t.Context(), m, newSpace(t), 1, nil); !errors.Is(err, errOutOfReach) {
		t.Errorf("got %v", err)
	}
}

func newSpace(t *testing.T) *spill.Space {
	t.Helper()
	space := spill.New(0)
	t.Cleanup(space.Close)
	return space
}
