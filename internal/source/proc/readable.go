package proc

import (
	"context"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
)

// OpenHeap implements source.Source.
func (s *Source) OpenHeap(ctx context.Context) (*source.OpenHeap, error) {
	var h heap.Heap
	now, err := s.pauseForHeap(ctx, func(now *instant) (err error) {
		h, err = now.runtime.Heap(ctx, s.heapRequest(now))
		return err
	})
	if err != nil {
		return nil, err
	}
	var threads []process.Thread
	for _, stack := range now.stacks {
		threads = append(threads, *stack.Thread)
	}
	return &source.OpenHeap{
		// A snapshot's caches are for one goroutine.
		Readable: heap.Readable{Heap: h, NewValues: func() *lang.Expander { return s.runtime.Snapshot(threads, &model.Gaps{}).Values() }},
		Gaps: func() source.HeapGaps {
			return source.HeapGaps{Objects: slices.Concat(s.openingGaps(), h.Gaps()), Roots: rootGaps(now)}
		},
	}, nil
}
