package heapwalk

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
)

// part is what one goroutine walks at a time: the objects that start in a range.
type part struct {
	gc.Region
	// limit is the address by which they end.
	limit mem.Addr
	// unfinished says that a running thread may not have written the last object's header yet.
	unfinished bool
}

const (
	// largestUnfinished is the most that is taken for such an object, and not for damage.
	largestUnfinished = 1024
	// pieceSize is that of the parts into which a large space is cut.
	pieceSize = 8 << 20
	// mostGuesses bounds the search for the first object of a piece.
	mostGuesses = 512
)

func newPart(region gc.Region, start, end mem.Addr) part {
	region.Range = mem.Range{Start: start, End: end}
	return part{Region: region, limit: end}
}

// partAt returns the index of the part that holds an address.
func (s *Scanner) partAt(addr mem.Addr) (index int, found bool) {
	if s.near >= len(s.parts) || !s.parts[s.near].Contains(addr) {
		s.near = sort.Search(len(s.parts), func(i int) bool { return s.parts[i].End > addr })
	}
	return s.near, s.near < len(s.parts) && s.parts[s.near].Contains(addr)
}

// divide makes the parts of a heap that is walked linearly.
func (h *Heap) divide(ctx context.Context, regions []gc.Region, progress model.Progress) error {
	for _, p := range h.withoutBuffers(regions) {
		// G1's regions are small enough, or hold one object.
		if p.Size() < 4*pieceSize || p.Marks != nil || p.Damage != nil || heap.Workers() == 1 {
			h.parts = append(h.parts, p)
			continue
		}
		pieces, err := h.cut(ctx, p, progress)
		if err != nil {
			return err
		}
		h.parts = append(h.parts, pieces...)
	}
	return nil
}

// withoutBuffers leaves out the ends of allocation buffers that hold no objects yet.
func (h *Heap) withoutBuffers(regions []gc.Region) []part {
	idle, idleErr := h.Collector.Buffers(h.Idle)
	running, err := h.Collector.Buffers(h.Running)
	h.addGap("where threads allocate, so that stale objects may count", cmp.Or(idleErr, err))
	buffers := slices.Concat(idle, running)
	buffers = append(buffers, h.Collector.Granted(h.FramesInVM, regions, buffers)...)
	for _, words := range h.Unbuffered {
		if block, found := h.Collector.Unrecorded(words, regions, buffers); found {
			h.gaps = append(h.gaps, heap.UnclearedGap(block))
		}
	}
	slices.SortFunc(buffers, func(a, b gc.Buffer) int { return cmp.Compare(a.Start, b.Start) })
	var parts []part
	for _, region := range regions {
		start := region.Start
		for ; len(buffers) > 0 && buffers[0].Start < region.End; buffers = buffers[1:] {
			if buffer := buffers[0]; buffer.Start >= start && buffer.Top <= region.End {
				filled := newPart(region, buffer.Start, buffer.Top)
				filled.unfinished = slices.Contains(running, buffer)
				parts, start = append(parts, newPart(region, start, buffer.Start), filled), min(buffer.End, region.End)
			}
		}
		parts = append(parts, newPart(region, start, region.End))
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.Size() == 0 })
}

// cut divides a large space at the starts of objects, which nothing records. All cores guess the first
// object of a piece and walk on from there. A guess is proved when the walk of the piece before ends on it.
func (h *Heap) cut(ctx context.Context, space part, progress model.Progress) ([]part, error) {
	walks := make([]mem.Range, (space.Size()+pieceSize-1)/pieceSize) // empty where there is no guess
	pieceAt := func(i int) mem.Range {
		start := space.Start.Add(mem.Offset(i) * pieceSize)
		return mem.Range{Start: start, End: min(start+pieceSize, space.End)}
	}
	s := h.NewScanner(heap.InOrder)
	if first, _ := s.walkPast(space, mem.Span(space.Start, 1)); first == space.End { // one array
		return []part{space}, nil
	}
	meter := heap.NewMeter(progress, "Dividing the heap", space.Size())
	err := guard.Share(ctx, heap.Workers(), len(walks), func(indexes iter.Seq[int]) error {
		s := h.NewScanner(heap.InOrder)
		for i := range indexes {
			walks[i] = s.guess(space, pieceAt(i))
			meter.Advance(pieceSize)
		}
		return nil
	})
	var parts []part
	start, damaged := space.Start, false
	for i := 0; i < len(walks) && err == nil; i++ {
		if damaged && walks[i].Size() > 0 { // the walk will lose only the bytes up to this guess
			parts, start, damaged = append(parts, newPart(space.Region, start, walks[i].Start)), walks[i].Start, false
		}
		end, whole := walks[i].End, walks[i].Start == start
		if !whole && !damaged {
			end, whole = s.walkPast(space, mem.Range{Start: start, End: pieceAt(i).End})
		}
		damaged = !whole
		if whole && end > start {
			parts, start = append(parts, newPart(space.Region, start, end)), end
		}
		err = context.Cause(ctx)
	}
	if start < space.End {
		parts = append(parts, newPart(space.Region, start, space.End))
	}
	return parts, err
}

// walkPast returns the end of the last object that starts within a range, and whether it got that far.
func (s *Scanner) walkPast(space part, within mem.Range) (mem.Addr, bool) {
	space.Range = within
	end, err := s.scan(&space, func([]Object) bool { return true })
	return end, err == nil
}

// guess returns the first address of a piece from which a walk gets past its end, and where that ends.
func (s *Scanner) guess(space part, piece mem.Range) mem.Range {
	for start := piece.Start; start < min(piece.End, piece.Start.Add(mostGuesses*s.Collector.Alignment)); start = start.Add(s.Collector.Alignment) {
		end, whole := s.walkPast(space, mem.Range{Start: start, End: piece.End})
		if whole {
			return mem.Range{Start: start, End: end}
		}
		if end.Sub(start) > pieceSize/mostGuesses { // it was an object, and the damage is further on
			break
		}
	}
	return mem.Range{}
}
