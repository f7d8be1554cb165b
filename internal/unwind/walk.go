package unwind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// MaxFrames bounds a stack. The usual 8 MB hold at most a quarter as many.
const MaxFrames = 1 << 21

// Reasons for which a walk ends early.
var (
	ErrTooDeep = model.WithFix(fmt.Errorf("the stack has more than %d frames", MaxFrames), model.FixOverLimit)
	ErrLoop    = model.Because("the saved frames form a loop", fixSmashedStack)

	errNoRegisters = errors.New("the thread's registers are not known")
	errMaySkip     = model.Because("code without unwind tables was passed by its frame pointer, which can skip a frame", fixNoTable)
)

// Walker walks and describes the stacks of one process, and caches what it learns about its code.
// It is not safe for concurrent use, but a Guide may call it during a walk.
type Walker struct {
	process      *process.Process
	classify     Classifier
	sites        map[siteKey]*site
	modules      map[*process.Module]*moduleTables
	descriptions map[mem.Addr][]model.Frame
	// cloneChildren caches isChildOfClone.
	cloneChildren map[mem.Addr]bool
	// spare is the buffer of the last walk.
	spare []Frame
	slabs frameSlabs
	limit int
	// unspilled holds the register windows that signal contexts had, by their address.
	unspilled mem.Image
}

// New returns a Walker. It reads nothing yet. The classifier may be nil.
func New(p *process.Process, classify Classifier) *Walker {
	return &Walker{
		process: p, classify: classify, limit: MaxFrames, sites: map[siteKey]*site{}, cloneChildren: map[mem.Addr]bool{},
		modules: map[*process.Module]*moduleTables{}, descriptions: map[mem.Addr][]model.Frame{}, unspilled: mem.Image{},
	}
}

// Walk returns a thread's stack. The guide may be nil. For a thread with no registers, it begins
// where the guide's Restart says.
func (w *Walker) Walk(thread *process.Thread, guide Guide) Stack {
	if thread.IsKernelWorker(w.process.CPU) {
		return Stack{}
	}
	k := w.begin(guide)
	k.blocked, k.starter = thread.Blocked, w.starterOf(thread)
	k.contexts = w.process.CPU.SolarisContexts(w.process.Memory, thread.SolarisContext)
	if _, known := thread.Regs.Get(w.process.CPU.SP); known && thread.Err == nil {
		k.frames = append(k.frames, Frame{Regs: thread.Regs, Interrupted: true, FoundBy: model.FoundByRegisters})
	} else if !k.restart(cmp.Or(thread.Err, errNoRegisters)) {
		return k.finish()
	}
	return k.run()
}

// WalkFrom returns the stack from a given frame on. The guide may be nil.
func (w *Walker) WalkFrom(first Frame, guide Guide) Stack {
	k := w.begin(guide)
	k.frames = append(k.frames, first)
	return k.run()
}

// walk is the state of one walk.
type walk struct {
	*Walker
	guide   Guide
	starter starter
	frames  []Frame
	err     error
	// blocked is the signal mask of the last frame, if it is known.
	blocked arch.SignalSet
	// contexts lists the saved contexts of the signals that a Solaris thread is handling.
	contexts []mem.Addr
	// caller is kept here so that a pointer to it costs no allocation.
	caller Frame
	// certainFrames counts the frames before the oldest unconfirmed guess at a caller, and guessCause
	// says why it was needed. Reaching the thread's start or a runtime's frame confirms a guess.
	certainFrames int
	guessCause    error
	// descents holds the frames at which the stack pointer did not rise. Every loop has one.
	descents map[place]bool
	restarts int
}

// place tells frames apart.
type place struct {
	pc, sp, fp mem.Addr
}

func (k *walk) place(f *Frame) place {
	sp, _ := f.Regs.Get(k.process.CPU.SP)
	fp, _ := f.Regs.Get(k.process.CPU.FP)
	return place{f.Regs.PC, sp, fp}
}

func (w *Walker) begin(guide Guide) *walk {
	k := &walk{Walker: w, guide: guide, frames: w.spare[:0]}
	w.spare = nil
	return k
}

func (k *walk) finish() Stack {
	const worthKeeping = 4096
	if cap(k.frames) > worthKeeping {
		return Stack{Frames: k.frames, Err: k.err}
	}
	k.spare = k.frames
	return Stack{Frames: k.slabs.keep(k.frames), Err: k.err}
}

