package gc

import (
	"math/bits"
	"slices"

	"corewalk/internal/mem"
)

// G1 unloads classes and leaves their dead objects in place, so that it takes its marking bitmap to
// step over them. The VM exports neither the bitmap nor the bound below which it holds. Both are
// recognised by their contents; if that fails, the walk meets any such object and reports a gap.

const (
	// markerWords covers the part of G1ConcurrentMark that holds its bitmaps.
	markerWords = 128
	// bitmapWords covers a bitmap's record, from the range that it covers to its bits.
	bitmapWords = 24
)

// Marks is a bitmap in the target, with a bit for each address at which an object can start.
type Marks struct {
	// Reused says that this is the VM's only bitmap, which is not valid while a full collection marks.
	Reused bool

	bits, covered mem.Addr
	unit, grain   mem.Offset
}

// Bytes returns the range of the 64-bit words that cover a part of the heap, and the address that the
// first of their bits stands for. Of a humongous object they cover only the first region.
func (m *Marks) Bytes(part mem.Range) (words mem.Range, first mem.Addr) {
	const word = 8
	covers, start := 8*word*m.unit, part.Start.Sub(m.covered)
	from, to := start/covers, (start+min(part.Size(), m.grain)+covers-1)/covers
	return mem.Span(m.bits.Add(from*word), (to-from)*word), m.covered.Add(from * covers)
}

func (g *g1) addMarks(regions []Region) {
	marks, alternating := g.findMarks()
	if marks == nil {
		return
	}
	marks.Reused = !alternating
	// A region's record ends with "top at the previous marking" and "top at the next" while there
	// are two bitmaps, and with "parsable bottom" from JDK 20.
	offset, ok := g.lastBound(regions)
	if alternating {
		offset -= g.memory.WordSize
	}
	for i, region := range regions {
		bound, err := g.memory.Ptr(region.record.Add(offset))
		if !ok || err != nil || region.archive || bound <= region.Start {
			continue
		}
		regions[i].Marks, regions[i].MarkedBelow = marks, min(bound, region.End)
		if region.Size() > g.grain { // one object, whose bound is that of its first region
			regions[i].MarkedBelow = region.End
		}
	}
	// G1 frees the regions in which nothing lives. With no mark anywhere, the bitmap is not the one that was meant.
	if !slices.ContainsFunc(regions, g.hasMark) {
		for i := range regions {
			regions[i].Marks, regions[i].MarkedBelow = nil, 0
		}
	}
	g.addCounts(regions, offset, alternating)
}

func (g *g1) hasMark(region Region) bool {
	if region.Marks == nil {
		return false
	}
	words, _ := region.Marks.Bytes(mem.Range{Start: region.Start, End: region.MarkedBelow})
	for _, word := range g.memory.Words(words) {
		if word != 0 {
			return true
		}
	}
	return false
}

// lastBound returns the offset of the last word that, in every region's record, points into that region.
func (g *g1) lastBound(regions []Region) (mem.Offset, bool) {
	word := g.memory.WordSize
	for offset := g.layout.RecordSize - word; offset > g.layout.Top; offset -= word {
		outside := func(region Region) bool {
			value, _ := g.memory.Ptr(region.record.Add(offset))
			return region.Damage == nil && (value < region.Start || value > max(region.End, region.Start.Add(g.grain)))
		}
		if !slices.ContainsFunc(regions, outside) {
			return offset, true
		}
	}
	return 0, false
}

// findMarks returns the bitmap of the last finished marking, and whether the VM alternates between two.
func (g *g1) findMarks() (marks *Marks, alternating bool) {
	for _, marker := range g.memory.Words(mem.Span(g.addr, g.layout.Size)) {
		words := g.readWords(marker, markerWords+bitmapWords)
		if len(words) < markerWords+bitmapWords || !slices.Contains(words[:markerWords], g.addr) {
			continue
		}
		// Two bitmaps are followed by pointers to the previous and the next. Each also ends with one to itself.
		for i := markerWords - 1; i >= 0; i-- {
			if previous := g.marksWithin(marker, words, words[i]); previous != nil && g.marksWithin(marker, words, words[i+1]) != nil {
				return previous, true
			}
		}
		for i := range markerWords {
			if only := g.marksAt(words[i:]); only != nil {
				return only, false
			}
		}
	}
	return nil, false
}

