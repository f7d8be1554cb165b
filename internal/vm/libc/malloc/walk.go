package malloc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// walk lists the chunks of one arena.
type walk struct {
	*target
	ctx    context.Context //nolint:containedctx // a walk lasts for one call
	arena  *arena
	window *heap.Window

	index index
	// padding is what precedes the main arena's first chunk, for its alignment.
	padding mem.Offset
	// links is zero once each link of a free chunk has met the one that answers it.
	links uint64
	// fetched is how far fetchAhead has read. The sum only keeps the compiler from dropping its reads.
	fetched    mem.Addr
	fetchedSum byte
	// binned is nil until damage is met.
	binned []mem.Addr
	flaws  []flaw
	gaps   model.Gaps
}

func (t *target) walkArena(ctx context.Context, a *arena, window *heap.Window, foreign []mem.Range) *walk {
	w := &walk{target: t, ctx: ctx, arena: a, window: window, index: index{header: t.header}}
	if a.main {
		w.mainArena(foreign)
	}
	for _, h := range a.heaps {
		first := h.Start.Add(a.address.Sub(a.address.AlignDown(smallestPage)))
		if h.Contains(a.address) {
			first = a.address.Add(t.arenaSize)
		}
		first = min(t.firstChunk(first), h.End)
		w.index.add(h.Start, first, model.ChunkOverhead)
		w.piece(mem.Range{Start: first, End: h.End})
	}
	if w.index.sort() {
		w.gaps.Merge(a.gap(errOverlap))
	}
	if len(w.flaws) > 0 || len(w.gaps.List()) > 0 {
		return w
	}
	if found := w.found(); found != a.system {
		w.gaps.Merge(a.gap(fmt.Errorf("it has taken %s, of which %s were found", model.Counted(int64(a.system), "byte"), model.Count(int64(found)))))
	} else {
		w.checkBins()
	}
	return w
}

// found returns the bytes of the arena so far.
func (w *walk) found() mem.Offset {
	total := w.padding
	for i := range w.index.runs {
		total += w.index.runs[i].Size()
	}
	return total
}

// piece walks chunks up to the top chunk or a fence, and returns where those end. After damage it goes on at
// the next chunk that a bin lists: any other header could be a stale one.
func (w *walk) piece(within mem.Range) (end mem.Addr) {
	for at := within.Start; at < within.End && w.ctx.Err() == nil; {
		stop, done := w.chunks(at, within.End)
		if done {
			return stop
		}
		at = within.End
		if i, _ := slices.BinarySearch(w.binnedChunks(), stop+1); i < len(w.binned) {
			at = min(at, w.binned[i])
		}
		if stop < w.arena.top {
			at = min(at, w.arena.top)
		}
		w.index.add(stop, at, model.ChunkUnread)
	}
	return within.End
}

// plausible reports whether a size with its flags can be that of an ordinary chunk with room bytes before its heap ends.
func (w *walk) plausible(head, room mem.Addr) bool {
	size, forbidden := head&^flagBits, mem.Addr(w.alignment-1)&^flagBits|isMapped
	if w.arena.main {
		forbidden |= notInMain
	}
	return head&forbidden == 0 && size >= mem.Addr(w.smallest) && size < room && room-size >= mem.Addr(w.header)
}

