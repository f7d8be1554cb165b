package sgen

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
)

// A thread takes memory from the nursery and then clears it. Until then it holds what earlier objects left.

// bufferOf returns a thread's allocation buffer and its next free byte. Info is the thread's record, which
// ends with the buffer's start, that byte, a limit for the fast path, and the buffer's end.
func (h *Heap) bufferOf(info mem.Addr) (mem.Range, mem.Addr) {
	const infoWords, largestBuffer = 512, 64 << 10
	var words []mem.Addr
	for _, value := range h.memory.Search().Words(mem.Span(info, infoWords*word)) {
		words = append(words, value)
	}
	for ; len(words) >= 4; words = words[1:] {
		buffer, next, limit := mem.Range{Start: words[0], End: words[3]}, words[1], words[2]
		if h.Nursery.Contains(buffer.Start) && buffer.Size() <= largestBuffer && buffer.Start <= next && limit == min(buffer.End, buffer.Start+scanStep) {
			return buffer, min(next, buffer.End)
		}
	}
	return mem.Range{}, 0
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
