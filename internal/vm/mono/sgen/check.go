package sgen

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// A sweep leaves nulls in the list of blocks, so zeros there prove nothing. Two other things do: the
// collector's count of its blocks, and blocks in use that lie beside the listed ones, since it takes many at a time.

// BlocksErr says that the list of blocks does not agree with the collector's count.
func (h *Heap) BlocksErr() error {
	for count := len(h.blocks); count <= len(h.blocks)+len(h.freeing); count++ {
		if count == 0 || h.globals.HasValue(mem.Addr(count)) {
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

// holdsObjects wants every slot to be right, since malloc's memory can pass for a header and an object.
func (h *Heap) holdsObjects(addr mem.Addr) bool {
	header, _ := h.memory.Search().Bytes(addr, int(blockMarks))
	_, err := h.readBlock(addr, header)
	if err != nil || slices.Contains(h.freeing, addr) {
		return false
	}
	objects, faults := 0, 0
	h.NewWalker(&plainWindow{memory: h.memory}).Walk(Part{mem.Span(addr, h.blockSize), Major}, func(Object) { objects++ }, func(mem.Range, error) { faults++ })
	return objects > 0 && faults == 0
}

var errStray = errors.New("an object is in none of the collector's lists that were found, and more may be")

// LacksSpace reports that no large objects or no blocks were found. Either there are none, or their list is damaged.
func (h *Heap) LacksSpace() bool { return len(h.large) == 0 || len(h.blocks) == 0 }

// Strays returns the objects outside all spaces to which roots or other objects refer. It takes a walk of the heap.
func (h *Heap) Strays(roots []heap.Root, walking, reading Window) (lost heap.Loss) {
	const mostStrays = 1 << 20
	strays := map[mem.Addr]bool{}
	check := func(_ int, target mem.Addr) {
		if !h.contains(target) && len(strays) < mostStrays {
			strays[target] = true
		}
	}
	for _, root := range roots {
		check(0, root.Object)
	}
	walker := h.NewWalker(walking)
	for _, part := range h.Parts() {
		walker.Walk(part, func(object Object) { h.References(object, reading, check, ignoreLoss) }, ignoreLoss)
	}
	const unbounded = 1 << 40
	for addr := range strays {
		var size mem.Offset
		if data := reading.At(addr, 4*int(word)); data != nil {
			object, _, _ := walker.objectAt(addr, data, unbounded)
			size = object.Size
		}
		lost.Add(mem.Span(addr, size), errStray)
	}
	return lost
}

// ZeroedYoungErr says that the nursery has zeros where the collector has noted the start of an object. A thread
// notes the start of its new buffer just before it writes the first object there, so those don't count.
func (h *Heap) ZeroedYoungErr() error {
	starts, _ := eglib.Words(h.memory, h.memory.Reader().Ptr(h.scanStarts), int(h.Nursery.Size()/scanStep))
	for _, start := range starts {
		if _, free := slices.BinarySearchFunc(h.free, start, compareRange); free || !h.Nursery.Contains(start) || !layout.PointsTo(h.memory, start, 0) {
			continue
		}
		if !slices.ContainsFunc(h.threads, func(thread Thread) bool {
			buffer, _ := h.bufferOf(thread.Info)
			return buffer.Contains(start)
		}) {
			return fmt.Errorf("the nursery has zeros at %v, where the collector has noted an object", start)
		}
	}
	return nil
}
