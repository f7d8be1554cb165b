package footprint

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// collectorTables finds the card table, the mark bitmaps and their like, which lie a few pointers from the heap's record.
func (f *Reader) collectorTables(s *search, variables []mem.Addr) (regions []model.Region) {
	const depth, recordWords, heapWords, zHeapWords = 3, 128, 512, 4096
	found := &tableFinder{search: s, heap: f.Collector.Reserved().Size()}
	own := func(count mem.Offset) []mem.Addr {
		return s.words(mem.Span(f.Collector.Record(), count*f.Process.Memory.WordSize))
	}
	switch f.Collector.Kind {
	case gc.Z:
		found.addMarkStacks(own(zHeapWords))
	case gc.Shenandoah:
		found.addBitmaps(own(heapWords))
		found.addRegionRecords(f.Collector.RegionRecords())
		s.crawl(own(heapWords), depth, recordWords, func(_ mem.Addr, words []mem.Addr) { found.addCardTables(words, f.Collector.Reserved()) })
	case gc.Parallel: // whose generations and full collector are static
		s.crawl(variables, 1, recordWords, found.addSpaces)
		fallthrough
	case gc.Serial, gc.CMS:
		found.add(f.cardTable())
		fallthrough
	case gc.G1:
		found.addSpaces(0, own(heapWords))
		s.crawl(own(heapWords), depth, recordWords, found.addSpaces)
	case gc.Epsilon:
	}
	for _, r := range mem.Union(found.tables) {
		r.End = r.End.AlignUp(smallestPage)
		regions = append(regions, model.Region{Range: r, Kind: model.MemoryCollector, Inferred: true})
	}
	return regions
}

// cardTable returns an empty range if it can't be read. Up to JDK 10 the barrier set is itself the table's record.
func (f *Reader) cardTable() mem.Range {
	r := f.Process.Memory.Reader()
	l := vmstructs.LayoutOf[struct {
		Barriers     mem.Addr        `vm:"BarrierSet::_barrier_set,since=11"`
		HeapBarriers mem.Offset      `vm:"CollectedHeap::_barrier_set,optional"`
		Table        vmstructs.Field `vm:"CardTableBarrierSet::_card_table,since=11"`
		Start        mem.Offset      `vm:"CardTable::_byte_map|CardTableModRefBS::_byte_map"`
		Size         mem.Offset      `vm:"CardTable::_byte_map_size|CardTableModRefBS::_byte_map_size"`
	}](r, f.Tables)
	var table mem.Addr
	if l.Table.Present {
		table = l.Table.Ptr(r, r.Ptr(l.Barriers))
	} else {
		table = r.Ptr(f.Collector.Record().Add(l.HeapBarriers))
	}
	return mem.Span(r.Ptr(table.Add(l.Start)), mem.Offset(r.Word(table.Add(l.Size))))
}

// tableFinder knows the shapes in which the collectors record their tables.
type tableFinder struct {
	*search
	heap   mem.Offset
	tables []mem.Range
}

// largePage is the most that a table's size is rounded up by.
const largePage = 2 << 20

func (t *tableFinder) add(table mem.Range) {
	// The largest has two bits for each word of the heap.
	if t.isReservation(table, t.heap/32+largePage) {
		t.tables = append(t.tables, table)
	}
}

// addSpaces takes the bounds of a reservation that are followed by those of what is committed, or in G1 by the
// size of a last part and of a page.
func (t *tableFinder) addSpaces(_ mem.Addr, words []mem.Addr) {
	for ; len(words) >= 4; words = words[1:] {
		space, third, fourth := mem.Range{Start: words[0], End: words[1]}, words[2], words[3]
		if space.Start == 0 || (space.Start|space.End|third|fourth)%smallestPage != 0 {
			continue
		}
		if third == space.Start && third <= fourth && fourth <= space.End || third < fourth && fourth <= largePage && fourth&(fourth-1) == 0 {
			t.add(space)
		}
	}
}

// addBitmaps takes Shenandoah's: an address, and a count of words that gives a bit or two to each place for an object.
func (t *tableFinder) addBitmaps(words []mem.Addr) {
	const sparsest = 256 * 8
	for ; len(words) >= 2; words = words[1:] {
		if bitmap := mem.Span(words[0], mem.Offset(words[1])*t.process.Memory.WordSize); bitmap.End%smallestPage == 0 && bitmap.Size() >= t.heap/sparsest {
			t.add(bitmap)
		}
	}
}

// addRegionRecords takes the rest of their last large page too, where that is a mapping's end.
func (t *tableFinder) addRegionRecords(records mem.Range) {
	if m, _ := t.process.MappingAt(records.Start); records.Start%largePage == 0 && m.End == records.End.AlignUp(largePage) {
		records.End = m.End
	}
	t.tables = append(t.tables, records)
}

// addCardTables takes the two of generational Shenandoah. Their record has the heap's bounds, and for each table its
// address and then that of the card which address 0 would have.
func (t *tableFinder) addCardTables(words []mem.Addr, heap mem.Range) {
	const fields, smallestCard, largestCard = 16, 128, 1024
	if len(words) < fields || words[1] != heap.Start || mem.Offset(words[2])*t.process.Memory.WordSize != heap.Size() {
		return
	}
	for card := mem.Addr(smallestCard); card <= largestCard; card *= 2 {
		for i, start := range words[:fields] {
			if slices.Contains(words[i+1:fields], start-heap.Start/card) {
				t.add(mem.Span(start, heap.Size()/mem.Offset(card)))
			}
		}
	}
}

// addMarkStacks takes ZGC's, which up to JDK 23 grow in steps in a space of their own. Its top and end are on record.
func (t *tableFinder) addMarkStacks(words []mem.Addr) {
	const step = 32 << 20
	for ; len(words) >= 2; words = words[1:] {
		top, end := words[0], words[1]
		if m, _ := t.process.MappingAt(end - 1); m.End == end && m.Write && m.Size()%step == 0 && m.Start <= top && top <= end {
			t.add(m.Range)
		}
	}
}
