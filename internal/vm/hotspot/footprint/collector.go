package footprint

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/gc"
)

// collectorTables finds the card table, the mark bitmaps and their like, which lie a few pointers from the heap's record.
func (f *Reader) collectorTables(s *search, variables []mem.Addr) (regions []model.Region) {
	const depth, heapWords, recordWords = 3, 1024, 128
	// The largest is a bitmap with two bits for each word.
	most := f.Collector.Reserved().Size()/32 + 2<<20
	var tables []mem.Range
	visit := func(_ mem.Addr, words []mem.Addr) {
		for i := 0; i+1 < len(words); i++ {
			start, next := words[i], words[i+1]
			if start%smallestPage != 0 || start == 0 {
				continue
			}
			if r := (mem.Range{Start: start, End: next}); s.isReservation(r, most) {
				tables = append(tables, r)
			} else if r.End = start + next; next%smallestPage == 0 && s.isReservation(r, most) && !f.isTopOfStack(start) {
				tables = append(tables, r)
			}
		}
	}
	words := s.words(mem.Span(f.Collector.Record(), heapWords*f.Process.Memory.WordSize))
	visit(0, words)
	s.crawl(words, depth, recordWords, visit)
	if f.Collector.Kind == gc.Parallel { // whose full collector is static, with a space for each table: reserved, and then committed
		s.crawl(variables, 1, 6, func(_ mem.Addr, words []mem.Addr) {
			for i := 0; i+3 < len(words); i++ {
				if words[i] == words[i+2] && words[i+1] == words[i+3] {
					visit(0, words[i:i+2])
				}
			}
		})
	}
	for _, r := range mem.Union(tables) {
		r.End = r.End.AlignUp(smallestPage)
		regions = append(regions, model.Region{Range: r, Kind: model.MemoryCollector, Inferred: true})
	}
	return regions
}

// isTopOfStack tells the address that a thread's record has before its stack's size.
func (f *Reader) isTopOfStack(addr mem.Addr) bool {
	const controlBlock = 16 << 10
	return slices.ContainsFunc(f.Threads, func(thread process.Thread) bool { return addr-thread.ThreadPointer < controlBlock })
}
