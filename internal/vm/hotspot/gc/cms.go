package gc

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type cmsLayout struct {
	Space  mem.Offset `vm:"ConcurrentMarkSweepGeneration::_cmsSpace"`
	Bottom mem.Offset `vm:"Space::_bottom"`
	End    mem.Offset `vm:"Space::_end"`

	// Free memory is in a tree of large chunks, a list for each small size, and a block that is cut up in order.
	Tree       mem.Offset `vm:"CompactibleFreeListSpace::_dictionary"`
	TreeWords  mem.Offset `vm:"AFLBinaryTreeDictionary::_total_size"`
	Lists      mem.Offset `vm:"CompactibleFreeListSpace::_indexedFreeList[0]"`
	ListSize   mem.Offset `vm:"sizeof AdaptiveFreeList<FreeChunk>"`
	ListCount  mem.Offset `vm:"AdaptiveFreeList<FreeChunk>::_count"`
	Block      mem.Offset `vm:"CompactibleFreeListSpace::_smallLinearAllocBlock"`
	BlockWords mem.Offset `vm:"LinearAllocBlock::_word_size"`

	ChunkSize mem.Offset `vm:"sizeof FreeChunk"`
}

// freeLists is the number of lists of small chunks, whose index is their size in words.
const freeLists = 257

// FreeList describes the blocks of CMS's old generation.
type FreeList struct {
	// MinBlock is the least room that an object takes.
	MinBlock mem.Offset
	wordSize mem.Offset
	// inMark says that a free chunk has its flag and size in the mark word, since the second word's
	// lowest bit can belong to a compressed class.
	inMark bool
}

// FreeSize returns the size of the block that starts with these two words if it is free, or else zero.
func (f *FreeList) FreeSize(first, second uint64) mem.Offset {
	const flagMask, freeFlags, sizeShift = 0b1000_0111, 0b1000_0001, 8
	switch {
	case f.inMark && first&flagMask == freeFlags:
		return mem.Offset(first>>sizeShift) * f.wordSize
	case !f.inMark && second&1 != 0:
		return mem.Offset(first) * f.wordSize
	default:
		return 0
	}
}

// cms is the concurrent mark-sweep collector, of JDK 8 to 13.
type cms struct{ *Heap }

func (c cms) regions(r *mem.Reader) []Region {
	l := vmstructs.LayoutOf[cmsLayout](r, c.tables)
	young, space := c.spaces(r, l)
	old := mem.Range{Start: r.Ptr(space.Add(l.Bottom)), End: r.Ptr(space.Add(l.End))}
	block := mem.Span(r.Ptr(space.Add(l.Block)), c.words(r, space.Add(l.Block+l.BlockWords)))
	if r.Err() != nil {
		return young
	}
	blocks := &FreeList{MinBlock: mem.Offset(mem.Addr(l.ChunkSize).AlignUp(c.Alignment)), wordSize: c.memory.WordSize, inMark: c.objects.Refs.On}
	if !old.Contains(block.Start) {
		return append(young, Region{Range: old, FreeList: blocks})
	}
	// The rest of the block is not marked as free.
	return append(young,
		Region{Range: mem.Range{Start: old.Start, End: block.Start}, FreeList: blocks},
		Region{Range: mem.Range{Start: block.End, End: old.End}, FreeList: blocks})
}

func (c cms) used(r *mem.Reader) mem.Offset {
	l := vmstructs.LayoutOf[cmsLayout](r, c.tables)
	_, space := c.spaces(r, l)
	free := c.words(r, r.Ptr(space.Add(l.Tree)).Add(l.TreeWords))
	for size := range mem.Offset(freeLists) {
		free += size * c.words(r, space.Add(l.Lists+size*l.ListSize+l.ListCount))
	}
	return sizeOf(c.regions(r)) - free
}

func (c cms) spaces(r *mem.Reader, l cmsLayout) (young []Region, oldSpace mem.Addr) {
	young, old := c.generations(r, vmstructs.LayoutOf[generationsLayout](r, c.tables))
	return young, r.Ptr(old.Add(l.Space))
}
