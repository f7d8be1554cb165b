package malloc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// headerAt reads a header that may be none. A live process's page is not kept.
func (t *target) headerAt(chunk mem.Addr) (before, head mem.Addr) {
	data, err := t.bulk().ReadBulk(chunk, make([]byte, t.header))
	if err != nil {
		return 0, 0
	}
	return t.decode(data), t.decode(data[t.word:])
}

// mappedWith returns the chunk whose mapping starts at a page, if a header at start says so. That has the distance
// from the page, and the size.
func (t *target) mappedWith(start, page mem.Addr) (chunk model.Chunk, ok bool) {
	const hugePages = 1
	before, head := t.headerAt(start)
	end := start + head&^flagBits
	if t.topOffset == fastbinlessTopOffset { // since 2.43 the size is short of the mapping's end
		end = end.Add(t.header)
	}
	chunk = model.Chunk{Range: mem.Range{Start: page, End: end}, Data: start.Add(t.header), Mapped: true}
	return chunk, head&flagBits == isMapped && before&^hugePages == start-page && end > chunk.Data && end%mem.Addr(t.page) == 0
}

// mappedAt returns the chunk whose mapping starts at a page, and ends no later than limit.
func (t *target) mappedAt(page, limit mem.Addr) (model.Chunk, bool) {
	const largestMovedAlignment = 2 << 20
	plain, ok := t.mappedWith(t.firstChunk(page), page)
	if !ok {
		return plain, false
	}
	// memalign puts a second header before the aligned address, and from then on realloc renews only that one.
	var aligned []mem.Addr
	for alignment := 2 * t.alignment; alignment < plain.Size(); alignment *= 2 {
		aligned = append(aligned, plain.Data.AlignUp(alignment), plain.Data.Add(t.smallest).AlignUp(alignment))
	}
	// If realloc has moved the mapping, only the alignment to a page is left.
	if plain.End != limit && !t.isEdge(plain.End) {
		for data := page.Add(t.page); data.Sub(page) <= min(plain.Size(), largestMovedAlignment); data = data.Add(t.page) {
			aligned = append(aligned, data)
		}
	}
	slices.Sort(aligned)
	for _, data := range slices.Compact(aligned) {
		if data >= limit {
			break
		}
		if chunk, ok := t.mappedWith(data.Add(-t.header), page); ok && chunk.End <= limit {
			return chunk, true
		}
	}
	return plain, plain.End <= limit
}

// isEdge reports whether a mapping ends at a page, or a chunk seems to start there.
func (t *target) isEdge(page mem.Addr) bool {
	mapping, _ := t.process.MappingAt(page - 1)
	_, starts := t.mappedWith(t.firstChunk(page), page)
	return starts || mapping.End == page
}

// findMapped searches for the chunks that have a mapping of their own, until they add up to malloc's own count.
// Most begin where a mapping or another of them does, so each page is tried only if those are too few.
func (t *target) findMapped(ctx context.Context, ranges []mem.Range, held mem.Ranges) ([]model.Chunk, error) {
	if !t.parameters.found {
		return nil, errors.New("malloc's count of them was not found")
	}
	var found []model.Chunk
	for _, scan := range []func(mem.Range) []model.Chunk{
		func(within mem.Range) []model.Chunk { return t.scanMapped(ctx, within, false) },
		func(within mem.Range) []model.Chunk { return t.scanHeld(ctx, within, held) },
		func(within mem.Range) []model.Chunk { return t.scanMapped(ctx, within, true) },
	} {
		if t.addsUp(int64(len(found)), sizeOf(found)) {
			return found, nil
		}
		found = nil
		for _, within := range ranges {
			found = append(found, scan(within)...)
		}
	}
	if found = t.withoutLookalikes(ctx, found); t.addsUp(int64(len(found)), sizeOf(found)) {
		return found, nil
	}
	want := t.parameters
	if t.overcounts() && int64(len(found)) == want.mappedCount && sizeOf(found) < want.mappedBytes {
		return found, nil
	}
	err := fmt.Errorf("malloc counts %s of their own with %s, and %s with %s were found",
		model.Counted(want.mappedCount, "mapping"), model.ByteSize(want.mappedBytes), model.Count(len(found)), model.ByteSize(sizeOf(found)))
	if int64(len(found)) > want.mappedCount || sizeOf(found) > want.mappedBytes {
		found = nil // some are false, and nothing tells which
	}
	if t.process.IsLive() { // a thread counts a mapping a moment before or after it makes or drops it
		err = model.WithFix(err, model.FixOtherInstant)
	}
	return found, t.process.NotFound(err, t.libc)
}

