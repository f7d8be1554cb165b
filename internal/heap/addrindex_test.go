package heap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

func TestIndexNumbersObjectsByAddress(t *testing.T) {
	const size = 1 << 18
	random := rand.New(rand.NewPCG(1, 1))
	ranges := []mem.Range{mem.Span(0x1008, size), mem.Span(1<<20, size), mem.Span(1<<40, size)}
	set := NewAddrSet(ranges)
	var objects []mem.Addr
	var refs []Reference
	for _, r := range ranges {
		for addr := r.Start; addr < r.End; addr += mem.Addr(1+random.IntN(1<<random.IntN(13))) * Unit {
			set.Add(addr)
			objects = append(objects, addr)
			refs = append(refs, Reference{Target: addr}, Reference{Target: addr + 4}, Reference{Target: addr + Unit}, Reference{Target: addr << 30})
		}
	}
	space := spill.New(0)
	defer space.Close()
	index, numbers := set.Index(), make([]uint32, len(refs))
	numbering, free := index.Numbering(space)
	defer free()
	numbering.NumberTargets(refs, numbers)
	if index.Len() != len(objects) {
		t.Errorf("%d objects, want %d", index.Len(), len(objects))
	}
	for i, ref := range refs {
		want, isObject := slices.BinarySearch(objects, ref.Target)
		rank, found := index.Rank(ref.Target)
		if !isObject && (found || numbers[i] != NoObject) {
			t.Fatalf("%v has a number", ref.Target)
		} else if isObject && (!found || int(rank) != want || numbers[i] != rank || index.Addr(rank) != ref.Target) {
			t.Fatalf("%v has the numbers %d and %d, want %d", ref.Target, rank, numbers[i], want)
		}
	}
}
