package layout

import (
	"context"
	"math/bits"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// sample holds distances between objects. HotSpot's ids are addresses, so no object is larger than the distance to
// any that follows it. Where the heap has no hole, it is just as large as the distance to the next.
type sample struct {
	pairs []pair
	// mirrors has the ids of the classes, ascending.
	mirrors []mem.Addr
	// byAlignment counts ids by their trailing zeros.
	byAlignment [65]int
}

// pair is an object, with the distance to one at a higher address.
type pair struct {
	class    int32
	length   uint32
	distance mem.Offset
	// isMirror says that the object is the class's own.
	isMirror bool
}

// takeSample pairs the objects that follow each other at the start of some parts, and each class with the next.
func takeSample(ctx context.Context, file *hprof.File) *sample {
	const mostParts, mostObjects = 64, 1 << 16
	s := &sample{}
	for _, class := range file.Classes {
		if class.ID != 0 {
			s.mirrors = append(s.mirrors, class.ID)
		}
	}
	slices.Sort(s.mirrors)
	for i, id := range s.mirrors {
		if s.byAlignment[bits.TrailingZeros64(uint64(id))]++; i > 0 {
			s.addMirror(file, s.mirrors[i-1], id)
		}
	}
	parts, left := min(len(file.Parts), mostParts), mostObjects
	for i := 0; i < parts && ctx.Err() == nil; i++ {
		var last hprof.Object
		stop := left - left/(parts-i)
		for o := range file.Objects(i * len(file.Parts) / parts) {
			if s.byAlignment[bits.TrailingZeros64(uint64(o.ID))]++; last.Class != nil {
				s.add(file, &last, o)
			}
			if last, left = *o, left-1; left <= stop {
				break
			}
		}
	}
	return s
}

func (s *sample) add(file *hprof.File, low, high *hprof.Object) {
	if low.ID > high.ID {
		low, high = high, low
	}
	next := high.ID
	first, _ := slices.BinarySearch(s.mirrors, low.ID+1)
	if first < len(s.mirrors) && s.mirrors[first] < next {
		end, _ := slices.BinarySearch(s.mirrors, high.ID)
		s.addMirror(file, s.mirrors[end-1], high.ID)
		next = s.mirrors[first]
	}
	if distance := next.Sub(low.ID); distance > 0 && low.Class.Name != ChunkClass {
		s.pairs = append(s.pairs, pair{class: int32(low.Class.Index), length: uint32(low.Length), distance: distance})
	}
}

func (s *sample) addMirror(file *hprof.File, id, next mem.Addr) {
	if class := file.ClassWithID(id); class != nil && next.Sub(id) > 0 {
		s.pairs = append(s.pairs, pair{class: int32(class.Index), distance: next.Sub(id), isMirror: true})
	}
}

// alignment is the least that many ids have, so that a damaged one does not count. It is 8, and
// false, if the ids are too few or are no addresses.
func (s *sample) alignment() (mem.Offset, bool) {
	const many, least, most = 8, 3, 8
	if shift := slices.IndexFunc(s.byAlignment[:], func(count int) bool { return count >= many }); least <= shift && shift <= most {
		return 1 << shift, true
	}
	return 1 << least, false
}

// slack is the room between an object and the other of its pair. It is negative if they overlap.
func (l *Layout) slack(p pair) mem.Offset {
	class := &l.Classes[p.class]
	if p.isMirror {
		return p.distance - class.Mirror
	}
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
		case p.isMirror:
		case slack == 0:
			f.exact++
		case slack < 0:
			f.overlaps++
		}
	}
	return f
}

// measure is what the sample says of the size of a class's instances.
type measure struct {
	// room is the least that any had, and tight counts those that had just that.
	room         mem.Offset
	tight, count int
	// isDense says that the heap has so few holes that room is hardly ever one.
	isDense       bool
	mayHideFields bool
}

// measure returns a measure for each class. Mirrors count as instances of Class, without their static fields.
func (s *sample) measure(lib *library, l *Layout) []measure {
	measures := make([]measure, len(l.Classes))
	for _, p := range s.pairs {
		class := lib.Classes[p.class]
		if p.isMirror {
			class = lib.boot[classClass]
		}
		if class == nil {
			continue
		}
		m, room := &measures[class.Index], l.Classes[class.Index].Fixed+l.slack(p)
		if m.count == 0 || room < m.room {
			m.room, m.tight = room, 0
		}
		if m.count++; room == m.room {
			m.tight++
		}
	}
	var exact, loose int
	for i, m := range measures {
		if m.room == l.Classes[i].Fixed && lib.Classes[i].Name != classClass {
			exact, loose = exact+m.tight, loose+m.count-m.tight
		}
	}
	for i, class := range lib.Classes {
		measures[i].isDense, measures[i].mayHideFields = loose*100 < exact, lib.mayHideFields(class)
	}
	return measures
}

// correct returns the size of an instance. One close neighbour proves a size too large. But any amount of room may be
// garbage that the dump left out, so a size grows only if all agree, and if there is something that could explain it.
func (m measure) correct(r rules, b *body) mem.Offset {
	const enough = 4
	size := alignUp(b.end, r.Alignment)
	switch {
	case m.count == 0 || m.room < b.packed || m.room%r.Alignment != 0:
	case m.room < size:
		return m.room
	case !m.isDense || m.tight < enough || m.tight*10 < m.count*9:
	case m.mayHideFields || r.padding > 0 && m.room >= b.end-8+2*r.padding:
		return m.room
	}
	return size
}
