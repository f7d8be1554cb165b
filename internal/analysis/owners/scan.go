package owners

import (
	"encoding/binary"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
)

// scanner looks at the objects of one goroutine's parts.
type scanner struct {
	pointers heap.Pointers
	blocks   *blocks
	library  *lang.NativeMemory
	// objects reads those in order, and native reads what they point to.
	objects, native *heap.Window
	order           binary.ByteOrder
	classes         heap.ByClass[class]

	found      []found
	midMapping []claim
	known      []knownObject
	unread     heap.Unread
}

// class is what a scanner knows of one.
type class struct {
	heap.PointerLayout
	// scanned is false for the many that have nothing to look at.
	scanned bool
	owner   *lang.NativeOwner
	rank    lang.Rank
	// tallies has an entry for each of Fields.
	tallies []tally
}

// tally counts the values of a field, other than zero.
type tally struct{ all, exact, dangling int64 }

type field struct {
	class heap.ClassID
	index int
}

// found is a claim of a field of which nothing is known, until the field's other values have been seen.
type found struct {
	claim
	field int
	// mistakable says that it is a number, and small enough to match by chance.
	mistakable bool
}

type knownObject struct {
	heap.Object
	owner *lang.NativeOwner
}

func newScanner(pointers heap.Pointers, blocks *blocks, library *lang.NativeMemory) *scanner {
	return &scanner{
		pointers: pointers, blocks: blocks, library: library,
		objects: pointers.NewWindow(heap.InOrder), native: pointers.NewWindow(heap.Scattered), order: pointers.Order(),
	}
}

func (s *scanner) describe(id heap.ClassID) class {
	c := class{PointerLayout: s.pointers.PointerLayout(id)}
	c.Flags = slices.DeleteFunc(c.Flags, func(flag heap.PointerField) bool { return !lang.MeansClosed(flag.Name) })
	if c.owner = s.library.OwnerOf(c.Lineage); c.owner != nil {
		c.scanned = c.owner.Holds != nil
		return c
	}
	c.scanned, c.rank, c.tallies = len(c.Fields) > 0, s.library.RankOf(c.Lineage), make([]tally, len(c.Fields))
	return c
}

func (s *scanner) Begin(int) {}

func (s *scanner) Consume(objects []heap.Object, _ []heap.Reference) {
	describe := s.describe
	for i := range objects {
		o := &objects[i]
		switch c := s.classes.Get(o.Class, describe); {
		case !c.scanned:
		case c.owner != nil:
			s.known = append(s.known, knownObject{*o, c.owner})
		case c.Stride != 0:
			s.scanArray(o, c)
		default:
			s.scanInstance(o, c)
		}
	}
}

func (s *scanner) scanInstance(o *heap.Object, c *class) {
	data := s.objects.At(o.Addr, int(o.Size))
	if data == nil {
		s.unread.Add(o.Addr, s.objects.Err())
		return
	}
	for _, flag := range c.Flags {
		if data[flag.Offset] != 0 {
			return
		}
	}
	s.scanFields(o, c, data)
}

// scanArray judges each array by its own elements, since two of one class have nothing in common.
func (s *scanner) scanArray(o *heap.Object, c *class) {
	first, end := len(s.found), o.Addr.Add(o.Size)
	clear(c.tallies)
	for at := o.Addr.Add(c.Elements); at.Add(c.Stride) <= end; {
		data := s.objects.At(at, int(c.Stride))
		if data == nil {
			s.unread.Add(o.Addr, s.objects.Err())
			break
		}
		for ; len(data) >= int(c.Stride) && at.Add(c.Stride) <= end; at, data = at.Add(c.Stride), data[c.Stride:] {
			s.scanFields(o, c, data)
		}
	}
	kept := s.found[:first]
	for _, f := range s.found[first:] {
		if f.judge(c.tallies[f.field]) {
			f.field = judged
			kept = append(kept, f)
		}
	}
	s.found = kept
}

// judged stands for the field of what needs no tally.
const judged = -1

func (s *scanner) scanFields(o *heap.Object, c *class, data []byte) {
	tallies := c.tallies
	for i := range c.Fields {
		value := mem.Addr(binary.LittleEndian.Uint64(data[c.Fields[i].Offset:]))
		if value == 0 {
			continue
		}
		if s.order != binary.LittleEndian {
			value = mem.Addr(s.order.Uint64(data[c.Fields[i].Offset:]))
		}
		if tallies[i].all++; value%8 != 0 || !s.blocks.bounds.Contains(value) {
			continue
		}
		block, match := s.blockAt(value)
		claim := claim{block: block, object: o.Addr, class: o.Class, weight: weightOf(o.Size), rank: c.rank}
		mistakable := !c.Fields[i].IsPointer && value < lowestUnmistakable
		switch match {
		case exact:
			tallies[i].exact++
			s.found = append(s.found, found{claim, i, mistakable})
		case dangling:
			tallies[i].dangling++
		case midMapping:
			if !mistakable {
				s.midMapping = append(s.midMapping, claim)
			}
		case unrelated:
		}
	}
}

// judge reports whether to believe a claim. A small number must be of a field that mostly has addresses.
// If a field keeps its address when the memory is freed, then an object that is garbage has probably freed it.
func (f *found) judge(of tally) bool {
	const staleShare = 100
	f.stale = staleShare*of.dangling >= of.exact
	return !f.mistakable || 2*(of.exact+of.dangling) > of.all && 8*of.exact > of.all
}

func sumTallies(scanners []*scanner) map[field]tally {
	sums := map[field]tally{}
	for _, s := range scanners {
		for id, c := range s.classes {
			for i := 0; c != nil && i < len(c.tallies); i++ {
				sum, own := sums[field{heap.ClassID(id), i}], c.tallies[i]
				sums[field{heap.ClassID(id), i}] = tally{sum.all + own.all, sum.exact + own.exact, sum.dangling + own.dangling}
			}
		}
	}
	return sums
}

func (s *scanner) appendBelieved(claims []claim, tallies map[field]tally) []claim {
	for _, f := range s.found {
		if f.field == judged || f.judge(tallies[field{f.class, f.field}]) {
			claims = append(claims, f.claim)
		}
	}
	return claims
}

// wordAt reads native memory.
func (s *scanner) wordAt(addr mem.Addr) (_ mem.Addr, read bool) {
	data := s.native.At(addr, 8)
	if data == nil {
		return 0, false
	}
	return mem.Addr(s.order.Uint64(data)), true
}
