package layout

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// sample holds distances between objects. HotSpot's ids are addresses, so no object is larger than the distance to
// any that follows it. Where the heap has no hole, it is just as large as the distance to the next.
type sample struct {
	pairs []pair
	// mirrorPairs are of the classes' own objects.
	mirrorPairs []pair
	// mirrors has the ids of the classes, ascending.
	mirrors []mem.Addr
	// noMirrors is a range in which the last search found none.
	noMirrors mem.Range
	// isShuffled says that the dump follows references, as under ZGC, so that live objects may lie between a pair.
	isShuffled bool
	// byAlignment counts ids by their trailing zeros.
	byAlignment [65]int
}

// pair is an object, with the distance to one at a higher address.
type pair struct {
	class    int32
	length   uint32
	distance mem.Offset
}

// takeSample pairs the objects that follow each other at the start of some parts, and each class with the next.
func takeSample(ctx context.Context, file *hprof.File) *sample {
	const mostParts, mostObjects = 64, 1 << 16
	s := &sample{mirrors: make([]mem.Addr, 0, len(file.Classes)), pairs: make([]pair, 0, mostObjects)}
	for _, class := range file.Classes {
		if class.ID != 0 {
			s.mirrors = append(s.mirrors, class.ID)
		}
	}
	slices.Sort(s.mirrors)
	parts, left := min(len(file.Parts), mostParts), mostObjects
	for i := 0; i < parts && ctx.Err() == nil; i++ {
		left -= s.addPart(file, i*len(file.Parts)/parts, left/(parts-i))
	}
	for i, id := range s.mirrors {
		s.byAlignment[bits.TrailingZeros64(uint64(id))]++
		if i > 0 {
			s.addMirror(file, s.mirrors[i-1], id)
		}
	}
	return s
}

// addPart returns the number of objects that it took.
func (s *sample) addPart(file *hprof.File, part, most int) (count int) {
	var last hprof.Object
	descents := 0
	for o := range file.Objects(part) {
		s.byAlignment[bits.TrailingZeros64(uint64(o.ID))]++
		switch {
		case count == 0:
		case last.ID < o.ID:
			s.add(file, &last, o.ID)
		default:
			s.add(file, o, last.ID)
			descents++
		}
		if last, count = *o, count+1; count >= most {
			break
		}
	}
	// A parallel dump goes back only from one region to another.
	s.isShuffled = s.isShuffled || descents > 8+count/32
	return count
}

// add pairs an object with a higher one, or with a mirror between them.
func (s *sample) add(file *hprof.File, low *hprof.Object, high mem.Addr) {
	if low.ID < s.noMirrors.Start || high > s.noMirrors.End {
		first, _ := slices.BinarySearch(s.mirrors, low.ID+1)
		s.noMirrors = mem.Range{Start: low.ID, End: math.MaxUint64}
		if first < len(s.mirrors) {
			s.noMirrors.End = s.mirrors[first]
		}
	}
	if high > s.noMirrors.End && len(s.mirrorPairs) < mostMirrors/2 {
		end, _ := slices.BinarySearch(s.mirrors, high)
		s.addMirror(file, s.mirrors[end-1], high)
	}
	if distance := min(high, s.noMirrors.End).Sub(low.ID); distance > 0 && low.Class.Name != ChunkClass {
		s.pairs = append(s.pairs, pair{class: int32(low.Class.Index), length: uint32(low.Length), distance: distance})
	}
}

// mostMirrors bounds mirrorPairs. Half is kept for pairs of two mirrors, which a shuffled dump depends on.
const mostMirrors = 1 << 13

func (s *sample) addMirror(file *hprof.File, id, next mem.Addr) {
	if len(s.mirrorPairs) == mostMirrors || next.Sub(id) <= 0 {
		return
	}
	if class := file.ClassWithID(id); class != nil {
		s.mirrorPairs = append(s.mirrorPairs, pair{class: int32(class.Index), distance: next.Sub(id)})
	}
}

const usualAlignment = 8

// alignment is the least that many ids have, so that a damaged one does not count. It fails if the ids are too few.
func (s *sample) alignment() (mem.Offset, bool) {
	const many, least, most = 8, 3, 8
	if shift := slices.IndexFunc(s.byAlignment[:], func(count int) bool { return count >= many }); least <= shift && shift <= most {
		return 1 << shift, true
	}
	return usualAlignment, false
}

// slack is the room between an object and the other of its pair. It is negative if they overlap.
func (l *Layout) slack(p pair) mem.Offset {
	class := &l.Classes[p.class]
	return p.distance - alignUp(class.Fixed+class.Element*mem.Offset(p.length), l.Alignment)
}

// fit counts the pairs that a layout explains, and those that it contradicts.
type fit struct{ exact, overlaps int }

// score weighs an overlap heavily: a hole may happen to fit a wrong size, but the right one never overlaps.
func (f fit) score() int { return f.exact - 16*f.overlaps }

// fit leaves out mirrors, whose size differs between the updates of a release.
func (s *sample) fit(l *Layout) (f fit) {
	for _, p := range s.pairs {
		switch slack := l.slack(p); {
		case slack == 0:
			f.exact++
		case slack < 0:
			f.overlaps++
		}
	}
	return f
}
