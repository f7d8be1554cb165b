package sgen

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/loader"
)

// Space names a part of the heap.
type Space string

// The spaces of SGen.
const (
	Nursery Space = "nursery"
	Major   Space = "major heap"
	Large   Space = "large object space"
)

// Part is a range that can be walked by itself: a stretch of the nursery, a run of blocks, or a large object.
type Part struct {
	mem.Range
	Space Space
}

// Parts lists all that holds objects, by address.
func (h *Heap) Parts() []Part {
	const longestRun = 4 << 20
	parts := h.nurseryParts()
	for _, block := range h.blocks {
		if last := len(parts) - 1; last >= 0 && parts[last].Space == Major && parts[last].End == block && parts[last].Size() < longestRun {
			parts[last].End = block.Add(h.blockSize)
		} else {
			parts = append(parts, Part{mem.Span(block, h.blockSize), Major})
		}
	}
	for _, object := range h.large {
		parts = append(parts, Part{object, Large})
	}
	slices.SortFunc(parts, func(a, b Part) int { return byStart(a.Range, b.Range) })
	return parts
}

func (h *Heap) nurseryParts() (parts []Part) {
	start := h.Nursery.Start
	for _, free := range append(h.free[:len(h.free):len(h.free)], mem.Span(h.Nursery.End, 0)) {
		if start < free.Start {
			parts = append(parts, Part{mem.Range{Start: start, End: free.Start}, Nursery})
		}
		start = max(start, free.End)
	}
	return parts
}

// Type is a class as the collector sees it.
type Type struct {
	*loader.Class
	// ID numbers the types of one Heap from zero. A class has one type however many domains use it.
	ID int
	// fixed is the size of an instance without its elements, and length the offset of their number.
	fixed, element, length mem.Offset
	// references lists those of an instance, or of each element of an array.
	references []Reference
	// hasKeys says that some of its objects are keys of a ConditionalWeakTable.
	hasKeys bool
	// Err says why some of them are missing.
	Err error
}

// Object is an object in the heap.
type Object struct {
	Addr mem.Addr
	// Size is rounded up to whole words, as the collector has it.
	Size mem.Offset
	Type *Type
}

// Range returns the object's bytes.
func (o Object) Range() mem.Range { return mem.Span(o.Addr, o.Size) }

// typeCache lets several walkers share the loader.
type typeCache struct {
	sync.Mutex
	byClass map[mem.Addr]*Type
	all     []*Type
}

// Types lists the types that walks have met so far, by ID.
func (h *Heap) Types() []*Type { return h.types.all }

func (h *Heap) typeOf(vtable mem.Addr) (*Type, error) {
	cache := h.types
	cache.Lock()
	defer cache.Unlock()
	class, err := h.loader.ClassOfVTable(vtable)
	if err != nil {
		return nil, err
	}
	if t := cache.byClass[class.Addr]; t != nil {
		return t, nil
	}
	t := &Type{Class: class, ID: len(cache.all), fixed: class.Size}
	if class.IsArray() {
		t.fixed, t.element, t.length = loader.ArrayData, class.ElementSize, loader.ArrayLength
	} else if class.Kind == cil.KindString {
		t.fixed, t.element, t.length = loader.StringChars+2, 2, loader.StringLength // with a closing zero
	}
	if t.fixed < loader.ObjectHeader || t.element < 0 {
		return nil, fmt.Errorf("%v has no size", class.Name)
	}
	t.references, t.Err = h.referencesOf(class)
	if cache.byClass == nil {
		cache.byClass = map[mem.Addr]*Type{}
	}
	cache.byClass[class.Addr], cache.all = t, append(cache.all, t)
	return t, nil
}

// Window reads a target's memory for one goroutine, as heap.Window does.
type Window interface {
	// At returns at least size bytes, which are valid until the next call, or nil.
	At(addr mem.Addr, size int) []byte
	Err() error
}

// Lose is told of a range whose objects could not be read.
type Lose func(bytes mem.Range, why error)

func ignoreLoss(mem.Range, error) {}