// chunks lists the chunks from at on. It is done if it reaches the end of the piece, which it returns.
// Otherwise it returns the first address that it has not listed.
func (w *walk) chunks(at, limit mem.Addr) (stop mem.Addr, done bool) {
	word, header, first := int(w.word), int(w.header), at
	w.fetched = at
	data := w.window.At(at, header)
	if data == nil {
		return w.unreadable(at)
	}
	head := w.decode(data[word:])
	for steps := 1; steps%longestRun != 0 || w.ctx.Err() == nil; steps++ {
		if at == w.arena.top {
			return w.top(head, limit)
		}
		if head&notInMain == 0 && head&^flagBits <= mem.Addr(w.smallest) {
			if end, is := w.fence(at, limit); is {
				w.index.add(at, end, model.ChunkOverhead)
				return end, true
			}
		}
		next := at + head&^flagBits
		if !w.plausible(head, limit-at) || at < w.arena.top && w.arena.top < next {
			return w.blame(at, at != first)
		}
		if data = w.window.At(next, header); data == nil {
			return w.unreadable(at)
		}
		if next >= w.fetched && next-at < smallestPage/4 {
			w.fetchAhead(next, data)
		}
		footer, nextHead := w.decode(data), w.decode(data[word:])
		switch {
		case nextHead&previousInUse != 0 && (w.arena.main || head&notInMain != 0):
			w.index.add(at, next, model.ChunkUsed)
		case nextHead&previousInUse != 0 && !w.isBinned(at):
			return w.blame(at, false)
		case nextHead&previousInUse == 0 && footer == next-at:
			if data = w.window.At(at, 2*header); data == nil {
				return w.unreadable(at)
			}
			w.links += link(at, w.decode(data[header:])) - link(w.decode(data[header+word:]), at)
			w.index.add(at, next, model.ChunkFree)
		default:
			w.index.add(at, next, model.ChunkUsed)
			return w.blame(next, true)
		}
		at, head = next, nextHead
	}
	return at, true
}

// fetchAhead brings the next few pages into the processor's cache. Each header gives the address of the next, so
// the walk alone would wait for memory at every chunk, where these reads overlap.
func (w *walk) fetchAhead(at mem.Addr, data []byte) {
	const line, reach = 64, 4 * smallestPage
	var sum byte
	for i := 0; i < min(len(data), reach); i += line {
		sum += data[i]
	}
	w.fetched, w.fetchedSum = at+reach, sum
}

func (w *walk) unreadable(at mem.Addr) (stop mem.Addr, done bool) {
	w.gaps.Merge(w.arena.gap(w.window.Err()))
	return at, false
}

func (w *walk) top(head, limit mem.Addr) (end mem.Addr, done bool) {
	top := w.arena.top
	end = top + head&^flagBits
	exact := !w.arena.main || w.arena.contiguous
	if head&(previousInUse|isMapped) != previousInUse || end <= top || end > limit || end%smallestPage != 0 || exact && end != limit {
		w.flaw(model.ChunkHeaderDamaged, top)
		if end = limit; !exact {
			end = min(limit, top.Add(w.header).AlignUp(smallestPage))
		}
	}
	w.index.add(top, end, model.ChunkTop)
	return end, true
}

// fence recognizes what ends memory that no longer has the top chunk. In the main arena that is two or three chunks
// of only a header. In others it is a small chunk, and a header with a size of zero.
func (w *walk) fence(at, limit mem.Addr) (end mem.Addr, is bool) {
	sizeAt := func(chunk mem.Addr) mem.Offset {
		if data := w.window.At(chunk, int(w.header)); data != nil {
			return (w.decode(data[w.word:]) &^ flagBits).Sub(0)
		}
		return -1
	}
	size := sizeAt(at)
	if !w.arena.main {
		left := limit.Sub(at) - size
		return limit, size >= w.header && left >= w.header && left < w.header+w.alignment && sizeAt(at.Add(size)) == 0
	}
	end = (at + 1).AlignUp(smallestPage)
	return end, size == w.header && end <= limit && end.Sub(at) < w.smallest+w.header+w.alignment && sizeAt(at.Add(size)) == w.header
}

// mainArena has no list of its pieces. There are several if others call sbrk too, or if sbrk has failed.
func (w *walk) mainArena(foreign []mem.Range) {
	a := w.arena
	if a.system == 0 {
		return
	}
	base := w.parameters.base
	if a.contiguous {
		base = w.contiguousRange().Start
	}
	if _, mapped := w.process.MappingAt(base); !mapped || a.system < 0 || a.contiguous && !w.mayBeBase(a, base) {
		w.gaps.Merge(a.gap(errors.New("its start was not found")))
		return
	}
	first := w.firstChunk(base)
	w.padding = first.Sub(base)
	if a.contiguous {
		w.contiguousPieces(mem.Range{Start: first, End: base.Add(a.system)})
		return
	}
	w.scatteredPieces(first, w.unclaimed(foreign, w.heaps()))
}

