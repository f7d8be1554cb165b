package malloc

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	binCount     = 127
	binmapSize   = 16
	mostArenas   = 1 << 16
	mostSearched = 16 << 20
	// notContiguous is among an arena's flags once it has memory that sbrk did not give.
	notContiguous = 2
)

// arena is glibc's malloc_state. From its field top on, that has been the same in every release: the last remainder,
// the bins as pairs of links, a bitmap, and the link to the next arena.
type arena struct {
	address, top mem.Addr
	// bins is the address of the first bin's links.
	bins                   mem.Addr
	main, contiguous, busy bool
	// system is the bytes that the arena has taken from the kernel.
	system mem.Offset
	// heaps are the mappings of an arena other than the main one, the newest first.
	heaps []mem.Range
}

// fastbinlessTopOffset is that of 2.43, where only a lock and flags come first.
const fastbinlessTopOffset = 8

// olderTopOffset is that of 2.26 and before: a lock, flags and ten fastbins.
func olderTopOffset(word mem.Offset) mem.Offset { return 8 + 10*word }

// topOffsets ascend. 2.27 added a flag, and i386 has one more fastbin.
func (t *target) topOffsets() []mem.Offset {
	older := olderTopOffset(t.word)
	return []mem.Offset{fastbinlessTopOffset, older, older + t.word, older + 2*t.word}
}

// nextOffset is the distance from the field top to the link to the next arena.
func (t *target) nextOffset() mem.Offset { return (2+2*binCount)*t.word + binmapSize }

// variables yields the C library's variables, each with its address.
func (t *target) variables() iter.Seq2[mem.Addr, mem.Addr] {
	return func(yield func(slot, value mem.Addr) bool) {
		if t.libc == nil {
			return
		}
		for _, data := range t.libc.Data() {
			for slot, value := range t.memory.Words(mem.Span(data.Start, min(data.Size(), mostSearched))) {
				if !yield(slot, value) {
					return
				}
			}
		}
	}
}

// findArenas looks for the main arena by its last bin. That is never used, and an empty bin links to itself.
func (t *target) findArenas() bool {
	for slot, value := range t.variables() {
		if value != slot.Add(-t.header) || t.wordAt(slot.Add(t.word)) != value {
			continue
		}
		topField := slot.Add(-binCount * t.header)
		for _, offset := range t.topOffsets() {
			if t.topOffset = offset; t.continuesRing(topField.Add(-offset)) && t.readRing(topField.Add(-offset)) {
				return true
			}
		}
	}
	return false
}

// continuesRing reports whether two steps from a candidate for the main arena lead to arenas.
func (t *target) continuesRing(main mem.Addr) bool {
	at := main
	for range 2 {
		if at = t.wordAt(at.Add(t.topOffset + t.nextOffset())); at != main && !t.followsHeapHeader(at) {
			return false
		}
	}
	return true
}

// followsHeapHeader reports whether an address is that of an arena other than the main one.
func (t *target) followsHeapHeader(addr mem.Addr) bool {
	start := addr.AlignDown(smallestPage)
	return addr != start && addr.Sub(start) <= 8*t.word && t.wordAt(start) == addr
}

// isUnused recognizes the main arena as the library's file has it: zeros, and a link to itself.
func (t *target) isUnused() bool {
	for slot, value := range t.variables() {
		if offset := slot.Sub(value) - t.nextOffset(); slices.Contains(t.topOffsets(), offset) && t.wordAt(value.Add(offset)) == 0 {
			return true
		}
	}
	return false
}

func (t *target) readRing(main mem.Addr) bool {
	// attached_threads came with 2.23, and was backported. It is far below the least that an arena takes by default.
	const mostThreads = 1 << 17
	systemOffset := t.topOffset + t.nextOffset() + 2*t.word
	if threads := t.wordAt(main.Add(systemOffset)); threads < mostThreads && (threads < t.wordAt(main.Add(systemOffset+t.word)) || threads%smallestPage != 0) {
		systemOffset += t.word
	}
	t.arenaSize = systemOffset + 2*t.word
	seen := map[mem.Addr]bool{}
	for at := main; ; {
		r := t.memory.Reader()
		a := &arena{
			address: at, top: r.Ptr(at.Add(t.topOffset)), bins: at.Add(t.topOffset + t.header), main: at == main,
			busy: r.U32(at) != 0, contiguous: r.U32(at+4)&notContiguous == 0, system: r.Ptr(at.Add(systemOffset)).Sub(0),
		}
		next := r.Ptr(at.Add(t.topOffset + t.nextOffset()))
		if r.Err() != nil && a.main {
			return false
		}
		if r.Err() == nil {
			t.addArena(a)
		}
		if seen[at] = true; next == main {
			return true
		}
		if seen[next] || len(seen) == mostArenas || !t.followsHeapHeader(next) {
			r.Ptr(next)
			r.Fail(errors.New("the link to the next one is overwritten"))
			t.gaps = append(t.gaps, model.Gap{What: fmt.Sprintf("malloc's arenas after the one at %v", at), Why: r.Err()})
			return true
		}
		at = next
	}
}

