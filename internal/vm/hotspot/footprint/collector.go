package footprint

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// collectorTables finds the card table, the mark bitmaps and their like, which lie a few pointers from the heap's record.
func (f *Reader) collectorTables(s *search, variables []mem.Addr) (regions []model.Region) {
	const depth, heapWords, recordWords = 3, 4096, 128
	found := &tableFinder{search: s, heap: f.Collector.Reserved().Size(), threads: f.Threads, tables: []mem.Range{f.Collector.RegionRecords()}}
	own := s.words(mem.Span(f.Collector.Record(), heapWords*f.Process.Memory.WordSize))
	switch f.Collector.Kind {
	case gc.Z:
		found.addMarkStacks(own)
	case gc.Parallel: // whose generations and full collector are static
		s.crawl(variables, 1, recordWords, found.addSpaces)
		fallthrough
	default:
		visit := func(record mem.Addr, words []mem.Addr) {
			found.addSpaces(record, words)
			found.addProportional(words)
		}
		own = own[:min(len(own), heapWords/8)] // only ZGC's record is so large
		visit(0, own)
		s.crawl(append(own, f.barrierSet()), depth, recordWords, visit)
	}
	for _, r := range mem.Union(found.tables) {
		r.End = r.End.AlignUp(smallestPage)
		regions = append(regions, model.Region{Range: r, Kind: model.MemoryCollector, Inferred: true})
	}
	return regions
}

// barrierSet returns the record that leads to the card table, from JDK 11. Before that the heap's record points to it.
func (f *Reader) barrierSet() mem.Addr {
	r := f.Process.Memory.Reader()
	return r.Ptr(vmstructs.LayoutOf[struct {
		Variable mem.Addr `vm:"BarrierSet::_barrier_set"`
	}](r, f.Tables).Variable)
}

// tableFinder knows the shapes in which the collectors record their tables.
type tableFinder struct {
	*search
	heap    mem.Offset
	threads []process.Thread
	tables  []mem.Range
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

// addProportional takes an address beside a size, in bytes or words, that is the heap's divided by a power of two.
func (t *tableFinder) addProportional(words []mem.Addr) {
	for i := 1; i+1 < len(words); i++ {
		if start := words[i]; start != 0 && start%smallestPage == 0 && !t.isTopOfStack(start) {
			for _, size := range [...]mem.Addr{words[i-1], words[i+1], words[i+1] * mem.Addr(t.process.Memory.WordSize)} {
				if t.isProportional(mem.Offset(size)) {
					t.add(mem.Span(start, mem.Offset(size)))
				}
			}
		}
	}
}

func (t *tableFinder) isProportional(size mem.Offset) bool {
	for divisor := mem.Offset(32); divisor <= 1024; divisor *= 2 {
		exact := mem.Addr(t.heap / divisor)
		for _, page := range [...]mem.Offset{1, smallestPage, 64 << 10, largePage} {
			if mem.Addr(size) == exact.AlignUp(page) || mem.Addr(size) == (exact+1).AlignUp(page) { // a card table has one card more
				return true
			}
		}
	}
	return false
}

// isTopOfStack tells the address that a thread's record has before its stack's size.
func (t *tableFinder) isTopOfStack(addr mem.Addr) bool {
	const controlBlock = 16 << 10
	return slices.ContainsFunc(t.threads, func(thread process.Thread) bool { return addr-thread.ThreadPointer < controlBlock })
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
