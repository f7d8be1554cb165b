// Package sgen finds the objects and the roots of Mono's collector.
//
// SGen has three spaces. The nursery is one range in which threads allocate from free fragments. The
// major heap is a list of blocks, each with slots of one size. Large objects are listed one by one.
package sgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const word = eglib.Word

// maxSmallObject is the size above which an object is large.
const maxSmallObject = 8000

// Heap is SGen's heap at one instant.
type Heap struct {
	loader  *loader.Loader
	memory  *mem.Memory
	globals *layout.Globals
	threads []Thread
	// Nursery holds young objects, but for the ranges in free, which hold what earlier ones left.
	Nursery mem.Range
	free    []mem.Range
	// scanStarts is the field that leads to the collector's table of the first object in each scanStep of the nursery.
	scanStarts mem.Addr
	// blocks and large are sorted by address.
	blocks    []mem.Addr
	blockSize mem.Offset
	large     []mem.Range
	// freeing lists the empty blocks that the sweeper is taking out.
	freeing []mem.Addr
	// listHasNulls says that the list of blocks is being swept, or is damaged.
	listHasNulls bool
	// LargeErr says that large objects may be missing, and FreeErr that some of the nursery's free ranges may be.
	LargeErr, FreeErr error
	types             *typeCache
	// attached holds, for each key of a ConditionalWeakTable, its values.
	attached map[mem.Addr][]mem.Addr
	// forwarding says that a collection is under way, so that Current follows copies.
	forwarding bool
	// young lists the nursery's objects once Find has needed them.
	young  []Object
	finder *Walker
}

// ErrNoNursery is the error for a runtime with another collector.
var ErrNoNursery = model.Unsupported("SGen's nursery was not found", "run the program with mono-sgen, since only that collector's heap can be read")

// Thread is a thread that allocates.
type Thread struct {
	// Info is its MonoThreadInfo, and Registers are those of its innermost frame.
	Info      mem.Addr
	Registers []mem.Addr
}

// Open finds the spaces. The globals must be those of the instant, since the collector's variables change.
// The buffers that threads are clearing are left out.
func Open(l *loader.Loader, globals *layout.Globals, pageSize mem.Offset, threads []Thread) (*Heap, error) {
	const smallestBlock = 16 << 10
	h := &Heap{loader: l, memory: l.Memory, globals: globals, threads: threads, types: &typeCache{}, blockSize: max(pageSize, smallestBlock)}
	if !h.findNursery() {
		return nil, l.NotFound(ErrNoNursery)
	}
	if err := cmp.Or(h.findFragments(), h.findBlocks(), h.findLarge()); err != nil {
		return nil, err
	}
	for _, thread := range threads {
		h.skipUncleared(thread)
	}
	return h, nil
}

// scanStep is the part of the nursery for which the collector notes the start of one object.
const scanStep = 8 << 10

// findNursery looks for a GCMemSection: a range, and a table with an entry for each scanStep of it.
func (h *Heap) findNursery() bool {
	const scanStarts, scanCount, smallest = 2 * word, 5 * word, 64 << 10
	section, ok := h.globals.Find(func(memory *mem.Memory, section mem.Addr) bool {
		r := memory.Reader()
		h.Nursery = mem.Range{Start: r.Ptr(section), End: r.Ptr(section.Add(word))}
		size := h.Nursery.Size()
		return size >= smallest && size&(size-1) == 0 && layout.MayPoint(h.Nursery.Start) && h.Nursery.Start.AlignDown(size) == h.Nursery.Start &&
			mem.Offset(r.Word(section.Add(scanCount))) == size/scanStep
	})
	h.scanStarts = section.Value.Add(scanStarts)
	return ok
}