func (t *target) addArena(a *arena) {
	t.arenas = append(t.arenas, a)
	if a.main {
		t.alignForI386(a.top)
		t.findParameters(a)
	} else if err := t.findHeaps(a); err != nil {
		t.gaps = append(t.gaps, a.gap(err))
	}
}

// heaps returns those of all arenas but the main one.
func (t *target) heaps() (heaps []mem.Range) {
	for _, a := range t.arenas {
		heaps = append(heaps, a.heaps...)
	}
	return heaps
}

// gap is for a failure that no chunk is to blame for.
func (a *arena) gap(err error) model.Gap {
	return model.Gap{What: fmt.Sprintf("a part of malloc's arena at %v", a.address), Why: a.explain(err)}
}

// explain adds to an inconsistency that it may be none.
func (a *arena) explain(err error) error {
	if _, unreadable := errors.AsType[*mem.Fault](err); a == nil || !a.busy || unreadable {
		return err
	}
	return model.WithFix(fmt.Errorf("%w; a thread is at work in the arena, and may be in the middle of a change", err), model.FixOtherInstant)
}

// findHeaps follows the list of an arena's mappings. Each is aligned to the largest size that it may reach, which
// is 64 MB, or depends on the size of huge pages. Its header has the arena, the previous heap and its size.
func (t *target) findHeaps(a *arena) error {
	const leastAlignment, mostAlignment, mostHeaps = 512 << 10, 4 << 30, 1 << 20
	var start mem.Addr
	for alignment := mem.Offset(leastAlignment); alignment <= mostAlignment; alignment *= 2 {
		if at := a.top.AlignDown(alignment); t.wordAt(at) == a.address && a.top-at < t.wordAt(at.Add(t.header)) {
			start = at
		}
	}
	if start == 0 {
		_, err := t.memory.Ptr(a.top)
		return errors.Join(err, errors.New("its newest heap was not found"))
	}
	for seen := map[mem.Addr]bool{}; start != 0; {
		r := t.memory.Reader()
		owner, previous, size := r.Ptr(start), r.Ptr(start.Add(t.word)), r.Ptr(start.Add(t.header))
		if owner != a.address || start%leastAlignment != 0 || size == 0 || size%smallestPage != 0 || size > min(start&-start, mostAlignment) ||
			seen[start] || len(seen) == mostHeaps {
			r.Fail(errors.New("the list of its heaps is overwritten"))
		}
		if r.Err() != nil {
			return r.Err()
		}
		a.heaps, seen[start], start = append(a.heaps, mem.Range{Start: start, End: start + size}), true, previous
	}
	return nil
}

// parameters is the end of glibc's malloc_par.
type parameters struct {
	found bool
	// mappedCount and mappedBytes count the chunks that have a mapping of their own.
	mappedCount, mappedBytes int64
	// base is where the main arena's first memory begins.
	base mem.Addr
}

// findParameters looks for four counters, two sizes and the base, in that order. Up to 2.23 a third size comes
// before the base. Since 2.35 padding follows the counters, and up to 2.12 the size of a page does.
func (t *target) findParameters(main *arena) {
	const defaultMostMapped = 65536
	self := mem.Range{Start: main.address, End: main.address.Add(t.topOffset + t.nextOffset())}
	best := 0
	for slot, base := range t.variables() {
		if self.Contains(slot) || !t.mayBeBase(main, base) {
			continue
		}
		for _, layout := range []struct{ padding, sizes mem.Offset }{{t.word - 4, 2}, {0, 2}, {0, 3}, {t.word, 3}} {
			r := t.memory.Reader()
			sizes := slot.Add(-layout.sizes * t.word)
			at := sizes.Add(-layout.padding - 16)
			count, limit, peakCount, fixedThreshold := r.I32(at), r.I32(at+4), r.I32(at+8), r.U32(at+12)
			bytes, peakBytes := r.Ptr(sizes), r.Ptr(sizes.Add(t.word))
			if r.Err() != nil || count < 0 || peakCount < 0 || fixedThreshold > 1 || peakBytes < mem.Addr(peakCount)*smallestPage ||
				bytes < mem.Addr(count)*smallestPage || (peakCount == 0) != (peakBytes == 0) {
				continue
			}
			score := 0
			switch {
			case limit == defaultMostMapped:
				score = 3
			case fixedThreshold == 1: // as setting the limit makes it
				score = 2
			}
			if score > best {
				best, t.parameters = score, parameters{true, int64(count), int64(bytes), base}
			}
		}
	}
}

// contiguousRange returns the memory of a main arena that has only grown by sbrk.
func (t *target) contiguousRange() mem.Range {
	main := t.arenas[0]
	if t.parameters.found {
		return mem.Span(t.parameters.base, main.system)
	}
	return mem.Span((main.top + t.wordAt(main.top.Add(t.word))&^flagBits).Add(-main.system), main.system)
}

func (t *target) mayBeBase(main *arena, base mem.Addr) bool {
	if main.system == 0 {
		return base == 0
	}
	if main.contiguous {
		end := base.Add(main.system)
		return base <= main.top && main.top < end && end%smallestPage == 0
	}
	mapping, mapped := t.process.MappingAt(base)
	return mapped && mapping.Write && isAnonymous(mapping)
}
