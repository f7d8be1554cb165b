package memory

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// pageSize is the least that malloc can return to the kernel.
const pageSize = 4096

// mallocSums is what a pass over the chunks finds, in resident bytes.
type mallocSums struct {
	byState   [model.ChunkStateCount]int64
	usedCount int64
	freeCount int64
	// returnable is in the whole pages of free chunks.
	returnable int64
	sizes      sizeGroups
}

// chargeMalloc gives the chunks what is left in them. What damage hides stays for the rest.
func (l *ledger) chargeMalloc(heap *model.MallocHeap, owned mem.Ranges) {
	if heap.Chunks == nil {
		return
	}
	used, free := l.part(model.MemoryMallocUsed), l.part(model.MemoryMallocFree)
	sums, resident, swapped := mallocSums{sizes: newSizeGroups()}, l.resident, l.swapped
	var taken mem.Ranges
	inArenas, arenas := heap.RuntimeArenas, Item{key: itemKey{name: "arenas"}}
	for chunk := range heap.Chunks {
		if chunk.State == model.ChunkUnread || chunk.State == model.ChunkForeign {
			continue
		}
		taken = taken.Append(chunk.Range)
		bytes := advance(&resident, chunk.Range)
		sums.byState[chunk.State] += bytes
		switch {
		case chunk.State.IsFree():
			free.Swap += advance(&swapped, chunk.Range)
			sums.addFree(chunk, resident)
		case bytes > 0 && chunk.State == model.ChunkUsed:
			sums.usedCount++
			switch {
			case advance(&owned, chunk.Range) > 0:
			case advance(&inArenas, chunk.Range) > 0:
				arenas.Count, arenas.Resident = arenas.Count+1, arenas.Resident+bytes
			default:
				sums.sizes.add(chunk, bytes)
			}
			fallthrough
		default:
			used.Swap += advance(&swapped, chunk.Range)
		}
	}
	l.remove(taken)
	for state, bytes := range sums.byState {
		if model.ChunkState(state).IsFree() {
			free.Resident += bytes
		} else {
			used.Resident += bytes
		}
	}
	used.all = sums.sizes.each()
	used.Items, used.Facts = inBands(used.all, "chunk"), model.Counted(sums.usedCount, "chunk")
	if arenas.Count > 0 {
		arenas.Name = model.Counted(arenas.Count, "chunk") + " of the JVM's own arenas"
		used.all, used.Items = append(used.all, arenas), append(used.Items, arenas)
	}
	if 2*arenas.Resident > used.Resident {
		used.Next = "Arenas are the working memory of the JVM's compilers and threads, and it frees the spare ones every few seconds. " +
			"If they stay large, -XX:NativeMemoryTracking=summary tells whose they are."
	}
	free.Facts = fmt.Sprintf("%s in %s; %s of it can be returned", model.Counted(sums.freeCount, "chunk"), model.Counted(heap.Arenas, "arena"), model.ByteSize(sums.returnable))
	if 2*sums.returnable < free.Resident {
		free.Next = "The program has freed this, but it lies in pieces between what is in use, and at the ends of arenas. " +
			"MALLOC_ARENA_MAX=2 in the environment, or jemalloc through LD_PRELOAD, keeps less."
	}
}

func (s *mallocSums) addFree(chunk model.Chunk, resident mem.Ranges) {
	s.freeCount++
	if chunk.State == model.ChunkFree && chunk.Size() > pageSize {
		const links = 32 // of its bin, which stay
		s.returnable += int64(resident.SizeWithin(mem.Range{Start: (chunk.Data + links).AlignUp(pageSize), End: chunk.End.AlignDown(pageSize)}))
	}
}

// advance returns the bytes of a set in a range, and drops what lies before that. Ranges must come in order.
func advance(set *mem.Ranges, r mem.Range) int64 {
	for len(*set) > 0 && (*set)[0].End <= r.Start {
		*set = (*set)[1:]
	}
	switch rest := *set; {
	case len(rest) == 0 || rest[0].Start >= r.End:
		return 0
	case rest[0].Start <= r.Start && r.End <= rest[0].End:
		return int64(r.Size())
	default:
		return int64(rest.SizeWithin(r))
	}
}

// sizeGroups sums up chunks by their size.
type sizeGroups struct {
	// small is indexed by size, in sizeUnits.
	small []Item
	large map[int64]*Item
}

const sizeUnit, smallSizes = 8, 1 << 12

func newSizeGroups() sizeGroups { return sizeGroups{make([]Item, smallSizes), map[int64]*Item{}} }

func (g *sizeGroups) add(chunk model.Chunk, resident int64) {
	size := int64(chunk.Size())
	var item *Item
	if size < smallSizes*sizeUnit {
		item = &g.small[size/sizeUnit]
	} else if item = g.large[size]; item == nil {
		item = &Item{}
		g.large[size] = item
	}
	// Of a leak's chunks, a later one is more typical than the first, which may be from the program's start.
	if item.Count++; item.Count&(item.Count-1) == 0 {
		item.Size, item.Address = size, chunk.Data
	}
	item.Resident += resident
}

// each lists every size, the one with the most bytes first.
func (g *sizeGroups) each() []Item {
	all := slices.DeleteFunc(slices.Clone(g.small), func(item Item) bool { return item.Count == 0 })
	for _, item := range g.large {
		all = append(all, *item)
	}
	slices.SortFunc(all, func(a, b Item) int { return cmp.Or(cmp.Compare(b.Resident, a.Resident), cmp.Compare(a.Size, b.Size)) })
	for i, item := range all {
		all[i].Name, all[i].key = model.Counted(item.Count, "chunk")+" of "+model.ByteSize(item.Size), itemKey{size: item.Size}
	}
	return all
}

// inBands lists a size that has a twentieth of the bytes by itself. The others go by powers of two.
func inBands(all []Item, noun string) (items []Item) {
	const notableShare = 20
	var total int64
	for _, item := range all {
		total += item.Resident
	}
	type band struct {
		Item
		smallest, largest int64
	}
	var bands []*band
	byPower := map[int]*band{}
	for _, item := range all {
		power := bits.Len64(uint64(item.Size - 1))
		if b := byPower[power]; b != nil {
			b.Count, b.Resident, b.Size = b.Count+item.Count, b.Resident+item.Resident, 0
			b.smallest, b.largest = min(b.smallest, item.Size), max(b.largest, item.Size)
			continue
		}
		if bands = append(bands, &band{item, item.Size, item.Size}); item.Resident < total/notableShare {
			byPower[power] = bands[len(bands)-1]
		}
	}
	for _, b := range bands {
		if b.Name = model.Counted(b.Count, noun) + " of " + model.ByteSize(b.smallest); b.Size == 0 {
			b.Name += " to " + model.ByteSize(b.largest)
		}
		items = append(items, b.Item)
	}
	return items
}
