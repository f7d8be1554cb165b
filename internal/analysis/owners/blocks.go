package owners

import (
	"cmp"
	"slices"
	"sort"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	pageSize = 4096
	// lowestUnmistakable is the least address that no count, size or serial number is likely to equal.
	lowestUnmistakable = 1 << 32
)

// block is a chunk, a mapping, or a part of either.
type block struct {
	mem.Range
	place place
}

// place says what kind of memory a block is.
type place uint8

const (
	inMalloc place = iota
	inFile
	inAnonymous
)

func (p place) part() model.MemoryKind {
	return [...]model.MemoryKind{model.MemoryMallocUsed, model.MemoryFiles, model.MemoryOther}[p]
}

// blocks is the memory that objects can own.
type blocks struct {
	evidence *model.MemoryMap
	// bounds holds every mapping.
	bounds mem.Range
	// runtime is the runtime's own memory, with the stacks. Its objects point there too.
	runtime, files, malloc mem.Ranges
}

func newBlocks(evidence *model.MemoryMap) *blocks {
	b := &blocks{evidence: evidence}
	if mappings := evidence.Mappings; len(mappings) > 0 {
		b.bounds = mem.Range{Start: mappings[0].Start, End: mappings[len(mappings)-1].End}
	}
	var runtime, files []mem.Range
	for _, region := range evidence.Runtime.Regions {
		if !region.Inferred {
			runtime = append(runtime, region.Range)
		}
	}
	for _, stack := range evidence.Stacks {
		runtime = append(runtime, stack.Range)
	}
	for _, file := range evidence.Files {
		files = append(files, file.Range)
	}
	b.runtime, b.files, b.malloc = mem.Union(runtime), mem.Union(files), evidence.Malloc.Extent
	return b
}

// bytes is what a block counts for. Of a mapping, that is only what is resident: a file of any size can be mapped.
func (b *blocks) bytes(of block) int64 {
	if of.place == inMalloc {
		return int64(of.Size())
	}
	return int64(b.evidence.Resident.SizeWithin(of.Range))
}

func (b *blocks) chunkAt(addr mem.Addr) (model.Chunk, bool) {
	if b.evidence.Malloc.ChunkAt == nil {
		return model.Chunk{}, false
	}
	return b.evidence.Malloc.ChunkAt(addr)
}

// mappedFrom returns the rest of the mapping that holds an address, as far as nothing else has a claim to it.
func (b *blocks) mappedFrom(addr mem.Addr) (found block, atStart, ok bool) {
	mappings := b.evidence.Mappings
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > addr })
	if i == len(mappings) || !mappings[i].Contains(addr) || b.runtime.Contains(addr) || b.malloc.Contains(addr) {
		return block{}, false, false
	}
	found = block{mem.Range{Start: addr, End: mappings[i].End}, inAnonymous}
	if b.files.Contains(addr) {
		found.place = inFile
	} else if b.evidence.Malloc.Unread { // which may be any of it
		return block{}, false, false
	}
	for _, others := range []mem.Ranges{b.runtime, b.malloc} {
		if next := sort.Search(len(others), func(i int) bool { return others[i].Start > addr }); next < len(others) {
			found.End = min(found.End, others[next].Start)
		}
	}
	return found, addr == mappings[i].Start || b.runtime.Contains(addr-1) || b.malloc.Contains(addr-1), true
}

// match says what a number is to the blocks.
type match uint8

const (
	unrelated match = iota
	exact
	// dangling is an address in malloc's free memory.
	dangling
	// midMapping is the start of a page in a mapping, which the kernel may have merged from several.
	midMapping
)

// blockAt returns the block that starts at an address.
func (s *scanner) blockAt(addr mem.Addr) (block, match) {
	chunk, inChunk := s.blocks.chunkAt(addr)
	switch {
	case inChunk && chunk.State.IsFree():
		return block{}, dangling
	case inChunk && chunk.State == model.ChunkUsed && (addr == chunk.Data || s.followsTracker(chunk, addr)) && !s.blocks.runtime.Contains(addr):
		return block{chunk.Range, inMalloc}, exact
	case inChunk || addr%pageSize != 0:
		return block{}, unrelated
	}
	switch found, atStart, ok := s.blocks.mappedFrom(addr); {
	case !ok:
		return block{}, unrelated
	case atStart:
		return found, exact
	default:
		return found, midMapping
	}
}

