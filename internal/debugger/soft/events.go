package soft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// Ready receives a value when Poll has work to do.
func (s *Session) Ready() <-chan struct{} { return s.conn.Ready() }

// Poll deals with what the program has done, and returns the news. After an End there is no more.
func (s *Session) Poll() []Event {
	if s.end == nil {
		lost := s.conn.Err() // before the events, which can't grow once it is set
		if err := cmp.Or(s.pump(), lost); err != nil {
			s.finish(err)
		}
	}
	news := s.news
	s.news = nil
	return news
}

func (s *Session) finish(cause error) {
	s.conn.Close()
	for _, set := range append(s.waiting, s.conn.TakeEvents()...) {
		if set.Events[0].Kind == sdb.VMDeath {
			s.death = &set.Events[0]
		}
	}
	closed := errors.Is(cause, sdb.ErrClosed)
	switch {
	case s.child != nil && closed:
		s.end = s.child.await(s.patience)
	case s.child != nil:
		s.child.kill()
		s.end = &End{Err: fmt.Errorf("%w; the program has been ended", cause)}
	case s.death != nil:
		s.end = &End{ExitCode: s.death.ExitCode}
	case closed:
		s.end = &End{Err: fmt.Errorf("%w: its program has crashed or been killed", cause)}
	default:
		s.end = &End{Err: cause}
	}
	s.stopped = false
	s.news = append(s.news, Event{End: s.end})
}

// pump handles the events that have arrived.
func (s *Session) pump() error {
	queue := slices.Concat(s.waiting, s.conn.TakeEvents())
	s.waiting = nil
	for i, set := range queue {
		if err := s.handle(set); err != nil {
			s.waiting = append(s.waiting, queue[i+1:]...)
			return err
		}
	}
	return nil
}

func (s *Session) handle(set sdb.EventSet) (err error) {
	switch event := set.Events[0]; event.Kind {
	case sdb.VMDeath:
		s.death = &event
	case sdb.AssemblyLoad:
		err = s.assemblyLoaded(event.Assembly)
	case sdb.TypeLoad:
		err = s.classLoaded(event.Type)
	case sdb.ThreadDeath:
		err = s.threadEnded(event.Thread)
	case sdb.Breakpoint, sdb.Step, sdb.Exception, sdb.UserBreak:
		if s.stopped {
			s.waiting = append(s.waiting, set)
			return nil
		}
		if set.Suspended { // not so once the runtime is shutting down
			if err = s.consider(set); s.stopped {
				return err
			}
		}
	}
	if err != nil && !refused(err) || !set.Suspended {
		return unlessRefused(err)
	}
	return s.release()
}

// refused reports whether the agent turned a request down, and is still there.
func refused(err error) bool {
	_, is := errors.AsType[sdb.RefusalError](err)
	return is
}

func unlessRefused(err error) error {
	if refused(err) {
		return nil
	}
	return err
}

// release undoes one suspension.
func (s *Session) release() error {
	if !s.stopped {
		s.suspension = newSuspension()
		if err := s.adjustWatch(); err != nil {
			return err
		}
	}
	return unlessRefused(s.conn.Resume())
}

// whileSuspended runs change while no thread runs, since Mono patches code for a breakpoint.
func (s *Session) whileSuspended(change func() error) error {
	if s.over() || s.stopped {
		return change()
	}
	if err := s.conn.Suspend(); err != nil {
		return err
	}
	// A class that has just run is planted in when Poll sees it, before the program runs on.
	if err := change(); err != nil {
		return cmp.Or(err, s.release())
	}
	s.conn.Wake()
	return s.release()
}

func (s *Session) assemblyLoaded(id sdb.AssemblyID) error {
	a, err := s.assemblyInfo(id)
	if err != nil || slices.Contains(s.loaded, a) {
		return err
	}
	s.loaded = append(s.loaded, a)
	return s.bindEach(func(b *breakpoint) error { return s.bindAssembly(b, a) })
}

