package damage

import (
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	chunkSize = 4 << 20
	// chunksAtOnce are scanned before it is asked whether enough has been found.
	chunksAtOnce = 64
	// mostHits bounds the slots that are noted in one chunk, and mostLookups those whose holder is looked for in one scan.
	mostHits, mostLookups = 1 << 12, 128
	// largestScrap is more than a pack has of the heap in one piece.
	largestScrap = 256
)

func (f *finder) outOfTime() bool { return time.Now().After(f.deadline) }

// keySet tells the slots that are worth a closer look.
type keySet struct {
	keys []uint32
	may  [1 << 16]bool
}

func keyIndex(key uint32) uint16 { return uint16(key ^ key>>16) }

// scan yields the references that have one of some keys and are wanted, from the part of the heap that is nearest
// to an address outwards. It ends early once there are enough.
func (f *finder) scan(keys []uint32, near mem.Addr, wanted func(slot mem.Addr) bool, enough func() bool) iter.Seq[field] {
	return func(yield func(field) bool) {
		// A pack may have withheld the register that gave a key.
		if len(keys) == 0 && f.process.Kind != model.TargetPack {
			return
		}
		set := &keySet{keys: keys}
		for _, key := range keys {
			set.may[keyIndex(key)] = true
		}
		var data mem.Range
		lookups := 0
		for chunks := range slices.Chunk(f.chunksAround(near), chunksAtOnce) {
			for _, slot := range f.hitsIn(chunks, set) {
				if data.Contains(slot) || !wanted(slot) {
					continue
				}
				found, ok := f.fieldOf(slot)
				if lookups++; ok && !yield(found) || lookups == mostLookups {
					return
				}
				if found.holder.Plain {
					data = found.holder.Range
				}
			}
			if enough() || f.outOfTime() {
				return
			}
		}
	}
}

func (f *finder) chunksAround(near mem.Addr) (chunks []mem.Range) {
	for _, region := range f.regions() {
		for start := region.Start; start < region.End; start = start.Add(chunkSize) {
			chunks = append(chunks, mem.Range{Start: start, End: min(start.Add(chunkSize), region.End)})
		}
	}
	distance := func(chunk mem.Range) mem.Addr { return max(chunk.Start, near) - min(chunk.End, near) }
	slices.SortStableFunc(chunks, func(a, b mem.Range) int { return cmp.Compare(distance(a), distance(b)) })
	return chunks
}

func (f *finder) hitsIn(chunks []mem.Range, set *keySet) []mem.Addr {
	hits := make([][]mem.Addr, len(chunks))
	ctx, cancel := context.WithDeadline(context.Background(), f.deadline)
	defer cancel()
	_ = guard.Share(ctx, heap.Workers(), len(chunks), func(indexes iter.Seq[int]) error { // what was found in time still counts
		var buffer []byte
		for i := range indexes {
			if !f.process.IsLive() {
				for start, piece := range f.search.Pieces(chunks[i]) {
					hits[i] = f.appendHits(hits[i], start, piece, len(piece) <= largestScrap && len(piece) < int(chunks[i].Size()), set)
				}
				continue
			}
			buffer = slices.Grow(buffer, chunkSize)
			piece, _ := f.process.ReadBulk(chunks[i].Start, buffer[:chunks[i].Size()])
			hits[i] = f.appendHits(nil, chunks[i].Start, piece, false, set)
		}
		return nil
	})
	return slices.Concat(hits...)
}

// appendHits adds the slots of a piece that have one of the keys. In a scrap of a pack, any slot is worth a look.
func (f *finder) appendHits(hits []mem.Addr, start mem.Addr, piece []byte, scrap bool, set *keySet) []mem.Addr {
	const keySize = 4
	if scrap {
		for slot := start.AlignDown(f.RefSize); slot < start.Add(mem.Offset(len(piece))); slot = slot.Add(f.RefSize) {
			hits = append(hits, slot)
		}
		return hits
	}
	step, offset, swapped := int(f.RefSize), int(f.KeyShift/8), f.search.Order == binary.BigEndian
	if swapped {
		offset = step - keySize - offset
	}
	for at := int(start.AlignUp(f.RefSize)-start) + offset; at+keySize <= len(piece) && len(set.keys) > 0; at += step {
		key := binary.LittleEndian.Uint32(piece[at:])
		if swapped {
			key = binary.BigEndian.Uint32(piece[at:])
		}
		if set.may[keyIndex(key)] && len(hits) < mostHits && slices.Contains(set.keys, key) {
			hits = append(hits, start.Add(mem.Offset(at-offset)))
		}
	}
	return hits
}
