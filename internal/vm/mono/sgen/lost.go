package sgen

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/process"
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

// UnlistedBlocks returns the blocks with objects that the list lacks. A block that was freed is cleared.
// It looks beside the listed ones and, if the list has nulls, wherever else a block could lie.
func (h *Heap) UnlistedBlocks(mappings []process.Mapping) (lost heap.Loss) {
	if h.listHasNulls { // another variable can equal a wrong count by chance
		return h.searchForBlocks(mappings)
	}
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

func (h *Heap) searchForBlocks(mappings []process.Mapping) (lost heap.Loss) {
	// A mapping that dwarfs the heap, and has no listed block, is address space that something else has reserved.
	largest := max(64<<20, 4*mem.Offset(len(h.blocks))*h.blockSize)
	for _, m := range mappings {
		if !m.Write || m.Path != "" || m.Size() > largest && !slices.ContainsFunc(h.blocks, m.Contains) {
			continue
		}
		for addr := m.Start.AlignUp(h.blockSize); addr < m.End; addr = addr.Add(h.blockSize) {
			if !h.contains(addr) && h.holdsObjects(addr) {
				lost.Add(mem.Span(addr, h.blockSize), errUnlisted)
			}
		}
	}
	return lost
}

// slotCount is a Visitor that counts the slots with an object, and the faults.
type slotCount struct{ objects, faults int }

func (c *slotCount) Visit(Object)          { c.objects++ }
func (c *slotCount) Lose(mem.Range, error) { c.faults++ }

// holdsObjects wants every slot to be right, since malloc's memory can pass for a header and an object.
func (h *Heap) holdsObjects(addr mem.Addr) bool {
	header, _ := h.memory.Search().Bytes(addr, int(blockMarks))
	_, err := h.readBlock(addr, header)
	if err != nil || slices.Contains(h.freeing, addr) {
		return false
	}
	var slots slotCount
	h.NewWalker(&plainWindow{memory: h.memory}).Walk(Part{mem.Span(addr, h.blockSize), Major}, &slots)
	return slots.objects > 0 && slots.faults == 0
}
