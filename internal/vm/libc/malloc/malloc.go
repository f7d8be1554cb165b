// Package malloc walks glibc's allocator, with no symbols. Its layouts are proved against the target, since
// distributions backport changes to them.
package malloc

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// Options are what the caller knows of the process.
type Options struct {
	// Threads lead to the tcaches. Chunks in that of another thread count as used.
	Threads []process.Thread
	// Foreign ranges are known not to be malloc's, such as a managed heap and stacks. They may overlap.
	// Chunks with a mapping of their own are in no list, and are searched for in all other anonymous memory.
	Foreign []mem.Range
	// Held, if known, has the pages that are in memory or in swap. That search then tries them before it touches any other.
	Held mem.Ranges
}

// Heap is all of malloc's memory at one instant. It reads the target no more, and is safe for concurrent use.
type Heap struct {
	// Arenas is the number of arenas.
	Arenas int
	Totals Totals
	// Damage lists the first few damaged chunks. Gaps has them too.
	Damage []model.ChunkDamage
	Gaps   []model.Gap

	// damagedArenas has an entry for each of Damage, which is nil for a tcache.
	damagedArenas []*arena
	index         index
	// mapped is sorted.
	mapped []model.Chunk
}

// Totals are bytes of address space, whether resident or not.
type Totals struct {
	// InArenas is indexed by model.ChunkState.
	InArenas [model.ChunkStateCount]int64
	// Mapped is in the MappedCount chunks that have a mapping of their own: mallinfo's hblkhd and hblks.
	Mapped, MappedCount int64
}

// Used is mallinfo's uordblks.
func (t *Totals) Used() int64 {
	return t.InArenas[model.ChunkUsed] + t.InArenas[model.ChunkCached] + t.InArenas[model.ChunkOverhead] + t.InArenas[model.ChunkForeign]
}

// Free is mallinfo's fordblks.
func (t *Totals) Free() int64 {
	return t.InArenas[model.ChunkFast] + t.InArenas[model.ChunkFree] + t.InArenas[model.ChunkTop]
}

// Read walks every chunk. It belongs inside a pause. The error is an *OtherAllocatorError if glibc's malloc
// does not serve the process, and ErrUnused if it has never been called.
func Read(ctx context.Context, p *process.Process, options Options) (*Heap, error) {
	t, err := open(p)
	if err != nil {
		return nil, err
	}
	// A process that has only one thread takes no locks.
	if threads := options.Threads; len(threads) == 1 && p.ModuleAt(threads[0].Regs.PC) == t.libc && !p.CPU.InSystemCall(t.memory, threads[0].Regs.PC) {
		t.arenas[0].busy = true
	}
	h, err := t.readArenas(ctx, t.arenas, options)
	if err != nil {
		return nil, err
	}
	if h.mapped, err = t.findMapped(ctx, t.unclaimed(options.Foreign, h.index.ranges()), options.Held); err != nil {
		h.Gaps = append(h.Gaps, model.Gap{What: "some of malloc's largest chunks", Why: err})
	}
	h.Totals.Mapped, h.Totals.MappedCount = sizeOf(h.mapped), int64(len(h.mapped))
	return h, ctx.Err()
}

func (t *target) readArenas(ctx context.Context, arenas []*arena, options Options) (*Heap, error) {
	walks := make([]*walk, len(arenas))
	var lists *freeLists
	err := guard.Share(ctx, min(heap.Workers(), len(arenas)+1), len(arenas)+1, func(indexes iter.Seq[int]) error {
		window := heap.NewWindow(t.bulk(), heap.InOrder)
		for i := range indexes {
			if i == 0 {
				lists = t.readFreeLists(arenas, options.Threads)
			} else {
				walks[i-1] = t.walkArena(ctx, arenas[i-1], window, options.Foreign)
			}
		}
		return nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	h := &Heap{Arenas: len(t.arenas), index: index{header: t.header}, Gaps: slices.Clone(t.gaps)}
	var flaws []flaw
	for _, w := range walks {
		h.index.runs, flaws, h.Gaps = append(h.index.runs, w.index.runs...), append(flaws, w.flaws...), append(h.Gaps, w.gaps.List()...)
		h.Totals.InArenas[model.ChunkOverhead] += int64(w.padding)
	}
	if h.index.sort() {
		h.Gaps = append(h.Gaps, model.Gap{What: "a part of malloc's arenas", Why: errOverlap})
	}
	h.report(append(flaws, t.markFreeLists(&h.index, lists)...))
	h.index.sum(&h.Totals.InArenas)
	return h, nil
}

// Chunks yields all of malloc's memory, in ascending order.
func (h *Heap) Chunks() iter.Seq[model.Chunk] {
	return func(yield func(model.Chunk) bool) {
		mapped := h.mapped
		for i := range h.index.runs {
			run := &h.index.runs[i]
			for ; len(mapped) > 0 && mapped[0].Start < run.Start; mapped = mapped[1:] {
				if !yield(mapped[0]) {
					return
				}
			}
			if !run.each(h.index.header, yield) {
				return
			}
		}
		slices.Values(mapped)(yield)
	}
}

// Extent returns the addresses of all chunks.
func (h *Heap) Extent() mem.Ranges {
	ranges := h.index.ranges()
	for _, chunk := range h.mapped {
		ranges = append(ranges, chunk.Range)
	}
	return mem.Union(ranges)
}

// ChunkAt returns the chunk whose range holds an address.
func (h *Heap) ChunkAt(addr mem.Addr) (model.Chunk, bool) {
	if place, found := h.index.find(addr); found {
		return h.index.chunk(place), true
	}
	if i := firstEndingAfter(len(h.mapped), addr, func(i int) mem.Addr { return h.mapped[i].End }); i < len(h.mapped) && h.mapped[i].Contains(addr) {
		return h.mapped[i], true
	}
	return model.Chunk{}, false
}
