package inspect

import (
	"context"
	"fmt"

	"corewalk/internal/analysis/memory"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// HeapSide is one of the two heaps that DiffHeaps compares.
type HeapSide struct {
	*HeapCensus
	footprint *model.Footprint
}

// HeapSide counts the heap's objects, and notes how much memory is outside it.
func (t *Target) HeapSide(ctx context.Context) (*HeapSide, error) {
	census, err := t.HeapClasses(ctx)
	if err != nil {
		return nil, err
	}
	return &HeapSide{census, t.source.Footprint()}, nil
}

// outsideHeap returns nil unless a search for a leak should begin outside the heap.
func outsideHeap(footprint *model.Footprint) *report.OutsideHeap {
	split, known := memory.SplitOf(footprint)
	if !known || !split.MostlyOutside() {
		return nil
	}
	return &report.OutsideHeap{
		Summary: fmt.Sprintf("Most memory is outside the heap: %s, while the heap takes %s", split.SpellOutside(), split.SpellHeap()),
		Bytes:   split.Outside, Next: "`corewalk memory` says where it went.",
	}
}

// growthOutsideHeap returns nil unless more has grown outside the heap than in it. If only the later side can tell
// how much is outside, it goes by that.
func growthOutsideHeap(before, after *HeapSide) *report.OutsideHeap {
	was, knowsBefore := memory.SplitOf(before.footprint)
	is, knowsAfter := memory.SplitOf(after.footprint)
	if !knowsBefore {
		return outsideHeap(after.footprint)
	}
	if !knowsAfter || !memory.GrewOutside(was, is, after.Heap.Bytes-before.Heap.Bytes) {
		return nil
	}
	return &report.OutsideHeap{
		Summary: fmt.Sprintf("Most growth is outside the heap: memory there went from %s to %s", was.SpellOutside(), is.SpellOutside()),
		Bytes:   is.Outside, Change: is.Outside - was.Outside, Next: "`corewalk memory diff` says what grew.",
	}
}