// Walker walks parts of a heap. Each goroutine needs its own.
type Walker struct {
	heap   *Heap
	window Window
	types  map[mem.Addr]*Type
	// tags collects the bits that a collection has set in the objects so far.
	tags mem.Addr
	// recent spares most objects the map.
	recent [1024]struct {
		vtable mem.Addr
		t      *Type
	}
}

// NewWalker returns a Walker.
func (h *Heap) NewWalker(window Window) *Walker {
	return &Walker{heap: h, window: window, types: map[mem.Addr]*Type{}}
}

// Walk visits the objects of a part in order. It leaves out those that a collection in progress has
// already copied, since their copies are elsewhere in the heap. Visit must not use the walker's window.
func (w *Walker) Walk(part Part, visit func(Object), lose Lose) {
	switch part.Space {
	case Nursery:
		w.walkNursery(part.Range, visit, lose)
	case Major:
		for addr := part.Start; addr < part.End; addr = addr.Add(w.heap.blockSize) {
			w.walkBlock(mem.Span(addr, w.heap.blockSize), visit, lose)
		}
	case Large:
		data := w.window.At(part.Start, int(loader.ArrayData))
		if data == nil {
			lose(part.Range, w.window.Err())
		} else if object, _, err := w.objectAt(part.Start, data, part.Size()); err != nil {
			lose(part.Range, err)
		} else {
			visit(object)
		}
	}
}

// Every Mono that is supported is little-endian, which lets these loops read words without a call.
func wordOf(data []byte) mem.Addr { return mem.Addr(binary.LittleEndian.Uint64(data)) }

var errTooLarge = errors.New("an object is larger than its place")

// objectAt reads the object with which data starts, and which has at most room bytes.
func (w *Walker) objectAt(addr mem.Addr, data []byte, room mem.Offset) (object Object, moved bool, err error) {
	first := wordOf(data)
	w.tags |= first & loader.VTableTags
	if moved = first&loader.ForwardedTag != 0; moved {
		if first, err = w.heap.memory.Ptr(first &^ loader.VTableTags); err != nil {
			return object, moved, err
		}
	}
	vtable := first &^ loader.VTableTags
	slot := &w.recent[vtable/8%mem.Addr(len(w.recent))]
	if slot.vtable != vtable || slot.t == nil {
		t := w.types[vtable]
		if t == nil {
			if t, err = w.heap.typeOf(vtable); err != nil {
				return object, moved, err
			}
			w.types[vtable] = t
		}
		slot.vtable, slot.t = vtable, t
	}
	t := slot.t
	size := t.fixed
	if t.length != 0 && size <= room {
		// An array's length has 32 bits, unless Mono was built for big arrays; either way the rest is zero.
		size += t.element * mem.Offset(binary.LittleEndian.Uint32(data[t.length:]))
		if t.Kind == cil.KindArray && wordOf(data[loader.ArrayBounds:]) != 0 {
			const boundsSize = 8
			size = (size+3)&^3 + boundsSize*mem.Offset(t.Name.Rank)
		}
	}
	if size = (size + word - 1) &^ (word - 1); size > room {
		return object, moved, errTooLarge
	}
	return Object{addr, size, t}, moved, nil
}

// walkNursery walks objects that follow each other. Threads clear what they take before they use it,
// and the collector puts arrays with a lock word of all ones into small holes.
func (w *Walker) walkNursery(part mem.Range, visit func(Object), lose Lose) {
	for addr := part.Start; addr.Add(loader.ObjectHeader) <= part.End; {
		room := part.End.Sub(addr)
		data := w.window.At(addr, int(min(room, loader.ArrayData)))
		if data == nil {
			lose(mem.Range{Start: addr, End: part.End}, w.window.Err())
			return
		}
		if wordOf(data) == 0 {
			for ; len(data) >= int(word) && wordOf(data) == 0 && addr < part.End; data = data[word:] {
				addr = addr.Add(word)
			}
			continue
		}
		if ^wordOf(data[loader.ObjectLock:]) == 0 && room >= loader.ArrayData {
			size, err := w.heap.fillerSize(data)
			if err != nil || size > room {
				lose(mem.Range{Start: addr, End: part.End}, cmp.Or(err, errTooLarge))
				return
			}
			addr = addr.Add(size)
			continue
		}
		object, moved, err := w.objectAt(addr, data, room)
		if err != nil {
			lose(mem.Range{Start: addr, End: part.End}, err)
			return
		}
		if addr = addr.Add(object.Size); !moved {
			visit(object)
		}
	}
}

