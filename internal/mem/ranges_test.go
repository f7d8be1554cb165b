package mem_test

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"corewalk/internal/mem"
)

// bitsOf returns a set of addresses below 64 as a word, once it has checked the set's form.
func bitsOf(t *testing.T, set mem.Ranges) (word uint64) {
	t.Helper()
	for i, r := range set {
		if r.End <= r.Start || i > 0 && r.Start <= set[i-1].End {
			t.Fatalf("%v has ranges that are empty, touch or are out of order", set)
		}
		word |= (1<<r.Size() - 1) << r.Start
	}
	return word
}

func TestRangesAgreeWithBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyRange := func() (r mem.Range, word uint64) {
		r = mem.Span(mem.Addr(4+random.IntN(44)), mem.Offset(random.IntN(16)-3))
		return r, (1<<max(r.Size(), 0) - 1) << r.Start
	}
	anySet := func() (set mem.Ranges, word uint64) {
		var list []mem.Range
		for range random.IntN(7) {
			r, more := anyRange()
			list, word = append(list, r), word|more
		}
		return mem.Union(list), word
	}
	for range 5000 {
		a, inA := anySet()
		b, inB := anySet()
		r, inR := anyRange()
		got := [...]uint64{
			bitsOf(t, mem.Union(a, b)), bitsOf(t, a.Without(b)), bitsOf(t, a.Intersect(b)), bitsOf(t, a.Within(r)), bitsOf(t, a.Shifted(-3)),
			uint64(a.Size()), uint64(a.SizeWithin(r)),
		}
		want := [...]uint64{inA | inB, inA &^ inB, inA & inB, inA & inR, inA >> 3, uint64(bits.OnesCount64(inA)), uint64(bits.OnesCount64(inA & inR))}
		if got != want || a.Contains(r.Start) != (inA>>r.Start&1 == 1) {
			t.Fatalf("%v, %v and %v give %x, and not %x", a, b, r, got, want)
		}
	}
}
