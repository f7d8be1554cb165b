package proc

import (
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/source"
)

// OpenHeap implements source.Source.
func (s *Source) OpenHeap(ctx context.Context) (opened *source.OpenHeap, err error) {
	_, err = s.pauseForHeap(ctx, func(now *instant) (err error) {
		opened, err = s.openHeapAt(ctx, now)
		return err
	})
	return opened, err
}

// openHeapAt belongs inside the pause.
func (s *Source) openHeapAt(ctx context.Context, now *instant) (*source.OpenHeap, error) {
	h, err := now.runtime.Heap(ctx, s.heapRequest(now))
	if err != nil {
		return nil, err
	}
	threads := threadsOf(now.stacks)
	return &source.OpenHeap{
		// A snapshot's caches are for one goroutine.
		Readable: heap.Readable{Heap: h, NewValues: func() *lang.Expander { return s.runtime.Snapshot(threads, &model.Gaps{}).Values() }},
		Gaps: func() source.HeapGaps {
			return source.HeapGaps{Objects: slices.Concat(s.openingGaps(), h.Gaps()), Roots: rootGaps(now)}
		},
	}, nil
}
