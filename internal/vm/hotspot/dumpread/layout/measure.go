package layout

import (
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// measure is what the sample says of the size of a class's instances.
type measure struct {
	// room is the least that any had, and tight counts those that had just that.
	room         mem.Offset
	tight, count int32
}

func (m *measure) add(room mem.Offset) {
	if m.count == 0 || room < m.room {
		m.room, m.tight = room, 0
	}
	m.count++
	if room == m.room {
		m.tight++
	}
}

// isRegular reports whether too many instances have the same room for that to be chance.
func (m *measure) isRegular() bool {
	const enough = 4
	return m.tight >= enough && m.tight*10 >= m.count*9
}

// survey corrects the sizes that the rules give by those that were measured.
type survey struct {
	lib *library
	// measures is indexed like the classes.
	measures   []measure
	isShuffled bool
	// isDense says that the heap has so few holes that the room after an object is hardly ever one.
	isDense bool
}

// survey measures each class. Mirrors count as instances of Class, without their static fields.
func (s *sample) survey(lib *library, d draft) *survey {
	measures, mirror := make([]measure, len(d.Classes)), lib.boot[classClass]
	for _, p := range s.pairs {
		measures[p.class].add(d.Classes[p.class].Fixed + d.slack(p))
	}
	if mirror != nil {
		for _, p := range s.mirrorPairs {
			measures[mirror.Index].add(p.distance - d.rules.statics(lib.Classes[p.class]))
		}
	}
	var exact, loose int32
	for i, m := range measures {
		if m.room == d.Classes[i].Fixed && lib.Classes[i] != mirror {
			exact, loose = exact+m.tight, loose+m.count-m.tight
		}
	}
	return &survey{lib: lib, measures: measures, isShuffled: s.isShuffled, isDense: loose*1000 < exact}
}

// correct returns the size of an instance, and whether it may be larger.
//
// One close neighbour proves a size too large. But any amount of room may be garbage that the dump left
// out, so a size grows only if all agree, and if injected fields or padding would explain it.
func (s *survey) correct(r rules, class *hprof.Class, b *body) (size mem.Offset, inDoubt bool) {
	const mostInjected = 32
	m := &s.measures[class.Index]
	size = alignUp(b.end, r.Alignment)
	switch {
	case m.count == 0 || m.room == size || m.room < b.packed || m.room%r.Alignment != 0:
	case m.room < size:
		return m.room, false
	case s.isShuffled || !m.isRegular():
	case s.isDense && m.room-size <= max(mostInjected, r.Alignment) && s.lib.mayHideFields(class):
		return m.room, false
	case class.Loader != 0 && r.couldPad(b, len(class.Fields), m.room):
		if s.isDense {
			return m.room, false
		}
		return size, true
	}
	return size, false
}

// couldPad reports whether @Contended could give a body that size. Padding comes before each group and after the last.
func (r rules) couldPad(b *body, fields int, size mem.Offset) bool {
	const mostHole = 8   // what a group gains or loses by the alignment of its fields
	const mostGroups = 8 // with many more, the holes would explain any size
	for groups := mem.Offset(1); r.padding > 0 && groups <= mem.Offset(min(fields+2, mostGroups)); groups++ {
		if end := b.end + (groups+1)*r.padding; end-mostHole <= size && size <= alignUp(end+groups*mostHole, r.Alignment) {
			return true
		}
	}
	return false
}
