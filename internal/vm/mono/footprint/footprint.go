// Package footprint finds what a Mono runtime uses its memory for.
package footprint

import (
	"cmp"
	"fmt"
	"path"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
)

const word = eglib.Word

// Reader implements vm.MemoryReader.
type Reader struct {
	Process *process.Process
	Loader  *loader.Loader
	Globals *layout.Globals
	Spaces  func() (*sgen.Heap, error)
}

// Memory implements vm.MemoryReader.
func (f *Reader) Memory(held mem.Ranges) model.RuntimeMemory {
	memory := model.RuntimeMemory{Notes: map[model.MemoryKind]model.MemoryNote{}}
	var writable mem.Ranges
	for _, m := range f.Process.Mappings {
		if m.Path == "" && m.Execute && !m.Contains(f.Process.Auxv[process.AuxVDSO]) {
			memory.Regions = append(memory.Regions, model.Region{Range: m.Range, Kind: model.MemoryCode, Inferred: true})
		} else if m.Path == "" && m.Write {
			writable = writable.Append(m.Range)
		}
	}
	f.addHeap(&memory, writable, held)
	f.addMetadata(&memory)
	return memory
}

func (f *Reader) addHeap(memory *model.RuntimeMemory, writable, held mem.Ranges) {
	heap, err := f.Spaces()
	if err != nil {
		f.Loader.AddGap("the managed heap, which counts as other memory", err)
		return
	}
	f.Loader.AddGap("a part of the managed heap, which counts as other memory", cmp.Or(heap.LargeErr, heap.BlocksErr()))
	isSpare := func(r mem.Range) bool { return r.Size() > 0 && writable.SizeWithin(r) == r.Size() }
	spaces := heap.Footprint(max(mem.Offset(f.Process.Auxv[process.AuxPageSize]), 4096), isSpare)
	for name, ranges := range map[string]mem.Ranges{
		"nursery": spaces.Nursery, "major blocks": spaces.Blocks, "empty blocks": spaces.EmptyBlocks, "large objects": spaces.Large,
	} {
		for _, r := range ranges {
			memory.Regions = append(memory.Regions, model.Region{Range: r, Kind: model.MemoryHeap, Name: name})
		}
	}
	tables := f.cardTables(isSpare)
	for _, rest := range writable.Without(mem.Union(spaces.Nursery, spaces.Blocks, spaces.EmptyBlocks, spaces.Large, tables)) {
		tables = append(tables, f.superblocks(held.Within(rest))...)
	}
	for _, table := range tables {
		memory.Regions = append(memory.Regions, model.Region{Range: table, Kind: model.MemoryCollector, Inferred: true})
	}
}

// cardTables finds the table and its shadow, which are mapped one after the other and have a variable each.
func (f *Reader) cardTables(isSpare func(mem.Range) bool) []mem.Range {
	const size = 8 << 20 // a byte for each 512 of 32 bits of address
	starts := map[mem.Addr]bool{}
	for _, global := range f.Globals.Pointers {
		if global.Value%4096 == 0 && isSpare(mem.Span(global.Value, size)) {
			starts[global.Value] = true
		}
	}
	for _, global := range f.Globals.Pointers {
		if start := global.Value; starts[start] && starts[start+size] {
			return []mem.Range{mem.Span(start, 2*size)}
		}
	}
	return nil
}

// superblocks finds those of the collector's own allocator, which has its queues and hash tables. Each begins with
// a pointer to its descriptor, which points back. No list has them all, so pages are tried until many in a row fail.
func (f *Reader) superblocks(pages mem.Ranges) (found []mem.Range) {
	const size, back, smallest, largest, mostMisses = 3 * word, 4 * word, 4096, 64 << 10, 64
	misses := 0
	for _, run := range pages {
		for at := run.Start.AlignUp(smallest); at < run.End && misses < mostMisses; at += smallest {
			r := f.Process.Memory.Search().Reader()
			descriptor := r.Ptr(at)
			if misses++; !layout.MayPoint(descriptor) || r.Ptr(descriptor.Add(back)) != at.Add(word) {
				continue
			}
			if block := mem.Span(at, mem.Offset(r.U32(descriptor.Add(size)))); block.Size() >= smallest && block.Size() <= largest {
				found, misses, at = append(found, block, mem.Span(descriptor.AlignDown(smallest), smallest)), 0, block.End-smallest
			}
		}
	}
	return found
}

// addMetadata takes the memory pools of domains and images, and the images that were loaded from bytes.
func (f *Reader) addMetadata(memory *model.RuntimeMemory) {
	add := func(name string, ranges ...mem.Range) {
		for _, r := range ranges {
			memory.Regions = append(memory.Regions, model.Region{Range: r, Kind: model.MemoryMetadata, Name: name, InMalloc: true})
		}
	}
	const domainFields, imageFields = 24 * word, 128 * word
	domains, images := f.Loader.Domains(), f.Loader.AllImages()
	for _, domain := range domains {
		add("pools of domains", f.poolOf(mem.Span(domain.Addr, domainFields))...)
	}
	for _, image := range images {
		name := f.Loader.ModuleName(image)
		add(path.Base(name), f.poolOf(mem.Span(image.Addr, imageFields))...)
		if m, mapped := f.Process.MappingAt(image.Data.Start); mapped && m.Path == "" {
			add(path.Base(name), image.Data)
		}
	}
	memory.Notes[model.MemoryMetadata] = model.MemoryNote{
		Facts: fmt.Sprintf("%s in %s", model.Counted(len(images), "image"), model.Counted(len(domains), "domain")),
		Next: "`corewalk heap loaders` lists the assemblies and domains. An assembly stays until its domain is unloaded: " +
			"load or emit each one once, or do so in a domain that is unloaded afterwards.",
	}
}

// poolOf returns the blocks of the first pool that a record points to. Each begins with the next and its own size,
// and the first has the sum of them all.
func (f *Reader) poolOf(record mem.Range) []mem.Range {
	const size, allocated = word, 4 * word
	memory := f.Process.Memory.Search()
	for _, pool := range memory.Words(record) {
		if !layout.IsMemPool(memory, pool) {
			continue
		}
		r := memory.Reader()
		var blocks []mem.Range
		left := mem.Offset(r.U32(pool.Add(allocated)))
		for block := pool; block != 0 && left > 0 && r.Err() == nil; block = r.Ptr(block) {
			blocks = append(blocks, mem.Span(block, max(mem.Offset(r.U32(block.Add(size))), 2*word)))
			left -= blocks[len(blocks)-1].Size()
		}
		if left == 0 && r.Err() == nil {
			return blocks
		}
	}
	return nil
}
