package sgen

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
)

// SkipUncleared leaves out the allocation buffer that a thread has taken and is still clearing, which holds
// what earlier objects left. Info is the thread's record, and registers are those of its innermost frame.
func (h *Heap) SkipUncleared(info mem.Addr, registers []mem.Addr) {
	const infoWords, largestBuffer = 512, 64 << 10
	if !slices.ContainsFunc(registers, h.Nursery.Contains) {
		return
	}
	var words []mem.Addr
	for _, value := range h.memory.Search().Words(mem.Span(info, infoWords*word)) {
		words = append(words, value)
	}
	// The record ends with the buffer's start, its next free byte, a limit for the fast path, and its end.
	for ; len(words) >= 4; words = words[1:] {
		buffer, next, limit := mem.Range{Start: words[0], End: words[3]}, words[1], words[2]
		if !h.Nursery.Contains(buffer.Start) || buffer.Size() > largestBuffer || !buffer.Contains(next) || limit != min(buffer.End, buffer.Start+scanStep) {
			continue
		}
		// In a buffer that is in use, all from the next free byte on is zero.
		rest, _ := eglib.Words(h.memory, next, int(buffer.End.Sub(next)/word))
		if slices.Contains(registers, buffer.Start) && slices.ContainsFunc(rest, func(value mem.Addr) bool { return value != 0 }) {
			h.free = append(h.free, buffer)
			slices.SortFunc(h.free, byStart)
		}
		return
	}
}
