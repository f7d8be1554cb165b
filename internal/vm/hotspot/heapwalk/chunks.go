package heapwalk

import (
	"maps"
	"math/bits"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// addChunk adds the references of a stack chunk's frames. Most collectors leave a bitmap of them. Data holds the chunk's fields.
func (s *Scanner) addChunk(chunk *Object, data []byte, slot heap.Slot) error {
	const hasBitmap = 1 << 4
	t, word := chunk.Type, s.Objects.Memory.WordSize
	words, sp := mem.Offset(s.U32(data[t.offsetOf("size"):])), mem.Offset(s.U32(data[t.offsetOf("sp"):]))
	stack := mem.Span(chunk.Addr.Add(t.Shape.InstanceSize()), words*word)
	if data[t.offsetOf("flags")]&hasBitmap == 0 {
		s.addByFrames(chunk.Addr, slot)
	} else if err := s.addByBitmap(stack, sp, slot); err != nil {
		return err
	}
	if sp >= words {
		return nil
	}
	return s.noteFrozenCode(mem.Range{Start: stack.Start.Add(max(sp-1, 0) * word), End: stack.End}, slot) // the first pc lies below the sp
}

func (s *Scanner) addByFrames(chunk mem.Addr, slot heap.Slot) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	refs, err := s.FrozenRefs(chunk)
	if err != nil { // which matters only if the chunk is alive
		refs = append(refs, Broken)
	}
	for _, target := range refs {
		s.add(slot, target)
	}
}

// addByBitmap reads the bitmap that follows a chunk's stack, whose sp counts in words.
func (s *Scanner) addByBitmap(stack mem.Range, sp mem.Offset, slot heap.Slot) error {
	const belowSP = 2
	word, width := s.Objects.Memory.WordSize, s.Objects.RefSize
	first, end := max(sp-belowSP, 0)*word/width, stack.Size()/width
	for base := first &^ (8*word - 1); base < end; base += 8 * word {
		data := s.Window.At(stack.End.Add(base/8), int(word))
		if data == nil {
			return s.Window.Err()
		}
		for set := s.word(data); set != 0; set &= set - 1 {
			if place := base + mem.Offset(bits.TrailingZeros64(set)); first <= place && place < end {
				if data = s.Window.At(stack.Start.Add(place*width), int(width)); data == nil {
					return s.Window.Err()
				}
				s.add(slot, s.Ref(data))
			}
		}
	}
	return nil
}

// The compiled frames in a stack chunk keep the constants of their code alive. There can be millions of
// chunks, so their frames are not walked: any word that is a return address counts.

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
