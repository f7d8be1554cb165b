package findings

import (
	"cmp"
	"time"

	"corewalk/internal/model"
)

// run is the collections from one of them up to now.
type run struct {
	collections  []model.Collection
	paused, span time.Duration
	fulls        int
}

func runOf(collections []model.Collection, now time.Duration) run {
	r := run{collections: collections, span: now - collections[0].Start}
	for _, collection := range collections {
		r.paused += cmp.Or(collection.End, now) - collection.Start
		if collection.Full {
			r.fulls++
		}
	}
	return r
}

// surplus is by how much the pauses exceed the time that the program had.
func (r run) surplus() time.Duration { return 2*r.paused - r.span }

// costliestRun returns the run with the greatest surplus, which begins where the trouble did. It is empty if none has any.
func costliestRun(collections []model.Collection, now time.Duration) (costliest run) {
	for i := range collections {
		if r := runOf(collections[i:], now); r.surplus() > costliest.surplus() {
			costliest = r
		}
	}
	return costliest
}

// isSteady reports whether the first and the last full collection left about as much. Otherwise the heap is
// just being filled, or has recovered.
func (r run) isSteady() bool {
	const mostChange = 1.25
	var first, last float64
	for _, collection := range r.collections {
		if collection.Full && collection.Left != 0 {
			first, last = cmp.Or(first, float64(collection.Left)), float64(collection.Left)
		}
	}
	return last <= first*mostChange && first <= last*mostChange
}