// findFragments looks for the mutator's allocator: the fragments that have room, next to the list of
// all. A third variable lists spare records, whose ranges are out of date.
func (h *Heap) findFragments() error {
	const start, next, end, inOrder, marks, maxFragments = word, 2 * word, 3 * word, 4 * word, 3, 1 << 22
	isFragment := func(memory *mem.Memory, fragment mem.Addr) bool {
		r := memory.Reader()
		first, free, last := r.Ptr(fragment.Add(start)), r.Ptr(fragment.Add(next)), r.Ptr(fragment.Add(end))
		return h.Nursery.Contains(first) && first <= free && free <= last && last <= h.Nursery.End
	}
	r := h.memory.Reader()
	errDamaged := errors.New("the collector's list of them is damaged")
	variables := h.globals.FindAll(isFragment)
	if len(variables) == 0 {
		h.FreeErr = h.loader.NotFound(errDamaged)
	}
	for _, variable := range variables {
		listed := map[mem.Addr]bool{}
		fragment := r.Ptr(variable.Addr.Add(word))
		for ; !listed[fragment] && isFragment(h.memory, fragment); fragment = r.Ptr(fragment.Add(inOrder)) {
			listed[fragment] = true
		}
		if listed[variable.Value] && fragment != 0 {
			h.FreeErr = errDamaged
		}
		for fragment = variable.Value; listed[fragment] && len(h.free) < maxFragments; fragment = r.Ptr(fragment) &^ marks {
			delete(listed, fragment)
			h.free = append(h.free, mem.Range{Start: r.Ptr(fragment.Add(next)), End: r.Ptr(fragment.Add(end))})
		}
	}
	slices.SortFunc(h.free, byStart)
	return r.Err()
}

func byStart(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) }

func (h *Heap) findBlocks() (err error) {
	h.blocks, err = h.findList(func(memory *mem.Memory, addr mem.Addr) bool {
		header, _ := memory.Bytes(addr, int(blockMarks))
		_, err := h.readBlock(addr, header)
		return addr.AlignDown(h.blockSize) == addr && err == nil
	})
	h.listHasNulls = slices.Contains(h.blocks, 0)
	h.blocks = withoutNulls(h.blocks)
	slices.Sort(h.blocks)
	h.blocks = slices.Compact(h.blocks) // the collector may be closing up the list
	return err
}

// findLarge finds the large objects. Up to Mono 6.8 each header links to the next; in 6.12 an array lists them.
func (h *Heap) findLarge() error {
	headers, err := h.findList(func(memory *mem.Memory, header mem.Addr) bool {
		_, ok := h.largeAt(memory, header)
		return ok
	})
	headers = withoutNulls(headers)
	sizeField := mem.Offset(0)
	if headers == nil {
		headers, sizeField = h.longestChain(), word
	}
	var total mem.Offset
	for _, header := range headers {
		object, _ := h.largeAt(h.memory, header.Add(sizeField)) // the walk loses one that has no class
		if !isLargeSize(object.Size()) {
			continue
		}
		h.large, total = append(h.large, object), total+object.Size()
	}
	slices.SortFunc(h.large, byStart)
	if err == nil && len(headers) > 0 && !h.globals.HasValue(mem.Addr(total)) {
		h.LargeErr = fmt.Errorf("the large objects add up to %d bytes, which is not the collector's own count", total)
	}
	return err
}

// largeAt reads the end of a large object's header: its size, whose lowest bit marks it, and a word for card marks.
func (h *Heap) largeAt(memory *mem.Memory, sizeField mem.Addr) (mem.Range, bool) {
	r := memory.Reader()
	object := mem.Span(sizeField.Add(2*word), mem.Offset(r.Word(sizeField)&^1))
	return object, isLargeSize(object.Size()) && h.loader.DomainOf(memory, object.Start) != nil
}

func isLargeSize(size mem.Offset) bool {
	const largest = 1 << 36
	return maxSmallObject < size && size < largest
}

func (h *Heap) longestChain() (longest []mem.Addr) {
	for _, head := range h.globals.FindAll(func(memory *mem.Memory, header mem.Addr) bool {
		for range mostProbes {
			object, ok := h.largeAt(memory, header.Add(word))
			if ok || !isLargeSize(object.Size()) {
				return ok
			}
			header, _ = memory.Ptr(header)
		}
		return false
	}) {
		var chain []mem.Addr
		seen, r := map[mem.Addr]bool{0: true}, h.memory.Reader()
		for header := head.Value; !seen[header]; header = r.Ptr(header) {
			chain, seen[header] = append(chain, header), true
		}
		if len(chain) > len(longest) {
			longest = chain
		}
	}
	return longest
}