// marksWithin returns the bitmap that pointer leads to, if that lies among the marker's own words.
func (g *g1) marksWithin(marker mem.Addr, words []mem.Addr, pointer mem.Addr) *Marks {
	if pointer < marker || pointer >= g.word(marker, markerWords) {
		return nil
	}
	record := words[pointer.Sub(marker)/g.memory.WordSize:]
	if marks := g.marksAt(record); marks != nil {
		return marks
	}
	return g.marksAt(record[1:]) // after a table of virtual methods
}

// marksAt recognises a bitmap's record: the heap's start and length, and later the bits' address and number.
func (g *g1) marksAt(words []mem.Addr) *Marks {
	size := g.reserved.Size()
	if words[0] != g.reserved.Start || words[1] != mem.Addr(size/g.memory.WordSize) {
		return nil
	}
	count := mem.Addr(size >> bits.TrailingZeros64(uint64(g.Alignment)))
	for i := 2; i+1 < bitmapWords; i++ {
		if words[i+1] == count && words[i] != 0 && words[i] != g.reserved.Start {
			return &Marks{bits: words[i], covered: g.reserved.Start, unit: g.Alignment, grain: g.grain}
		}
	}
	return nil
}

// readWords returns as many of count words as can be read. One that a pack withholds is no pointer or count, and is zero.
func (h *Heap) readWords(addr mem.Addr, count int) []mem.Addr {
	var words []mem.Addr
	for i := range count {
		word, err := h.memory.Ptr(h.word(addr, i))
		if err != nil && !mem.IsWithheld(err) {
			break
		}
		words = append(words, word)
	}
	return words
}

// A walk that follows a damaged bitmap would step over live objects and notice nothing. So it is held
// to the bytes that G1 counted while it marked, which a region's record has near the marking's bound.

// Count bounds the bytes of a region's marked objects.
type Count struct {
	Least, Most mem.Offset
	// LeftAlone says that a full collection has counted the region's dead objects too.
	LeftAlone bool
}

// Miss returns how many bytes are missing from a sum, or too many in it.
func (c Count) Miss(sum mem.Offset) mem.Offset { return max(c.Least-sum, sum-c.Most, 0) }

// The places of the count, in words from the bound.
const (
	markedUpTo13 = -6
	markedFrom14 = 2
	// garbageFrom20 counts the bytes that are not marked.
	garbageFrom20 = 1
)

func (g *g1) addCounts(regions []Region, bound mem.Offset, alternating bool) {
	places := []int{garbageFrom20}
	if alternating {
		places = []int{markedFrom14, markedUpTo13}
	}
	// G1 frees a region in which nothing lives, so at the right place nearly every count is above zero.
	var best []mem.Offset
	var bestPlace, mostVotes int
	for _, place := range places {
		if counts, votes := g.readCounts(regions, bound, place); votes > mostVotes {
			best, bestPlace, mostVotes = counts, place, votes
		}
	}
	for i, marked := range best {
		if regions[i].Marks != nil {
			regions[i].Marked = g.bounds(regions[i], marked, bestPlace)
		}
	}
}

// readCounts returns the marked bytes of each region, and how many of these are possible and above zero.
func (g *g1) readCounts(regions []Region, bound mem.Offset, place int) (counts []mem.Offset, votes int) {
	counts = make([]mem.Offset, len(regions))
	for i, region := range regions {
		if region.Marks == nil {
			continue
		}
		below := region.MarkedBelow.Sub(region.Start)
		counts[i] = mem.Offset(g.memory.Reader().Word(g.word(region.record.Add(bound), place)))
		if place == garbageFrom20 {
			counts[i] = below - counts[i]
		}
		if 0 < counts[i] && counts[i] <= below && counts[i]%g.Alignment == 0 {
			votes++
		}
	}
	return counts, votes
}

func (g *g1) bounds(region Region, marked mem.Offset, place int) *Count {
	switch {
	case marked > 0 && g.arrayEnd(g.memory.Reader(), region.Start) >= region.Start.Add(g.grain/2):
		// A humongous object's count may be spread over its regions, and include their unused end.
		return &Count{Least: min(marked, g.grain/2), Most: region.Size()}
	case place == markedFrom14 && marked == region.MarkedBelow.Sub(region.Start):
		// A full collection leaves a region alone that has little garbage, and counts all of it.
		const percent = 100
		garbage, err := g.tables.Flags.Number("MarkSweepDeadRatio")
		if err != nil {
			return &Count{Most: marked, LeftAlone: true}
		}
		return &Count{Least: marked - g.grain*mem.Offset(min(garbage, percent))/percent, Most: marked, LeftAlone: true}
	default:
		return &Count{Least: marked, Most: marked}
	}
}
