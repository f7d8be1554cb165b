package heapwalk

import (
	"maps"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// The compiled frames in a stack chunk keep the constants of their code alive. There can be millions of
// chunks, so their frames are not walked: any word that is a return address counts.

// framesOf returns the part of a stack chunk that holds frames. Data holds the chunk's fields.
func (s *Scanner) framesOf(chunk *Object, data []byte) mem.Range {
	t, word := chunk.Type, s.Objects.Memory.WordSize
	words, sp := mem.Offset(s.U32(data[t.offsetOf("size"):])), mem.Offset(s.U32(data[t.offsetOf("sp"):]))
	if sp >= words {
		return mem.Range{}
	}
	stack := chunk.Addr.Add(t.Shape.InstanceSize())
	return mem.Range{Start: stack.Add(max(sp-1, 0) * word), End: stack.Add(words * word)} // the first pc lies below the sp
}

// noteFrozenCode records the code to which some frames return. Only the tracer takes its constants for
// references of the chunk: to the analyses they are roots, like those of a frame on a stack.
func (s *Scanner) noteFrozenCode(frames mem.Range, slot heap.Slot) error {
	word := s.Objects.Memory.WordSize
	var data []byte
	for at := frames.Start; at < frames.End; at, data = at.Add(word), data[word:] {
		if len(data) < int(word) {
			if data = s.Window.At(at, int(word)); data == nil {
				return s.Window.Err()
			}
		}
		pc := mem.Addr(s.word(data))
		if !s.InCode(pc) || s.seenCode[pc] {
			continue
		}
		s.seenCode[pc] = true
		s.mutex.Lock()
		roots := s.CodeRoots(pc)
		s.frozenCode[pc] = roots
		s.mutex.Unlock()
		for i := 0; i < len(roots) && s.followWeak; i++ {
			s.add(slot, roots[i].Object)
		}
	}
	return nil
}

// frozenCodeRoots returns what noteFrozenCode has found. A dead chunk's code may be stale, so all are guesses.
func (h *Heap) frozenCodeRoots() (roots []Root) {
	for _, pc := range slices.Sorted(maps.Keys(h.frozenCode)) {
		for _, root := range h.frozenCode[pc] {
			root.Kind = Guess
			roots = append(roots, root)
		}
	}
	return roots
}