// fillerSize measures the array with which data starts. Its elements are bytes in Mono 5.14 and words later, which
// only the collector's descriptor in its vtable tells.
func (h *Heap) fillerSize(data []byte) (mem.Offset, error) {
	const field, sizeShift, sizeMask = word, 3, 0x3ff
	descriptor, err := h.memory.Ptr((wordOf(data) &^ loader.VTableTags).Add(field))
	elements := mem.Offset(descriptor>>sizeShift&sizeMask) * mem.Offset(binary.LittleEndian.Uint32(data[loader.ArrayLength:]))
	return (loader.ArrayData + elements + word - 1) &^ (word - 1), err
}

// The header of a block is followed by a mark bit for each of its words, and then by its slots.
const (
	blockState    = 4
	blockMarked   = word
	blockFreeList = 2 * word
	blockMarks    = 5 * word

	stateSwept      = 0
	stateNeedsSweep = 3
	stateSweeping   = 4
)

type block struct {
	slot, first mem.Offset
	state       uint32
	free        mem.Addr
}

func (h *Heap) readBlock(addr mem.Addr, data []byte) (block, error) {
	if mem.Offset(len(data)) >= blockMarks {
		b := block{
			slot: mem.Offset(binary.LittleEndian.Uint16(data)), state: binary.LittleEndian.Uint32(data[blockState:]),
			free: wordOf(data[blockFreeList:]), first: (blockMarks + h.blockSize/word/8 + 15) &^ 15,
		}
		if b.slot >= loader.ObjectHeader && b.slot%word == 0 && b.first+b.slot <= h.blockSize && b.state <= stateSweeping &&
			(b.free == 0 || mem.Span(addr, h.blockSize).Contains(b.free)) {
			return b, nil
		}
	}
	return block{}, errors.New("the block's header is damaged")
}

// walkBlock visits the slots that are in use. Blocks are swept when they are next needed, so until
// then only the marks tell the survivors.
func (w *Walker) walkBlock(extent mem.Range, visit func(Object), lose Lose) {
	data := w.window.At(extent.Start, int(extent.Size()))
	b, err := w.heap.readBlock(extent.Start, data)
	if data == nil {
		err = w.window.Err()
	}
	if err != nil {
		lose(extent, err)
		return
	}
	// A sweep clears the marks before it says that it is done.
	byMarks := (b.state == stateNeedsSweep || b.state == stateSweeping) &&
		countBits(data[blockMarks:][:w.heap.blockSize/word/8]) == int(binary.LittleEndian.Uint16(data[blockMarked:]))
	empty := 0
	for at := b.first; at+b.slot <= extent.Size(); at += b.slot {
		// A free slot links to the next one in its block.
		if first := wordOf(data[at:]); first == 0 || extent.Contains(first) && first&loader.VTableTags == 0 {
			empty++
			continue
		}
		if index := at / word; byMarks && data[blockMarks+index/8]&(1<<(index%8)) == 0 {
			continue
		}
		if object, moved, err := w.objectAt(extent.Start.Add(at), data[at:], b.slot); err != nil {
			lose(mem.Span(extent.Start.Add(at), b.slot), err)
		} else if !moved {
			visit(object)
		}
	}
	// The collector's own list must agree. One slot may be on its way to a thread.
	if listed := countFree(extent, data, b.free); b.state == stateSwept && (listed > empty || listed < empty-1) {
		lost := mem.Offset(max(empty-listed, listed-empty)) * b.slot
		lose(mem.Span(extent.Start, min(lost, extent.Size())), fmt.Errorf("the block has %d empty slots, but lists %d", empty, listed))
	}
}

func countFree(extent mem.Range, data []byte, slot mem.Addr) (count int) {
	for ; extent.Contains(slot) && slot%mem.Addr(word) == 0 && count < int(extent.Size()); slot = wordOf(data[slot-extent.Start:]) {
		count++
	}
	return count
}

func countBits(data []byte) (count int) {
	for _, b := range data {
		count += bits.OnesCount8(b)
	}
	return count
}