func (w *walk) contiguousPieces(within mem.Range) {
	for at := w.piece(within); at < within.End && w.ctx.Err() == nil; {
		next := w.firstChunk(at)
		for ; next < w.arena.top && !w.startsPiece(next, within.End); next = next.Add(w.alignment) {
			if w.window.At(next, int(w.header)) == nil {
				next = w.firstChunk((next + 1).AlignUp(smallestPage)).Add(-w.alignment)
			}
		}
		next = max(at, min(next, w.arena.top))
		w.index.add(at, next, model.ChunkForeign)
		at = w.piece(mem.Range{Start: next, End: within.End})
	}
}

func (w *walk) scatteredPieces(first mem.Addr, ranges []mem.Range) {
	left := w.arena.system - w.padding
	var taken []mem.Range
	take := func(start, limit mem.Addr) (end mem.Addr) {
		end = w.piece(mem.Range{Start: start, End: min(limit, start.Add(left))})
		left, taken = left-end.Sub(start), append(taken, mem.Range{Start: start, End: end})
		return end
	}
	if i := slices.IndexFunc(ranges, func(r mem.Range) bool { return r.Contains(first) }); i >= 0 {
		take(first, ranges[i].End)
	}
	search := func(onlySound bool) {
		for _, within := range ranges {
			for page := within.Start.AlignUp(w.page); page < within.End && left > 0 && w.ctx.Err() == nil; page = page.Add(w.page) {
				start := w.firstChunk(page)
				if _, head := w.headerAt(start); head&flagBits != previousInUse || slices.ContainsFunc(taken, func(r mem.Range) bool { return r.Contains(start) }) {
					continue
				}
				if w.startsPiece(start, within.End) && (!onlySound || w.isSound(start, within.End)) {
					w.padding, left = w.padding+start.Sub(page), left-start.Sub(page)
					page = max(page, take(start, within.End).AlignUp(w.page).Add(-w.page))
				}
			}
		}
	}
	// Stale headers can look like the start of a damaged piece, so that is the last resort.
	search(true)
	if lost, found := w.lostPiece(left, ranges, taken); found {
		start := w.firstChunk(lost.Start)
		w.padding += start.Sub(lost.Start)
		w.piece(mem.Range{Start: start, End: lost.End})
	} else {
		search(false)
	}
}

// isSound reports whether chunks lead from an address to the end of a piece with no damage.
func (w *walk) isSound(start, limit mem.Addr) bool {
	trial := &walk{target: w.target, ctx: w.ctx, arena: w.arena, window: w.window, index: index{header: w.header}, binned: w.binned}
	_, done := trial.chunks(start, limit)
	w.binned = trial.binned
	return done && len(trial.flaws) == 0
}

// lostPiece finds a damaged one by its end, and by the size that the arena still lacks.
func (w *walk) lostPiece(size mem.Offset, ranges, taken []mem.Range) (piece mem.Range, found bool) {
	if size <= 0 || size%w.page != 0 {
		return piece, false
	}
	_, topHead := w.headerAt(w.arena.top)
	for _, within := range ranges {
		for end := within.Start.AlignUp(w.page).Add(size); end <= within.End && w.ctx.Err() == nil; end = end.Add(w.page) {
			candidate := mem.Span(end.Add(-size), size)
			if _, isFence := w.fence(end.Add(-2*w.header), end); !isFence && end != w.arena.top+topHead&^flagBits ||
				slices.ContainsFunc(taken, func(r mem.Range) bool { return r.Start < candidate.End && candidate.Start < r.End }) {
				continue
			}
			if found { // nothing tells which
				return piece, false
			}
			piece, found = candidate, true
		}
	}
	return piece, found
}

// startsPiece reports whether some chunks follow each other from an address on, of which none comes before the first.
func (w *walk) startsPiece(at, limit mem.Addr) bool {
	const enough = 8
	for i := range enough {
		data := w.window.At(at, int(w.header))
		if data == nil {
			return false
		}
		head := w.decode(data[w.word:])
		if i == 0 && (w.decode(data) != 0 || head&previousInUse == 0) {
			return false
		}
		if at == w.arena.top {
			return true
		}
		if !w.plausible(head, limit-at) {
			_, is := w.fence(at, limit)
			return is
		}
		at += head &^ flagBits
	}
	return true
}
