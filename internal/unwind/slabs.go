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

// WithRoomFor returns a walker for stacks of about that many frames in all. It shares w's caches.
// Touching fresh memory for the frames takes as long as the walks do, so another core does it ahead.
func (w *Walker) WithRoomFor(frames int) *Walker {
	ready := make(chan []Frame, frames/slabFrames)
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
	roomy := *w
	roomy.spare, roomy.slabs = nil, frameSlabs{ready: ready}
	return &roomy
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
