package proc

import (
	"context"
	"errors"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/libc/malloc"
)

// addMalloc walks the allocator, outside what the evidence already claims. It belongs inside the pause.
// It reports whether a thread was caught changing something.
func (s *Source) addMalloc(ctx context.Context, evidence *model.MemoryMap, threads []process.Thread, gaps *model.Gaps) (changing bool) {
	options := malloc.Options{Threads: threads, Held: mem.Union(evidence.Resident, evidence.Swapped)}
	for _, region := range evidence.Runtime.Regions {
		if !region.Inferred && !region.InMalloc {
			options.Foreign = append(options.Foreign, region.Range)
		}
	}
	for _, stack := range evidence.Stacks {
		options.Foreign = append(options.Foreign, stack.Range)
	}
	heap, err := malloc.Read(ctx, s.process, options)
	if other, ok := errors.AsType[*malloc.OtherAllocatorError](err); ok {
		evidence.Malloc.Allocator = other.Name
	}
	switch {
	case err == nil:
		evidence.Malloc = model.MallocHeap{Allocator: "glibc", Arenas: heap.Arenas, Chunks: heap.Chunks(), ChunkAt: heap.ChunkAt, Extent: heap.Extent()}
		if isArena := evidence.Runtime.IsArena; isArena != nil {
			for chunk := range evidence.Malloc.Chunks {
				if chunk.State == model.ChunkUsed && isArena(chunk) {
					evidence.Malloc.RuntimeArenas = evidence.Malloc.RuntimeArenas.Append(chunk.Range)
				}
			}
		}
		gaps.Merge(heap.Gaps...)
		return slices.ContainsFunc(heap.Gaps, func(gap model.Gap) bool { return gap.Fix() == model.FixOtherInstant })
	case !errors.Is(err, malloc.ErrUnused):
		evidence.Malloc.Unread = true
		gaps.Add("malloc's memory, which counts as other", err)
	}
	return false
}
