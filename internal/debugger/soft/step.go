package soft

import (
	"cmp"
	"errors"
	"slices"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// Depth says how a step treats calls.
type Depth = sdb.Depth

// The depths of a step.
const (
	Into = sdb.Into
	Over = sdb.Over
	Out  = sdb.Out
)

// maxSteppedMethods bounds the methods in which a step sets breakpoints.
const maxSteppedMethods = 32

// step is one under way. Mono takes it if there is a request; otherwise it ends at one of its own breakpoints.
type step struct {
	thread int64
	depth  Depth
	from   position

	request sdb.Request

	breakpoints []sdb.Request
	// height is that of the youngest frame in which those count.
	height int
}

// position is where a thread stands.
type position struct {
	method *method
	offset int
	// height is the number of frames.
	height int
}

func (p position) spot() spot { return spot{p.method.assembly.mvid, p.method.Token, p.offset} }

func (p position) line() int { return p.method.pointAt(p.offset).Line }

func (s *Session) position(thread sdb.ObjectID, frame int) (position, error) {
	frames, err := s.frames(thread)
	if err != nil {
		return position{}, err
	}
	if frame < 0 || frame >= len(frames) {
		return position{}, errNoFrame
	}
	m, err := s.methodInfo(frames[frame].Method)
	return position{m, frames[frame].Offset, len(frames) - frame}, err
}

// Step lets the program run until a thread reaches another line. Over and Out are taken from the
// given frame. Mono's own libraries are passed through, unless the step starts in them.
func (s *Session) Step(key int64, frame int, depth Depth) error {
	thread, err := s.threadObject(key)
	if err != nil {
		return err
	}
	from, err := s.position(thread, frame)
	if err != nil {
		return err
	}
	s.step = &step{thread: key, depth: depth, from: from}
	// Mono can step only a thread that stands at the start of a statement; some versions crash otherwise.
	if frame == 0 && thread == s.suspension.atStatement && from.method.steppable {
		s.step.request, err = s.conn.SuspendOn(sdb.Step, sdb.ToNextLine(thread, depth))
	} else {
		err = s.setStepBreakpoints(thread, frame)
	}
	if err != nil {
		return cmp.Or(err, s.cancelStep())
	}
	return s.Continue()
}

// setStepBreakpoints sets breakpoints on every line to which a thread can return.
func (s *Session) setStepBreakpoints(thread sdb.ObjectID, frame int) error {
	var methods []*method
	for ; len(methods) < maxSteppedMethods; frame++ {
		at, err := s.position(thread, frame)
		if errors.Is(err, errNoFrame) {
			break
		} else if err != nil {
			return err
		}
		if len(at.method.code.Points) == 0 || s.inFramework(at.method.assembly) || slices.Contains(methods, at.method) {
			continue
		}
		if s.step.height == 0 {
			if s.step.from, s.step.height = at, at.height; s.step.depth == Out {
				s.step.height--
				continue
			}
		}
		methods = append(methods, at.method)
		for _, point := range at.method.code.Points {
			request, err := s.conn.SuspendOn(sdb.Breakpoint, sdb.At(at.method.id, point.Offset))
			if unlessRefused(err) != nil {
				return err
			}
			s.step.breakpoints = append(s.step.breakpoints, request)
		}
	}
	if len(methods) == 0 {
		return errors.New("this thread has no line with symbols to step to; set a breakpoint and continue")
	}
	return nil
}

// atStepBreakpoint ends a step if the thread that has hit one of its breakpoints is the right one, on another line.
func (s *Session) atStepBreakpoint(thread sdb.ObjectID) (*model.Stop, error) {
	if id, err := s.threadID(thread); id != s.step.thread {
		return nil, err
	}
	at, err := s.position(thread, 0)
	if err != nil || at.height > s.step.height || s.step.from.sameLine(at) {
		return nil, err
	}
	return &model.Stop{Reason: model.StopStep}, nil
}

func (p position) sameLine(other position) bool {
	return p.method == other.method && p.height == other.height && p.line() == other.line()
}

func (s *Session) stepped(event sdb.Event) (*model.Stop, error) {
	current := s.step
	if current == nil || event.Request != current.request.ID {
		return nil, nil
	}
	at, err := s.position(event.Thread, 0)
	if err != nil {
		return nil, err
	}
	if s.inFramework(at.method.assembly) && !s.inFramework(current.from.method.assembly) && !s.hasBreakpoint(at.spot()) {
		return nil, s.stepToOwnCode(event.Thread)
	}
	if current.from.sameLine(at) && at.offset > current.from.offset { // back from a call that had nothing to show
		return nil, s.stepAgain(sdb.ToNextLine(event.Thread, current.depth))
	}
	// Where a step ends at a breakpoint, Mono reports only the step.
	if event.Offset != 0 || at.offset == 0 {
		s.suspension.singleStepped, s.suspension.steppedThread = at.spot(), current.thread
	}
	stop, err := s.countHits(s.breakpointsOn(at.spot()), event.Thread)
	if stop == nil {
		stop = &model.Stop{Reason: model.StopStep}
	}
	return stop, err
}

func (s *Session) breakpointsOn(at spot) []*breakpoint {
	return slices.DeleteFunc(slices.Clone(s.breakpoints), func(b *breakpoint) bool { return !b.spots[at] })
}

func (s *Session) hasBreakpoint(at spot) bool { return len(s.breakpointsOn(at)) > 0 }

// stepToOwnCode runs to the next line outside the framework: in a callback, or after the return.
func (s *Session) stepToOwnCode(thread sdb.ObjectID) error {
	assemblies, err := s.assembliesOf(thread, 0)
	if err != nil {
		return err
	}
	var own []sdb.AssemblyID
	for _, a := range assemblies {
		if !s.inFramework(a) {
			own = append(own, a.id)
		}
	}
	return s.stepAgain(sdb.ToNextLine(thread, Into), sdb.InAssemblies(own))
}

func (s *Session) stepAgain(filters ...sdb.Filter) (err error) {
	if err := s.conn.Clear(s.step.request); err != nil {
		return err
	}
	s.step.request, err = s.conn.SuspendOn(sdb.Step, filters...)
	return err
}

func (s *Session) cancelStep() error {
	if s.step == nil {
		return nil
	}
	requests := append([]sdb.Request{s.step.request}, s.step.breakpoints...)
	s.step = nil
	return s.conn.Clear(requests...)
}

// threadEnded gives up a step off the end of a thread, which would keep the whole program single-stepping.
func (s *Session) threadEnded(thread sdb.ObjectID) error {
	id, known := s.threadIDs[thread]
	delete(s.threadIDs, thread)
	if !known || s.step == nil || s.step.thread != id {
		return nil
	}
	return s.whileSuspended(s.cancelStep)
}

// expectRepeatedHit notes that a thread is about to run into the breakpoint at which it already stands. At
// each statement Mono checks first for single-stepping, and then for breakpoints.
func (s *Session) expectRepeatedHit() {
	if s.hasBreakpoint(s.suspension.singleStepped) {
		s.repeatedHits[s.suspension.steppedThread] = s.suspension.singleStepped
	}
}

func (s *Session) isRepeatedHit(thread sdb.ObjectID) (bool, error) {
	if len(s.repeatedHits) == 0 {
		return false, nil
	}
	id, err := s.threadID(thread)
	expected, found := s.repeatedHits[id]
	if !found {
		return false, err
	}
	delete(s.repeatedHits, id)
	at, err := s.position(thread, 0)
	return err == nil && at.spot() == expected, err
}
