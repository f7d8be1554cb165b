package dump

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/source"
)

// Heap implements source.Source.
func (s *Source) Heap(ctx context.Context, _ bool, walk func(heap.Heap) error) (source.HeapGaps, error) {
	h, err := s.dump.Heap(ctx)
	if err != nil {
		return source.HeapGaps{}, err
	}
	err = walk(h)
	return source.HeapGaps{Objects: append(s.file.Gaps("dump"), h.Gaps()...)}, err
}

// DumpHeap implements source.Source.
func (s *Source) DumpHeap(context.Context, io.Writer) (*heap.Dump, error) {
	return nil, lacks("anything to dump that is not in it already")
}
