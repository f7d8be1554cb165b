package layout

import (
	"slices"
	"strings"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// rules is all that decides where a VM puts fields.
type rules struct {
	Format
	packing packing
	// padding keeps contended fields apart from others.
	padding mem.Offset
}

// packing is a way to place a class's fields after those of its superclass.
type packing uint8

const (
	// byClass, up to JDK 14, begins each class at a multiple of a reference's size, and fills only the hole before its first long.
	byClass packing = iota
	// intoHoles puts each field in the smallest hole that takes it.
	intoHoles
	// joiningReferences, from JDK 25, is intoHoles, but references come first if the superclass ends in one.
	joiningReferences
	// betweenPadding, from JDK 27, is joiningReferences, but padded fields also fill the holes among themselves.
	betweenPadding
	// afterSuper is intoHoles under -XX:-UseEmptySlotsInSupers.
	afterSuper
)

// group counts fields by their size.
type group struct {
	// primitives is indexed by the width in bytes.
	primitives [9]int
	references int
}

func (g *group) add(t hprof.Type) {
	if t == hprof.Reference {
		g.references++
	} else {
		g.primitives[t.Width(0)]++
	}
}

// declaration is what a class adds to its superclass.
type declaration struct {
	plain, contended group
	// dumped is the size of the fields that the dump lists.
	dumped mem.Offset
	// isContended says that the class is padded as a whole.
	isContended bool
	// referencesFirst is for the classes whose offsets are built into the VM, up to JDK 14.
	referencesFirst bool
}

type hole struct{ start, end mem.Offset }

// body is the layout of an instance, as far as its size and its subclasses depend on it.
type body struct {
	// end includes the padding after fieldsEnd.
	end, fieldsEnd mem.Offset
	// packed is the size with no holes, and nothing that the dump does not list.
	packed mem.Offset
	// holes ascend. They are few, since a field makes one only if it fits in none.
	holes           []hole
	endsInReference bool
	// isPadded says that the class or a superclass has something contended.
	isPadded bool
}

// extend turns the body of a superclass into that of its subclass.
func (b *body) extend(r rules, d declaration) {
	hasFields, hasContended := b.fieldsEnd > r.Header, d.contended != group{}
	b.packed, b.holes = b.packed+d.dumped, slices.Clone(b.holes)
	fillsHoles := !d.isContended && (!hasFields || !b.isPadded && r.packing != afterSuper)
	if b.isPadded && r.packing != byClass {
		b.end = b.fieldsEnd + r.padding
	}
	if r.packing == byClass || r.packing == afterSuper && hasFields {
		b.end = r.Header + alignUp(b.end-r.Header, min(r.Reference, r.Header&-r.Header))
	}
	if d.isContended {
		b.end += r.padding
	}
	if d.isContended && r.packing == betweenPadding {
		b.holes, fillsHoles = nil, true
	}
	if r.packing == byClass {
		b.placeByClass(r, d.plain, d.referencesFirst)
	} else {
		b.placeAll(r, d.plain, fillsHoles, b.endsInReference && (r.packing == joiningReferences || r.packing == betweenPadding))
	}
	if hasContended {
		b.end, b.holes = b.end+r.padding, nil
		b.placeAll(r, d.contended, r.packing == betweenPadding, false)
	}
	if hasContended && d.isContended && r.packing == byClass {
		b.end += r.padding
	}
	if hasContended || d.isContended {
		b.end, b.isPadded = b.end+r.padding, true
	}
}

// placeAll places the widest fields first.
func (b *body) placeAll(r rules, g group, fillsHoles, referencesFirst bool) {
	if referencesFirst {
		b.place(g.references, r.Reference, true, fillsHoles)
		g.references = 0
	}
	for width := mem.Offset(8); width > 0; width /= 2 {
		b.place(g.primitives[width], width, false, fillsHoles)
	}
	b.place(g.references, r.Reference, true, fillsHoles)
}

func (b *body) place(count int, width mem.Offset, isReference, fillsHoles bool) {
	for fillsHoles && count > 0 && b.fillHole(width) {
		count--
	}
	if count == 0 {
		return
	}
	start := alignUp(b.end, width)
	if start > b.end && fillsHoles {
		b.holes = append(b.holes, hole{b.end, start})
	}
	b.end = start + mem.Offset(count)*width
	b.fieldsEnd, b.endsInReference = b.end, isReference
}

// fillHole takes the last of the smallest holes that a field fits in.
func (b *body) fillHole(width mem.Offset) bool {
	best := -1
	for i, h := range b.holes {
		if alignUp(h.start, width)+width <= h.end && (best < 0 || h.end-h.start <= b.holes[best].end-b.holes[best].start) {
			best = i
		}
	}
	if best < 0 {
		return false
	}
	h := b.holes[best]
	start := alignUp(h.start, width)
	b.holes = slices.Replace(b.holes, best, best+1, hole{h.start, start}, hole{start + width, h.end})
	b.holes = slices.DeleteFunc(b.holes, func(h hole) bool { return h.start == h.end })
	return true
}

func (b *body) placeByClass(r rules, g group, referencesFirst bool) {
	if room := alignUp(b.end, 8) - b.end; g.primitives[8] > 0 && !referencesFirst {
		for width := mem.Offset(4); width > 0; width /= 2 {
			taken := min(g.primitives[width], int(room/width))
			g.primitives[width], room = g.primitives[width]-taken, room-mem.Offset(taken)*width
		}
		if room >= r.Reference && g.references > 0 {
			g.references--
		}
	}
	b.placeAll(r, g, false, referencesFirst)
}

// resize makes a body as large as it was measured. Its subclasses change by as much.
func (b *body) resize(r rules, size mem.Offset) {
	if change := size - alignUp(b.end, r.Alignment); change != 0 {
		b.end, b.fieldsEnd, b.holes = max(b.end+change, b.packed), max(b.fieldsEnd+change, b.packed), nil
	}
}

// statics returns the bytes that a class's static fields add to its mirror.
func (r rules) statics(class *hprof.Class) mem.Offset {
	var g group
	for _, static := range class.Statics {
		if !strings.HasPrefix(static.Name, "<") && static.Name != "init_lock" { // the dump's writer made these up
			g.add(static.Type)
		}
	}
	var b body
	b.placeAll(r, g, false, true)
	return alignUp(b.end, r.Alignment)
}
