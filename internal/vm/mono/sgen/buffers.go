package sgen

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// A thread takes memory from the nursery and then clears it. Until then it holds what earlier objects left.

// threadBuffer is a thread's allocation buffer. Next is its next free byte, and pointer the word that holds that.
type threadBuffer struct {
	mem.Range
	next, pointer mem.Addr
}

// findBuffer looks in a thread's record, which ends with the buffer's start, the next free byte, a limit for the
// fast path, and the buffer's end. It returns the zero value for a thread that has none.
func findBuffer(memory *mem.Memory, info mem.Addr, nursery mem.Range) threadBuffer {
	const infoWords, largestBuffer = 512, 64 << 10
	var places, words []mem.Addr
	for place, value := range memory.Search().Words(mem.Span(info, infoWords*word)) {
		places, words = append(places, place), append(words, value)
	}
	for ; len(words) >= 4; places, words = places[1:], words[1:] {
		buffer, next, limit := mem.Range{Start: words[0], End: words[3]}, words[1], words[2]
		if nursery.Contains(buffer.Start) && buffer.Size() <= largestBuffer && buffer.Start <= next && limit == min(buffer.End, buffer.Start+scanStep) {
			return threadBuffer{buffer, min(next, buffer.End), places[1]}
		}
	}
	return threadBuffer{}
}

// bufferOf returns a thread's allocation buffer and its next free byte. Info is the thread's record.
func (h *Heap) bufferOf(info mem.Addr) (mem.Range, mem.Addr) {
	found := findBuffer(h.memory, info, h.Nursery)
	return found.Range, found.next
}

// AllocationPointer returns the word that moves on with each object that a thread allocates. The range is empty
// if the thread has allocated nothing since the last collection.
func AllocationPointer(memory *mem.Memory, globals *layout.Globals, info mem.Addr) mem.Range {
	if h := (&Heap{globals: globals}); h.findNursery() {
		if found := findBuffer(memory, info, h.Nursery); found.pointer != 0 {
			return mem.Span(found.pointer, word)
		}
	}
	return mem.Range{}
}

func (h *Heap) isCleared(part mem.Range) bool {
	words, _ := eglib.Words(h.memory, part.Start, int(part.Size()/word))
	return !slices.ContainsFunc(words, func(value mem.Addr) bool { return value != 0 })
}

// skipUncleared leaves out the buffer that a thread is clearing.
func (h *Heap) skipUncleared(thread Thread) {
	if !slices.ContainsFunc(thread.Registers, h.Nursery.Contains) {
		return
	}
	// In a buffer that is in use, all from the next free byte on is zero.
	if buffer, next := h.bufferOf(thread.Info); next != 0 && slices.Contains(thread.Registers, buffer.Start) && !h.isCleared(mem.Range{Start: next, End: buffer.End}) {
		h.free = append(h.free, buffer)
		slices.SortFunc(h.free, byStart)
	}
}

// Unrecorded returns the memory that a thread in the allocator seems to have taken, and neither cleared nor recorded
// as its buffer. Its address is then in a register, its size among words, and nothing but other threads' buffers
// can have been taken after it. Own is the thread's record.
func (h *Heap) Unrecorded(registers, words []mem.Addr, own mem.Addr) (mem.Range, bool) {
	var ends []mem.Addr
	var buffers []mem.Range
	for _, free := range h.free {
		ends = append(ends, free.Start)
	}
	for _, thread := range h.threads {
		buffer, _ := h.bufferOf(thread.Info)
		buffers, ends = append(buffers, buffer), append(ends, buffer.Start)
	}
	ownBuffer, _ := h.bufferOf(own)
	ends = slices.DeleteFunc(ends, func(end mem.Addr) bool { return end == ownBuffer.Start })
	for _, start := range registers {
		if !h.Nursery.Contains(start) || slices.ContainsFunc(buffers, func(buffer mem.Range) bool { return buffer.Contains(start) }) {
			continue
		}
		for _, end := range ends {
			taken := mem.Range{Start: start, End: end}
			if size := taken.Size(); size > 0 && size <= scanStep && slices.Contains(words, mem.Addr(size)) && !h.isCleared(taken) && !h.isOneObject(taken) {
				return taken, true
			}
		}
	}
	return mem.Range{}, false
}

func (h *Heap) isOneObject(part mem.Range) bool {
	objects := h.collect(Part{part, Nursery})
	return len(objects) == 1 && objects[0].Range() == part
}