func (k *walk) run() Stack {
	for {
		err := k.step()
		switch {
		case err == nil:
		case errors.Is(err, ErrOutermost):
			return k.finish()
		case !k.restart(k.withdrawGuesses(err)):
			return k.finish()
		}
		if len(k.frames) > k.limit {
			k.frames, k.err = k.frames[:k.limit], ErrTooDeep
			return k.finish()
		}
	}
}

// step adds the caller of the last frame.
func (k *walk) step() error {
	if k.guide != nil {
		caller, err := k.guide.Step(k.frames)
		if !errors.Is(err, ErrNotClaimed) {
			k.guessCause = nil
			if err != nil {
				return err
			}
			return k.push(&caller)
		}
	}
	frame := &k.frames[len(k.frames)-1]
	at := k.site(frame)
	if at.implausible != nil && frame.Signal == nil && len(k.frames) > 1 && frame.FoundBy != model.FoundByAnchor {
		k.frames = k.frames[:len(k.frames)-1]
		return at.implausible
	}
	if k.isChildOfClone(frame) {
		return ErrOutermost
	}
	if err := k.stepAt(at, frame, k.blocked, &k.caller); err != nil && !k.guess(at, frame, err) && !k.searchCaller(frame, err) {
		return err
	}
	if frame.Signal == nil && k.returnsNowhere() {
		return ErrOutermost
	}
	if frame.Signal != nil {
		k.blocked, k.guessCause = frame.Signal.Blocked, nil
	} else if k.process.OS == "solaris" {
		k.findSolarisSignal()
	}
	if k.guide != nil {
		for _, extra := range k.guide.Amend(k.frames, &k.caller) {
			extra.inserted = true
			k.frames = append(k.frames, extra)
		}
	}
	return k.push(&k.caller)
}

// guess tries the ways of finding a caller that can be wrong.
func (k *walk) guess(at *site, frame *Frame, cause error) (found bool) {
	if !errors.Is(cause, errNoTable) {
		return false
	}
	if k.caller, found = k.guessCaller(at, frame); found && k.guessCause == nil {
		k.certainFrames, k.guessCause = len(k.frames), cause
	}
	if found && k.caller.FoundBy == model.FoundByFramePointer {
		k.err = cmp.Or(k.err, errMaySkip)
	}
	return found
}

// withdrawGuesses drops the frames that rest on a guess which led nowhere, and returns why the stack ends.
func (k *walk) withdrawGuesses(cause error) error {
	if k.guessCause == nil {
		return cause
	}
	k.frames, cause, k.guessCause = k.frames[:min(k.certainFrames, len(k.frames))], k.guessCause, nil
	if errors.Is(k.err, errSearched) {
		k.err = nil
	}
	isGuess := func(f Frame) bool { return f.FoundBy == model.FoundByFramePointer }
	if errors.Is(k.err, errMaySkip) && !slices.ContainsFunc(k.frames, isGuess) {
		k.err = nil
	}
	return cause
}

// restart goes on from a frame that the guide offers, and reports whether there is one.
func (k *walk) restart(cause error) bool {
	const maxRestarts = 1 << 16
	if k.restarts++; k.guide != nil && k.restarts < maxRestarts && !errors.Is(cause, ErrLoop) {
		if next, whole, ok := k.guide.Restart(k.frames); ok && k.push(&next) == nil {
			if !whole {
				k.err = cmp.Or(k.err, cause)
			}
			return true
		}
	}
	k.err = cmp.Or(k.err, cause)
	return false
}

// push adds a frame, unless the walk has been there before.
func (k *walk) push(frame *Frame) error {
	if len(k.frames) > 0 {
		if at := k.place(frame); at.sp <= k.place(&k.frames[len(k.frames)-1]).sp {
			if k.descents[at] {
				k.cutLoop()
				return ErrLoop
			}
			if k.descents == nil {
				k.descents = map[place]bool{}
			}
			k.descents[at] = true
		}
	}
	if len(k.frames) == cap(k.frames) { // append would grow a deep stack in many small steps
		k.frames = slices.Grow(k.frames, max(len(k.frames), 64))
	}
	k.frames = append(k.frames, *frame)
	return nil
}

// cutLoop drops the frames from the first repeated one on.
func (k *walk) cutLoop() {
	seen := map[place]bool{}
	for i := range k.frames {
		if k.frames[i].inserted {
			continue
		}
		at := k.place(&k.frames[i])
		if seen[at] {
			k.frames = k.frames[:i]
			return
		}
		seen[at] = true
	}
}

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
