package hprof

import (
	"context"
	"iter"
	"math"
	"sort"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
)

// Find returns the object with an id. If the ids don't ascend in the file, the first call reads all of it.
func (f *File) Find(id mem.Addr) (o Object, found bool) {
	for stretch := range f.stretchesOf(id) {
		for h, record := range f.headers(stretch) {
			if h.id == id && f.object(h, record, &o) {
				return o, true
			}
		}
	}
	return Object{}, false
}

// stretchesOf gives those that may hold an id.
func (f *File) stretchesOf(id mem.Addr) iter.Seq[span] {
	return func(yield func(span) bool) {
		if f.index == nil {
			i := sort.Search(len(f.runs), func(i int) bool { return f.runs[i].last >= id })
			if i < len(f.runs) && f.runs[i].first <= id {
				yield(f.runs[i].span)
			}
			return
		}
		if !isAddress(id) {
			return
		}
		x := f.index()
		if number, known := x.ids.pages[id.AlignDown(pageSpan)].numberOf(id); known {
			for chunk := int(x.chunkOf[number]); chunk < len(x.chunks) && yield(x.chunks[chunk]); {
				chunk += math.MaxUint16 + 1
			}
		}
	}
}

// index finds ids in any order, with two bytes for each.
type index struct {
	ids *idSet
	// chunkOf has, for the number of an id, the low bits of an index into chunks.
	chunkOf []uint16
	chunks  []span
}

func (f *File) newIndex(ids *idSet) *index {
	const smallestChunk, mostChunks = 1 << 10, 60_000
	size := max(smallestChunk, len(f.data)/mostChunks)
	firstChunks := make([]int, len(f.Parts)+1)
	for i := range f.Parts {
		firstChunks[i+1] = firstChunks[i] + f.part(i).size()/size + 1
	}
	x := &index{ids, make([]uint16, ids.number()), make([]span, firstChunks[len(f.Parts)])}
	_ = guard.Share(context.Background(), workers(), len(f.Parts), func(parts iter.Seq[int]) error {
		own := ids.newView()
		for part := range parts {
			chunk, full := firstChunks[part]-1, 0
			for h, record := range f.headers(f.part(part)) {
				if record.start >= full {
					chunk, full = chunk+1, record.start+size
					x.chunks[chunk].start = record.start
				}
				if x.chunks[chunk].end = record.end; isAddress(h.id) && !f.repeated[record.start] {
					number, _ := own.page(h.id).numberOf(h.id)
					x.chunkOf[number] = uint16(chunk)
				}
			}
		}
		return nil
	})
	return x
}