// overcounts reports whether each realloc of such a chunk adds a header's size too much to malloc's count of bytes, as in 2.43.
func (t *target) overcounts() bool { return t.topOffset == fastbinlessTopOffset }

func (t *target) addsUp(count, bytes int64) bool {
	const usualExcess = 64 << 10
	excess := t.parameters.mappedBytes - bytes
	return count == t.parameters.mappedCount && (excess == 0 || t.overcounts() && excess > 0 && excess < usualExcess)
}

func sizeOf(chunks []model.Chunk) (bytes int64) {
	for i := range chunks {
		bytes += int64(chunks[i].Size())
	}
	return bytes
}

func (t *target) scanMapped(ctx context.Context, within mem.Range, everyPage bool) (found []model.Chunk) {
	for page := within.Start.AlignUp(t.page); page >= within.Start && page < within.End && ctx.Err() == nil; {
		if chunk, ok := t.mappedAt(page, within.End); ok {
			found, page = append(found, chunk), chunk.End
			continue
		}
		mapping, _ := t.process.MappingAt(page)
		if page = page.Add(t.page); !everyPage || page == mapping.Start.Add(t.page) && t.isAbsent(mapping.Range) {
			page = max(page, mapping.End)
		}
	}
	return found
}

// scanHeld tries only the pages that the process holds, as it does any that has a header.
func (t *target) scanHeld(ctx context.Context, within mem.Range, held mem.Ranges) (found []model.Chunk) {
	var page mem.Addr
	for _, run := range held.Within(within) {
		for page = max(page, run.Start.AlignUp(t.page)); page < run.End && ctx.Err() == nil; {
			if chunk, ok := t.mappedAt(page, within.End); ok {
				found, page = append(found, chunk), chunk.End
			} else {
				page = page.Add(t.page)
			}
		}
	}
	return found
}

// isAbsent reports whether a core has left a mapping out, as it does one that was never touched.
func (t *target) isAbsent(mapping mem.Range) bool {
	if t.process.IsLive() {
		return false
	}
	for range t.memory.Pieces(mapping) {
		return false
	}
	return true
}

// withoutLookalikes drops the fewest chunks that make the rest add up, and takes those that they covered instead.
// A page of other data may begin like a header. Such a chunk seldom starts or ends where another or a mapping does.
func (t *target) withoutLookalikes(ctx context.Context, found []model.Chunk) []model.Chunk {
	const mostSuspects, mostDropped = 24, 6
	edges := map[mem.Addr]int{}
	for _, chunk := range found {
		edges[chunk.Start]++
		edges[chunk.End]++
	}
	for _, m := range t.process.Mappings {
		edges[m.Start]++
		edges[m.End]++
	}
	support := func(c model.Chunk) int { return min(edges[c.Start], 2) + min(edges[c.End], 2) }
	suspects := slices.SortedStableFunc(slices.Values(found), func(a, b model.Chunk) int { return cmp.Compare(support(a), support(b)) })
	suspects = slices.DeleteFunc(suspects, func(c model.Chunk) bool { return edges[c.Start] > 1 && edges[c.End] > 1 })
	suspects = suspects[:min(len(suspects), mostSuspects)]
	covered := make([][]model.Chunk, len(suspects))
	for i, suspect := range suspects {
		covered[i] = t.scanMapped(ctx, mem.Range{Start: suspect.Start.Add(t.page), End: suspect.End}, true)
	}
	var dropped []int
	var try func(from, left int, count, bytes int64) bool
	try = func(from, left int, count, bytes int64) bool {
		if left == 0 {
			return t.addsUp(count, bytes)
		}
		for i := from; i < len(suspects); i++ {
			if try(i+1, left-1, count-1+int64(len(covered[i])), bytes-int64(suspects[i].Size())+sizeOf(covered[i])) {
				dropped = append(dropped, i)
				return true
			}
		}
		return false
	}
	for count := 0; count <= mostDropped && !try(0, count, int64(len(found)), sizeOf(found)); count++ { //nolint:revive // try fills in dropped
	}
	for _, i := range dropped {
		at := slices.Index(found, suspects[i])
		found = slices.Replace(found, at, at+1, covered[i]...)
	}
	return found
}
