package malloc

import (
	"errors"
	"math/bits"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// link hashes a forward link. In sound bins, the chunk that it leads to has a backward link that says the same. So
// the sums over both kinds are equal, and the lists are checked without following them, which would miss the cache at each step.
func link(from, to mem.Addr) uint64 {
	high, low := bits.Mul64(uint64(from)^0x9e3779b97f4a7c15, uint64(to)^0xc2b2ae3d27d4eb4f)
	return high ^ low
}

// bin returns the address by which chunks link to a bin, as if it had a header.
func (w *walk) bin(number int) mem.Addr { return w.arena.bins.Add(mem.Offset(number-1) * w.header) }

func (w *walk) isBin(addr mem.Addr) bool {
	return w.bin(0) <= addr && addr < w.bin(binCount) && addr.Sub(w.bin(0))%w.header == 0
}

// The directions of a bin's list.
const (
	forward mem.Offset = iota
	backward
)

func (w *walk) follow(node mem.Addr, direction mem.Offset) mem.Addr {
	return w.wordAt(node.Add(w.header + direction*w.word))
}

// binnedChunks returns, sorted, the chunks that bins lead to from either end, as far as each links back.
func (w *walk) binnedChunks() []mem.Addr {
	if w.binned != nil {
		return w.binned
	}
	w.binned = []mem.Addr{}
	for number := range binCount {
		for _, direction := range []mem.Offset{forward, backward} {
			at := w.bin(number)
			next := w.follow(at, direction)
			for ; !w.isBin(next) && next == w.firstChunk(next) && w.follow(next, backward-direction) == at; next = w.follow(at, direction) {
				w.binned, at = append(w.binned, next), next
			}
			if w.isBin(next) {
				break
			}
			if next == w.firstChunk(next) && next != 0 { // its own links are overwritten
				w.binned = append(w.binned, next)
			}
		}
	}
	slices.Sort(w.binned)
	return w.binned
}

func (w *walk) isBinned(chunk mem.Addr) bool {
	_, found := slices.BinarySearch(w.binnedChunks(), chunk)
	return found
}

// checkBins looks for a bad link, if the bins don't list exactly the chunks that the walk found free.
func (w *walk) checkBins() {
	for number := range binCount {
		bin := w.bin(number)
		w.links += link(bin, w.follow(bin, forward)) - link(w.follow(bin, backward), bin)
	}
	if w.links == 0 {
		return
	}
	for _, start := range w.binnedChunks() {
		if chunk, found := w.index.starting(start); found && chunk.State == model.ChunkUsed {
			w.flaw(model.ChunkHeaderDamaged, chunk.End) // which says that the chunk before it is in use
			return
		}
	}
	isNode := func(addr mem.Addr) bool {
		chunk, found := w.index.starting(addr)
		return w.isBin(addr) || found && chunk.State == model.ChunkFree
	}
	// A link that leads to no free chunk is the wrong one. Of two that merely disagree, either may be.
	var suspect mem.Addr
	for chunk := range w.index.chunks {
		if chunk.State != model.ChunkFree {
			continue
		}
		next, previous := w.follow(chunk.Start, forward), w.follow(chunk.Start, backward)
		forwardAgrees, backwardAgrees := w.follow(next, backward) == chunk.Start, w.follow(previous, forward) == chunk.Start
		if !isNode(next) || !isNode(previous) {
			w.flaw(model.ChunkLinkDamaged, chunk.Start)
		} else if !forwardAgrees && !backwardAgrees || suspect == 0 && (!forwardAgrees || !backwardAgrees) {
			suspect = chunk.Start
		}
	}
	switch {
	case len(w.flaws) > 0:
	case suspect != 0:
		w.gaps.Merge(w.arena.gap(errors.New("the links of the free chunk at " + suspect.Add(w.header).String() + " and of its neighbour in a bin disagree")))
	default:
		w.gaps.Merge(w.arena.gap(errors.New("its bins list other chunks than those that are free")))
	}
}
