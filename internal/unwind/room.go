package unwind

import (
	"slices"

	"corewalk/internal/guard"
)

// slabFrames is the number of frames that are allocated together.
const slabFrames = 4096

// room holds the frames of finished stacks.
type room struct {
	free []Frame
	// ready delivers slabs whose pages another core has already faulted in.
	ready chan []Frame
}

// Expect says that stacks of about that many frames in all are to be walked. Touching fresh memory
// for them takes as long as the walks do, so another core does it ahead.
func (w *Walker) Expect(frames int) {
	ready := make(chan []Frame, frames/slabFrames)
	w.room.ready = ready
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
func (r *room) keep(frames []Frame) []Frame {
	if len(r.free) < len(frames) && r.ready != nil {
		r.free = <-r.ready
	}
	if len(r.free) < len(frames) || len(frames) == 0 {
		return slices.Clone(frames)
	}
	kept := r.free[:len(frames):len(frames)]
	r.free = r.free[copy(kept, frames):]
	return kept
}