func (s *Session) classLoaded(class sdb.TypeID) error {
	if s.seen[class] {
		return nil
	}
	s.seen[class], s.classes = true, append(s.classes, class)
	return s.bindEach(func(b *breakpoint) error { return s.bindClass(b, class) })
}

func (s *Session) bindEach(bind func(*breakpoint) error) error {
	for _, b := range s.breakpoints {
		places, problem := len(b.places), b.problem
		if err := bind(b); err != nil {
			return err
		}
		if len(b.places) != places || b.problem != problem {
			s.news = append(s.news, Event{Changed: new(b.describe())})
		}
	}
	return nil
}

// consider stops the program if an event calls for it.
func (s *Session) consider(set sdb.EventSet) (err error) {
	var stop *model.Stop
	event := set.Events[0]
	if err := s.awaitSuspended(event); err != nil {
		return err
	}
	switch event.Kind {
	case sdb.Breakpoint:
		stop, err = s.atBreakpoint(set)
	case sdb.Step:
		stop, err = s.stepped(event)
	case sdb.Exception:
		stop, err = s.atException(event)
	default:
		stop = &model.Stop{Reason: model.StopAsked}
	}
	if stop == nil || err != nil {
		return err
	}
	if (event.Kind == sdb.Breakpoint || event.Kind == sdb.Step) && s.suspension.stackLost != event.Thread {
		s.suspension.atStatement = event.Thread
	}
	if err := s.noteLimits(stop, event.Thread); err != nil {
		return err
	}
	return s.halt(stop, event.Thread)
}

func (s *Session) atBreakpoint(set sdb.EventSet) (*model.Stop, error) {
	thread := set.Events[0].Thread
	matched := func(request sdb.Request) bool {
		return slices.ContainsFunc(set.Events, func(e sdb.Event) bool { return e.Request == request.ID })
	}
	var here []*breakpoint
	for _, b := range s.breakpoints {
		if slices.ContainsFunc(b.requests, matched) {
			here = append(here, b)
		}
	}
	if repeated, err := s.isRepeatedHit(thread); repeated || err != nil {
		return nil, err
	}
	stop, err := s.countHits(here, thread)
	if stop == nil && err == nil && s.step != nil && slices.ContainsFunc(s.step.breakpoints, matched) {
		return s.atStepBreakpoint(thread)
	}
	return stop, err
}

// halt keeps the suspension that the caller holds, and tells the user.
func (s *Session) halt(stop *model.Stop, thread sdb.ObjectID) error {
	s.stopped = true
	if err := s.cancelStep(); err != nil {
		return err
	}
	var err error
	if stop.Thread, err = s.describeThread(thread, true); unlessRefused(err) != nil {
		return err
	}
	s.suspension.threads[stop.Thread.ID] = thread
	s.news = append(s.news, Event{Stop: stop})
	return nil
}

// Continue lets the program run.
func (s *Session) Continue() error {
	if err := s.mustBeStopped(); err != nil {
		return err
	}
	s.expectRepeatedHit()
	s.started, s.stopped = true, false
	s.conn.Wake() // for the events that wait
	return s.release()
}

// Pause stops a running program. The stop is news for the next Poll.
func (s *Session) Pause() error {
	if s.over() {
		return ErrEnded
	}
	if s.stopped && len(s.news) > 0 {
		return nil
	}
	if !s.stopped {
		if err := s.conn.Suspend(); err != nil {
			return err
		}
	}
	s.stopped = true
	s.conn.Wake()
	thread, err := s.busiestThread()
	if err != nil {
		return err
	}
	return s.halt(&model.Stop{Reason: model.StopPause}, thread)
}

func (s *Session) mustBeStopped() error {
	switch {
	case s.end != nil:
		return ErrEnded
	case !s.stopped:
		return ErrRunning
	default:
		return nil
	}
}
