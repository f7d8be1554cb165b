package unwind

import (
	"slices"

	"corewalk/internal/guard"
)

// slabFrames is the number of frames that are allocated together.
const slabFrames = 4096

// frameSlabs allocates the frames of finished stacks.
type frameSlabs struct {
	free []Frame
	// ready delivers slabs whose pages another core has already faulted in.
	ready chan []Frame
}

// Expect says that stacks of about that many frames in all are to be walked. Touching fresh memory
// for them takes as long as the walks do, so another core does it ahead.
func (w *Walker) Expect(frames int) {
	ready := make(chan []Frame, frames/slabFrames)
	w.slabs.ready = ready
	guard.Go(func() {
		defer close(ready)
		for range cap(ready) {
			slab := make([]Frame, slabFrames)
			for i := range slab {
				slab[i].Interrupted = true
			}
			ready <- slab
		}
	})
}

// keep returns a copy of frames.
func (s *frameSlabs) keep(frames []Frame) []Frame {
	if len(s.free) < len(frames) && s.ready != nil {
		s.free = <-s.ready
	}
	if len(s.free) < len(frames) || len(frames) == 0 {
		return slices.Clone(frames)
	}
	kept := s.free[:len(frames):len(frames)]
	s.free = s.free[copy(kept, frames):]
	return kept
}
