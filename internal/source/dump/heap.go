package dump

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/source"
)

// Heap implements source.Source.
func (s *Source) Heap(ctx context.Context, _ bool, walk func(heap.Heap) error) (source.HeapGaps, error) {
	open, err := s.OpenHeap(ctx)
	if err != nil {
		return source.HeapGaps{}, err
	}
	err = walk(open.Heap)
	return open.Gaps(), err
}

// OpenHeap implements source.Source.
func (s *Source) OpenHeap(ctx context.Context) (*source.OpenHeap, error) {
	h, err := s.dump.Heap(ctx)
	if err != nil {
		return nil, err
	}
	return &source.OpenHeap{
		Readable: heap.Readable{Heap: h, NewValues: func() *lang.Expander { return s.dump.Values().Expander }},
		Gaps:     func() source.HeapGaps { return source.HeapGaps{Objects: append(s.file.Gaps("dump"), h.Gaps()...)} },
	}, nil
}

// DumpHeap implements source.Source.
func (s *Source) DumpHeap(context.Context, io.Writer) (*heap.Dump, error) {
	return nil, model.Unsupported("the target is a heap dump already", "give the file itself to the other tool, or use a core or the running process")
}
