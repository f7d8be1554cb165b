package sgen

import (
	"corewalk/internal/mem"
)

// Footprint is the memory that the collector has taken from the system, in use or not.
type Footprint struct {
	Nursery, Blocks, EmptyBlocks, Large mem.Ranges
}

// Footprint lists the spaces. isSpare reports whether a range is mapped, and could be the collector's.
func (h *Heap) Footprint(pageSize mem.Offset, isSpare func(mem.Range) bool) Footprint {
	f := Footprint{Nursery: mem.Ranges{h.Nursery}}
	for _, block := range h.blocks {
		f.Blocks = f.Blocks.Append(mem.Span(block, h.blockSize))
	}
	large := h.sections()
	for _, object := range h.large {
		const header = 3 * word
		large = append(large, mem.Range{Start: object.Start.Add(-header).AlignDown(pageSize), End: object.End.AlignUp(pageSize)})
	}
	f.Large = mem.Union(large)
	f.EmptyBlocks = h.emptyBlocks(func(block mem.Range) bool {
		return isSpare(block) && !f.Blocks.Contains(block.Start) && !f.Large.Contains(block.Start) && !h.Nursery.Contains(block.Start)
	})
	return f
}

// sections returns the mappings that large objects of under a megabyte share. Each begins with the next,
// a count, and a pointer to the map that follows.
func (h *Heap) sections() (sections []mem.Range) {
	const size, freeMap, header = 1 << 20, 2 * word, 3 * word
	isSection := func(memory *mem.Memory, section mem.Addr) bool {
		return section.AlignDown(size) == section && memory.Reader().Ptr(section.Add(freeMap)) == section.Add(header)
	}
	seen := map[mem.Addr]bool{}
	for _, head := range h.globals.FindAll(isSection) {
		for section := head.Value; !seen[section] && isSection(h.memory, section); section, _ = h.memory.Ptr(section) {
			sections, seen[section] = append(sections, mem.Span(section, size)), true
		}
	}
	return sections
}

// emptyBlocks returns those that are kept for reuse. Each begins with the next.
func (h *Heap) emptyBlocks(mayBe func(mem.Range) bool) mem.Ranges {
	var longest []mem.Range
	for _, head := range h.globals.Pointers {
		var chain []mem.Range
		block, r := head.Value, h.memory.Reader()
		for seen := map[mem.Addr]bool{}; block.AlignDown(h.blockSize) == block && !seen[block] && mayBe(mem.Span(block, h.blockSize)); block = r.Ptr(block) {
			chain, seen[block] = append(chain, mem.Span(block, h.blockSize)), true
		}
		if block == 0 && r.Err() == nil && len(chain) > max(len(longest), 1) {
			longest = chain
		}
	}
	return mem.Union(longest)
}
