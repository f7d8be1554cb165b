package malloc

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	// An entry is a chunk's offset in its run, which is a multiple of 8, with its state in the low bits.
	stateBits  = 7
	longestRun = 1 << 13
)

var errOverlap = errors.New("two of them claim the same memory")

// index lists the chunks of arenas, in 4 bytes each.
type index struct {
	runs []run
	// header is the distance from a chunk's start to its data.
	header mem.Offset
}

// run is chunks that follow each other with nothing between.
type run struct {
	mem.Range
	entries []uint32
}

type place struct{ run, entry int }

// add appends a chunk.
func (x *index) add(start, end mem.Addr, state model.ChunkState) {
	if start >= end {
		return
	}
	if n := len(x.runs); n > 0 {
		if last := &x.runs[n-1]; last.End == start && len(last.entries) < longestRun && start-last.Start < math.MaxUint32 && (start-last.Start)&stateBits == 0 {
			last.entries, last.End = append(last.entries, uint32(start-last.Start)|uint32(state)), end
			return
		}
	}
	room := 16
	if n := len(x.runs); n > 0 && len(x.runs[n-1].entries) == longestRun {
		room = longestRun
	}
	x.runs = append(x.runs, run{mem.Range{Start: start, End: end}, append(make([]uint32, 0, room), uint32(state))})
}

// removeLast takes back the last add.
func (x *index) removeLast() {
	n := len(x.runs) - 1
	last := &x.runs[n]
	last.End = x.chunk(place{n, len(last.entries) - 1}).Start
	if last.entries = last.entries[:len(last.entries)-1]; len(last.entries) == 0 {
		x.runs = x.runs[:n]
	}
}

// sort must precede find. It drops the runs that overlap an earlier one, and reports whether there were any.
func (x *index) sort() (dropped bool) {
	slices.SortStableFunc(x.runs, func(a, b run) int { return cmp.Compare(a.Start, b.Start) })
	kept := x.runs[:0]
	for _, r := range x.runs {
		if len(kept) == 0 || r.Start >= kept[len(kept)-1].End {
			kept = append(kept, r)
		}
	}
	dropped, x.runs = len(kept) < len(x.runs), kept
	return dropped
}

func (x *index) ranges() []mem.Range {
	ranges := make([]mem.Range, len(x.runs))
	for i := range x.runs {
		ranges[i] = x.runs[i].Range
	}
	return ranges
}

func firstEndingAfter(count int, addr mem.Addr, end func(int) mem.Addr) int {
	return sort.Search(count, func(i int) bool { return end(i) > addr })
}

func (x *index) find(addr mem.Addr) (place, bool) {
	i := firstEndingAfter(len(x.runs), addr, func(i int) mem.Addr { return x.runs[i].End })
	if i == len(x.runs) || addr < x.runs[i].Start {
		return place{}, false
	}
	// Chunks are spread about evenly, so a guess and a search around it miss the cache less than a search of all.
	r := &x.runs[i]
	wanted := uint32(min(addr-r.Start, math.MaxUint32)) | stateBits
	low := min(int(uint64(wanted)*uint64(len(r.entries))/uint64(r.End-r.Start)), len(r.entries)-1)
	high := low + 1
	for step := 16; r.entries[low] > wanted; step *= 2 {
		low, high = max(low-step, 0), low
	}
	for step := 16; high < len(r.entries) && r.entries[high] <= wanted; step *= 2 {
		low, high = high, min(high+step, len(r.entries))
	}
	entry, exact := slices.BinarySearch(r.entries[low:high], wanted)
	if !exact {
		entry--
	}
	return place{i, low + entry}, true
}

func (x *index) chunk(at place) model.Chunk {
	r := &x.runs[at.run]
	entry := r.entries[at.entry]
	span := mem.Range{Start: r.Start + mem.Addr(entry&^stateBits), End: r.End}
	if at.entry+1 < len(r.entries) {
		span.End = r.Start + mem.Addr(r.entries[at.entry+1]&^stateBits)
	}
	return model.Chunk{Range: span, Data: span.Start.Add(x.header), State: model.ChunkState(entry & stateBits)}
}

// starting returns the chunk that starts at an address.
func (x *index) starting(addr mem.Addr) (model.Chunk, bool) {
	at, found := x.find(addr)
	if !found {
		return model.Chunk{}, false
	}
	chunk := x.chunk(at)
	return chunk, chunk.Start == addr
}

func (x *index) setState(at place, state model.ChunkState) {
	entry := &x.runs[at.run].entries[at.entry]
	*entry = *entry&^stateBits | uint32(state)
}

func (x *index) chunks(yield func(model.Chunk) bool) {
	for i := range x.runs {
		if !x.runs[i].each(x.header, yield) {
			return
		}
	}
}

// each reports whether yield wants more.
func (r *run) each(header mem.Offset, yield func(model.Chunk) bool) bool {
	start := r.Start
	for i, entry := range r.entries {
		end := r.End
		if i+1 < len(r.entries) {
			end = r.Start + mem.Addr(r.entries[i+1]&^stateBits)
		}
		if !yield(model.Chunk{Range: mem.Range{Start: start, End: end}, Data: start.Add(header), State: model.ChunkState(entry & stateBits)}) {
			return false
		}
		start = end
	}
	return true
}

// sum adds the bytes of each state.
func (x *index) sum(bytes *[model.ChunkStateCount]int64) {
	for _, r := range x.runs {
		end := r.Size()
		for _, entry := range slices.Backward(r.entries) {
			start := mem.Offset(entry &^ stateBits)
			bytes[entry&stateBits] += int64(end - start)
			end = start
		}
	}
}