// followsTracker reports whether an address follows the header by which a runtime tracks its allocations. That begins with the size.
func (s *scanner) followsTracker(chunk model.Chunk, addr mem.Addr) bool {
	const header = 16
	if addr != chunk.Data+header {
		return false
	}
	size, read := s.wordAt(chunk.Data)
	return read && size < chunk.End-addr+header && fills(chunk, addr, size.Sub(0))
}

// fills reports whether a chunk is what malloc would give for a size, of which addr is the start.
func fills(chunk model.Chunk, addr mem.Addr, size mem.Offset) bool {
	const overhead, largestPage, hugePage = 160, 64 << 10, 2 << 20
	slack := mem.Offset(overhead)
	if addr%pageSize == 0 { // the program has asked for more, to align it
		slack += largestPage
	}
	if chunk.Mapped {
		slack += largestPage + min(size, hugePage)
	}
	// The first word of the next chunk is this one's too.
	return addr >= chunk.Data && size <= chunk.End.Sub(addr)+8 && chunk.End.Sub(chunk.Data)-size <= slack
}

// blockOf returns the block of a hold. A size that does not fit the chunk shows a slice, or an address that is stale.
func (s *scanner) blockOf(hold lang.Hold) (block, bool) {
	if hold.Size <= 0 {
		found, match := s.blockAt(hold.Address)
		return found, match == exact
	}
	chunk, inChunk := s.blocks.chunkAt(hold.Address)
	switch {
	case inChunk && chunk.State != model.ChunkUsed:
		return block{}, false
	case inChunk && hold.Rank == lang.Leases:
		return block{mem.Span(hold.Address, min(hold.Size, chunk.End.Sub(hold.Address))), inMalloc}, true
	case inChunk:
		return block{chunk.Range, inMalloc}, fills(chunk, hold.Address, hold.Size)
	case s.blocks.evidence.Malloc.Unread && !s.blocks.files.Contains(hold.Address):
		// Of another allocator's blocks, only the object itself tells.
		mapped := mem.Ranges(s.blocks.evidence.Mappings).Contains(hold.Address)
		return block{mem.Span(hold.Address, hold.Size), inAnonymous}, mapped && hold.Rank >= lang.Frees && !s.blocks.runtime.Contains(hold.Address)
	}
	found, _, ok := s.blocks.mappedFrom(hold.Address)
	if end := hold.Address.Add(hold.Size); hold.Rank == lang.Leases {
		found.End = min(found.End, end)
	} else {
		found.Start, found.End = found.Start.AlignDown(pageSize), min(found.End, end.AlignUp(pageSize))
	}
	return found, ok && found.Start < found.End
}

// addMergedMappings divides a mapping among the objects that point at its pages, if the start of the first is one of their class's.
// The kernel joins neighbouring mappings, and each then ends where the next begins.
func (c *Claims) addMergedMappings(scanners []*scanner) {
	type mappingOf struct {
		end   mem.Addr
		class heap.ClassID
	}
	var inner []claim
	for _, s := range scanners {
		inner = append(inner, s.midMapping...)
	}
	if len(inner) == 0 {
		return
	}
	begun := map[mappingOf]bool{}
	for _, claim := range c.claims {
		if claim.place != inMalloc && claim.object != 0 {
			begun[mappingOf{claim.End, claim.class}] = true
		}
	}
	inner = slices.DeleteFunc(inner, func(claim claim) bool { return !begun[mappingOf{claim.End, claim.class}] })
	slices.SortFunc(inner, func(a, b claim) int { return cmp.Compare(a.Start, b.Start) })
	c.claims = append(c.claims, inner...)
	for i := range c.claims {
		claim := &c.claims[i]
		next := sort.Search(len(inner), func(i int) bool { return inner[i].Start > claim.Start })
		if next < len(inner) && claim.place != inMalloc && claim.rank <= lang.Points {
			claim.End = min(claim.End, inner[next].Start)
		}
	}
}
