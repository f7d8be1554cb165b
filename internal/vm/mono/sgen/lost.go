package sgen

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// A sweep leaves nulls in the list of blocks, so zeros there prove nothing. Two other things do: the
// collector's count of its blocks, and blocks in use that lie beside the listed ones, since it takes many at a time.

// BlocksErr says that the list of blocks does not agree with the collector's count.
func (h *Heap) BlocksErr() error {
	for count := len(h.blocks); count <= len(h.blocks)+len(h.freeing); count++ {
		if count == 0 || h.globals.Hold(mem.Addr(count)) {
			return nil
		}
	}
	return fmt.Errorf("%d are listed, which is not the collector's own count", len(h.blocks))
}

var errUnlisted = errors.New("a block that holds objects is not in the collector's list, and more may be")

// UnlistedBlocks returns the blocks with objects that adjoin those in the list. A block that was freed is cleared.
func (h *Heap) UnlistedBlocks() (lost heap.Loss) {
	seen := map[mem.Addr]bool{}
	for _, listed := range h.blocks {
		for _, step := range []mem.Offset{-h.blockSize, h.blockSize} {
			for addr := listed.Add(step); !h.contains(addr) && !seen[addr] && h.holdsObjects(addr); addr = addr.Add(step) {
				seen[addr] = true
				lost.Add(mem.Span(addr, h.blockSize), errUnlisted)
			}
		}
	}
	return lost
}

func (h *Heap) holdsObjects(addr mem.Addr) bool {
	header, _ := h.memory.Search().Bytes(addr, int(blockMarks))
	_, err := h.readBlock(addr, header)
	return err == nil && !slices.Contains(h.freeing, addr) && len(h.collect(Part{mem.Span(addr, h.blockSize), Major})) > 0
}
