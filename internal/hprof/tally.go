package hprof

import (
	"iter"
	"math/bits"

	"corewalk/internal/mem"
)

// LengthModulus is the greatest alignment of objects. Arrays whose lengths differ by a multiple of it have equal padding.
const LengthModulus = 256

// Group counts objects of one class. If they are arrays, their lengths are all Length modulo LengthModulus.
type Group struct {
	Class  *Class
	Length int
	// Elements is the sum of the lengths.
	Count, Elements int64
}

// Groups counts what Objects gives, without reading the file again. It fails for some damaged files.
func (f *File) Groups() (_ []Group, ok bool) { return f.groups, len(f.repeated) == 0 }

// kind is what the headers of a group have in common.
type kind struct {
	class  mem.Addr
	length uint32
	tag    uint32
}

func (h *header) kind() kind {
	if h.tag == TagInstance {
		return kind{h.class, h.length, TagInstance}
	}
	return kind{h.class, h.length % LengthModulus, uint32(h.tag)}
}

// tally counts objects by kind. It is a hash table with linear probing, since a map would triple the time of a pass.
type tally struct {
	slots []tallied
	used  int
	shift uint8
}

type tallied struct {
	kind
	count, lengths int64
}

// hash has its best bits at the top.
func hash(key mem.Addr) uint64 { return uint64(key) * 0x9e3779b97f4a7c15 }

// hashShift returns what makes a hash an index into that many slots, a power of two.
func hashShift(slots int) uint8 { return uint8(bits.LeadingZeros64(uint64(slots - 1))) }

func (t *tally) add(k kind, count, lengths int64) {
	if 2*t.used >= len(t.slots) {
		t.grow()
	}
	for i := int(hash(k.class^mem.Addr(k.length)<<40) >> (t.shift % 64)); ; i = (i + 1) & (len(t.slots) - 1) {
		slot := &t.slots[i]
		if slot.kind != k {
			if slot.count != 0 {
				continue
			}
			slot.kind = k
			t.used++
		}
		slot.count += count
		slot.lengths += lengths
		return
	}
}

func (t *tally) grow() {
	old, slots := *t, max(2*len(t.slots), 1<<10)
	*t = tally{slots: make([]tallied, slots), shift: hashShift(slots)}
	t.merge(&old)
}

func (t *tally) merge(other *tally) {
	// A smaller table would get the keys in the order of their hashes, and pile them up at its start.
	for len(t.slots) < len(other.slots) {
		t.grow()
	}
	for counted := range other.all() {
		t.add(counted.kind, counted.count, counted.lengths)
	}
}

func (t *tally) all() iter.Seq[tallied] {
	return func(yield func(tallied) bool) {
		for _, slot := range t.slots {
			if slot.count != 0 && !yield(slot) {
				return
			}
		}
	}
}

// classTable finds classes by id, as a tally finds kinds.
type classTable struct {
	slots []classSlot
	shift uint8
}

type classSlot struct {
	id    mem.Addr
	class *Class
}

func newClassTable(most int) classTable {
	slots := 4 << bits.Len(uint(most))
	return classTable{make([]classSlot, slots), hashShift(slots)}
}

// slot returns where a class is, or else where it belongs.
func (t *classTable) slot(id mem.Addr) *classSlot {
	for i := int(hash(id) >> (t.shift % 64)); ; i = (i + 1) & (len(t.slots) - 1) {
		if slot := &t.slots[i]; slot.id == id || slot.class == nil {
			return slot
		}
	}
}

func (t *classTable) get(id mem.Addr) *Class { return t.slot(id).class }
