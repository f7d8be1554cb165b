package malloc

import (
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// smallCacheBins is the number of a tcache's lists that each have one size. 2.42 added some for larger chunks.
const smallCacheBins = 64

// freeList is a fastbin or a list of a tcache. To their neighbours, its chunks look used.
type freeList struct {
	// first is the start of the first chunk.
	first mem.Addr
	// size is zero if the chunks differ.
	size  mem.Offset
	state model.ChunkState
	arena *arena
}

// freeLists are the fastbins and tcaches of some arenas and threads.
type freeLists struct {
	lists   []freeList
	mangled bool
	// members has the start of each chunk, with its state in the low bits, sorted. It is nil if some list is damaged.
	members []mem.Addr
}

// readFreeLists needs no walk, and so runs beside it: each step through a list misses the processor's cache.
func (t *target) readFreeLists(arenas []*arena, threads []process.Thread) *freeLists {
	f := &freeLists{lists: slices.Concat(t.fastbins(arenas), t.tcaches(threads))}
	f.mangled = t.linksAreMangled(f.lists)
	members := []mem.Addr{}
	for _, list := range f.lists {
		var milestone mem.Addr // which a loop comes back to
		for at, count := list.first, 1; at != 0; at, count = t.nextIn(list, at, f.mangled), count+1 {
			if at == milestone || !t.fits(list, at) {
				return f
			}
			if members = append(members, at|mem.Addr(list.state)); count&(count-1) == 0 {
				milestone = at
			}
		}
	}
	slices.Sort(members)
	f.members = members
	return f
}

// markFreeLists changes the states of their chunks. Only if those are not all distinct and used does it follow the lists again, to find the flaw.
func (t *target) markFreeLists(x *index, f *freeLists) (flaws []flaw) {
	var places []place
	for i, member := range f.members {
		start := member &^ stateBits
		at, walked := x.find(start)
		if !walked || x.chunk(at).Start != start || x.chunk(at).State != model.ChunkUsed || i > 0 && places[i-1] == at {
			break
		}
		places = append(places, at)
	}
	if f.members != nil && len(places) == len(f.members) {
		for i, at := range places {
			x.setState(at, model.ChunkState(f.members[i]&stateBits))
		}
		return nil
	}
	for _, list := range f.lists {
		if found := t.mark(x, list, f.mangled); found != nil && len(flaws) < mostFlaws {
			flaws = append(flaws, *found)
		}
	}
	return flaws
}

func (t *target) mark(x *index, list freeList, mangled bool) *flaw {
	// A tcache may lead through arenas that were not walked, where no state shows a loop.
	const mostUnwalked = 1 << 16
	var previous mem.Addr
	for at, unwalked := list.first, 0; at != 0 && unwalked < mostUnwalked; previous, at = at, t.nextIn(list, at, mangled) {
		place, walked := x.find(at)
		chunk := model.Chunk{State: model.ChunkUnread}
		if walked {
			chunk = x.chunk(place)
		}
		_, err := t.memory.Bytes(at, int(t.header+t.word))
		switch {
		case err != nil && !mem.FailedFor(err, mem.Unmapped):
			return &flaw{err: err, arena: list.arena}
		case chunk.State == model.ChunkUnread && t.fits(list, at):
			unwalked++
		case chunk.State == model.ChunkUnread && walked: // the damage that hides it has been told
			return nil
		case chunk.Start == at && chunk.State == model.ChunkUsed && t.fits(list, at):
			x.setState(place, list.state)
		case chunk.Start == at && chunk.State.IsFree() && t.fits(list, at):
			return &flaw{kind: model.ChunkFreedTwice, chunk: at, arena: list.arena}
		case chunk.Start == at && chunk.State == model.ChunkUsed:
			return &flaw{kind: model.ChunkHeaderDamaged, chunk: at, arena: list.arena}
		case previous == 0:
			return &flaw{err: fmt.Errorf("the start of a %v of %d-byte chunks is overwritten", list.state, list.size), arena: list.arena}
		default:
			return &flaw{kind: model.ChunkLinkDamaged, chunk: previous, arena: list.arena}
		}
	}
	return nil
}

// fits reports whether a chunk of a list's size starts at an address.
func (t *target) fits(list freeList, chunk mem.Addr) bool {
	size := (t.wordAt(chunk.Add(t.word)) &^ flagBits).Sub(0)
	return chunk == t.firstChunk(chunk) && (size == list.size || list.size == 0 && size > smallCacheBins*t.alignment)
}

// nextIn returns the start of the chunk that follows one in its list, or zero.
func (t *target) nextIn(list freeList, chunk mem.Addr, mangled bool) mem.Addr {
	slot := chunk.Add(t.header)
	next := t.wordAt(slot)
	if mangled {
		next ^= slot >> 12
	}
	if next != 0 && list.state == model.ChunkCached { // which links the chunks' data
		next = next.Add(-t.header)
	}
	return next
}

// linksAreMangled reports whether each link is XORed with its own page number, as it is since 2.32.
func (t *target) linksAreMangled(lists []freeList) bool {
	votes := 0
	for _, list := range lists {
		if !t.fits(list, list.first) {
			continue
		}
		for mangled, vote := range map[bool]int{true: 1, false: -1} {
			if next := t.nextIn(list, list.first, mangled); next == 0 || t.fits(list, next) {
				votes += vote
			}
		}
	}
	if votes == 0 && t.libc != nil && t.libc.Tables != nil { // all that could tell is damaged
		_, since232 := t.libc.Export("__libc_single_threaded")
		return since232
	}
	return votes > 0
}

func (t *target) fastbins(arenas []*arena) (lists []freeList) {
	first := mem.Offset(8) // after the lock and the flags
	if t.topOffset > olderTopOffset(t.word) {
		first += t.word
	}
	for _, a := range arenas {
		for offset, size := first, t.smallest; offset < t.topOffset; offset, size = offset+t.word, size+t.header {
			if chunk := t.wordAt(a.address.Add(offset)); chunk != 0 {
				lists = append(lists, freeList{chunk, size, model.ChunkFast, a})
			}
		}
	}
	return lists
}

// tcaches finds each thread's cache among the C library's thread-local variables, by the size of its chunk.
func (t *target) tcaches(threads []process.Thread) (lists []freeList) {
	const mostSearched = 4096
	var locals mem.Range
	var pointer mem.Addr
	seen := map[mem.Addr]bool{}
	for i := range threads {
		thread := &threads[i]
		if thread.ThreadPointer == 0 || t.libc == nil {
			continue
		}
		if locals.Size() == 0 { // they are at one distance from every thread's pointer
			locals, _ = t.process.ThreadLocals(thread, t.libc)
			pointer = thread.ThreadPointer
		}
		for _, cache := range t.memory.Words(mem.Span(locals.Start.Add(thread.ThreadPointer.Sub(pointer)), min(locals.Size(), mostSearched))) {
			if !seen[cache] {
				seen[cache], lists = true, append(lists, t.tcache(cache)...)
			}
		}
	}
	return lists
}

// tcache returns the lists of a candidate for a cache: an array of counts, and one of lists.
func (t *target) tcache(cache mem.Addr) (lists []freeList) {
	if cache < smallestPage || cache%mem.Addr(t.alignment) != 0 {
		return nil
	}
	room := (t.wordAt(cache.Add(-t.word)) &^ flagBits).Sub(0) - t.word
	// Counts have two bytes since 2.30.
	for _, layout := range []struct{ bins, countSize mem.Offset }{{smallCacheBins, 1}, {smallCacheBins, 2}, {smallCacheBins + 12, 2}} {
		if spare := room - layout.bins*(layout.countSize+t.word); spare < 0 || spare >= 2*t.smallest {
			continue
		}
		var fitting int
		for bin := range layout.bins {
			list := freeList{first: t.wordAt(cache.Add(layout.bins*layout.countSize + bin*t.word)), state: model.ChunkCached}
			if list.first == 0 {
				continue
			}
			if list.first = list.first.Add(-t.header); bin < smallCacheBins {
				list.size = t.smallest + bin*t.alignment
			}
			if lists = append(lists, list); t.fits(list, list.first) {
				fitting++
			}
		}
		if fitting == 0 && len(lists) > 1 || 2*fitting+1 < len(lists) { // some other block of that size
			return nil
		}
		return lists
	}
	return nil
}
