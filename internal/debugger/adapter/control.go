package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-dap"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/report"
)

var errReadOnly = errors.New("this is a record of a process, opened read-only: it can't run or stop")

// requested is a breakpoint as the client set it, with its id.
type requested struct {
	location soft.Location
	terms    soft.Terms
	id       int
	err      error
}

func (s *server) setBreakpoints(arguments dap.SetBreakpointsArguments) (dap.ResponseMessage, error) {
	if arguments.Source.Path == "" {
		return nil, errors.New("the source has no path")
	}
	if arguments.Breakpoints == nil {
		for _, line := range arguments.Lines {
			arguments.Breakpoints = append(arguments.Breakpoints, dap.SourceBreakpoint{Line: line})
		}
	}
	wanted := make([]requested, len(arguments.Breakpoints))
	for i, b := range arguments.Breakpoints {
		wanted[i].location, wanted[i].err = soft.AtLine(arguments.Source.Path, b.Line+1-s.firstLine)
		wanted[i].terms = soft.Terms{Condition: b.Condition, HitCondition: b.HitCondition}
	}
	set, err := s.replaceGroup(arguments.Source.Path, wanted)
	return &dap.SetBreakpointsResponse{Body: dap.SetBreakpointsResponseBody{Breakpoints: set}}, err
}

func (s *server) setFunctionBreakpoints(arguments dap.SetFunctionBreakpointsArguments) (dap.ResponseMessage, error) {
	wanted := make([]requested, len(arguments.Breakpoints))
	for i, b := range arguments.Breakpoints {
		wanted[i].location, wanted[i].err = soft.ParseLocation(b.Name)
		wanted[i].terms = soft.Terms{Condition: b.Condition, HitCondition: b.HitCondition}
	}
	set, err := s.replaceGroup("", wanted)
	return &dap.SetFunctionBreakpointsResponse{Body: dap.SetFunctionBreakpointsResponseBody{Breakpoints: set}}, err
}

// replaceGroup keeps the breakpoints that are wanted unchanged, so that they keep their hits.
func (s *server) replaceGroup(path string, wanted []requested) ([]dap.Breakpoint, error) {
	old := s.groups[path]
	for i := range wanted {
		w := &wanted[i]
		same := slices.IndexFunc(old, func(o requested) bool { return o.location.String() == w.location.String() && o.terms == w.terms })
		switch {
		case s.live == nil:
			w.err = errReadOnly
		case s.noDebug:
			w.err = errors.New("the program runs without debugging")
		case same >= 0:
			*w, old = old[same], slices.Delete(old, same, same+1)
		case w.err == nil:
			var b report.Breakpoint
			b, w.err = s.live.Break(w.location, w.terms)
			w.id = b.ID
		}
	}
	s.groups[path] = wanted
	for _, gone := range old {
		if gone.id != 0 {
			if err := s.live.Remove(gone.id); err != nil {
				return nil, err
			}
		}
	}
	set := make([]dap.Breakpoint, len(wanted))
	for i, w := range wanted {
		if w.err != nil {
			set[i].Message = w.err.Error()
			continue
		}
		all := s.live.Breakpoints()
		set[i] = s.breakpoint(path, &all[slices.IndexFunc(all, func(b report.Breakpoint) bool { return b.ID == w.id })])
	}
	return set, nil
}

func (s *server) breakpoint(path string, b *report.Breakpoint) dap.Breakpoint {
	described := dap.Breakpoint{Id: b.ID, Verified: len(b.Places) > 0, Message: b.Problem}
	if described.Verified && b.Places[0].Line > 0 {
		if path == "" {
			path = s.sources.Find(&b.Places[0])
		}
		described.Source, described.Line = source(path), b.Places[0].Line-1+s.firstLine
	}
	return described
}

func (s *server) setExceptionBreakpoints(arguments dap.SetExceptionBreakpointsArguments) (dap.ResponseMessage, error) {
	var catches soft.Catches
	for _, filter := range arguments.Filters {
		arguments.FilterOptions = append(arguments.FilterOptions, dap.ExceptionFilterOptions{FilterId: filter})
	}
	for _, option := range arguments.FilterOptions {
		switch option.FilterId {
		case filterThrown, "all": // the second names are those that other adapters have made usual
			catches.Thrown = true
			catches.Types = append(catches.Types, strings.Fields(strings.ReplaceAll(option.Condition, ",", " "))...)
		case filterUnhandled, "uncaught":
			catches.Unhandled = true
		default:
			return nil, fmt.Errorf("there is no filter %q: choose %s or %s", option.FilterId, filterThrown, filterUnhandled)
		}
	}
	if s.live == nil || s.noDebug {
		return &dap.SetExceptionBreakpointsResponse{}, nil
	}
	return &dap.SetExceptionBreakpointsResponse{}, s.live.Catch(catches)
}

type threadArguments struct {
	ThreadID int64 `json:"threadId"`
}

// letRun forgets what was true of the stopped program, once run has let it go.
func (s *server) letRun(run func() error) error {
	if s.live == nil {
		// A client may take the program for running, whatever the response says.
		s.after = append(s.after, s.tellOfStopAgain)
		return errReadOnly
	}
	if err := run(); err != nil {
		return err
	}
	s.stop, s.configured = nil, true
	clear(s.threads)
	s.frames.expire()
	s.variables.expire()
	return nil
}

func (s *server) resume(threadArguments) (dap.ResponseMessage, error) {
	return &dap.ContinueResponse{Body: dap.ContinueResponseBody{AllThreadsContinued: true}}, s.letRun(func() error { return s.live.Continue() })
}

func (s *server) stepper(depth soft.Depth) func(threadArguments) (dap.ResponseMessage, error) {
	return func(arguments threadArguments) (dap.ResponseMessage, error) {
		return &dap.Response{}, s.letRun(func() error { return s.live.Step(arguments.ThreadID, 0, depth) })
	}
}

func (s *server) pause(threadArguments) (dap.ResponseMessage, error) {
	if s.live == nil || s.stop != nil {
		return &dap.PauseResponse{}, nil
	}
	return &dap.PauseResponse{}, s.live.Pause()
}

func (s *server) tellNews() {
	if s.live == nil {
		return
	}
	for _, event := range s.live.Poll() {
		switch {
		case event.Changed != nil:
			s.tellOfBreakpoint(event.Changed)
		case event.Stop != nil:
			s.stop = event.Stop
			s.tellOfStop()
		default:
			if event.End.Err != nil {
				s.say("stderr", "corewalk: %v", event.End.Err)
			} else {
				s.out.event("exited", &dap.ExitedEvent{Body: dap.ExitedEventBody{ExitCode: event.End.ExitCode}})
			}
			s.out.event("terminated", &dap.TerminatedEvent{})
		}
	}
}

func (s *server) say(category, format string, args ...any) {
	fmt.Fprintf(stream{&s.out, category}, format+"\n", args...)
}

func (s *server) tellOfBreakpoint(b *report.Breakpoint) {
	for path, group := range s.groups {
		if slices.ContainsFunc(group, func(r requested) bool { return r.id == b.ID }) {
			s.out.event("breakpoint", &dap.BreakpointEvent{Body: dap.BreakpointEventBody{Reason: "changed", Breakpoint: s.breakpoint(path, b)}})
		}
	}
}

func (s *server) tellOfStopAgain() {
	if s.configured {
		s.tellOfStop()
	}
}

func (s *server) tellOfStop() {
	stop := s.stop
	body := dap.StoppedEventBody{Reason: string(stop.Reason), ThreadId: int(s.program.Key(&stop.Thread)), AllThreadsStopped: true}
	switch {
	case stop.Exception != nil:
		body.Reason, body.Text, body.Description = "exception", stop.Exception.String(), "Paused on "+stop.Exception.Type
	case s.record != nil:
		body.Text = s.record.Triage.Verdict.Summary
	case stop.Reason == report.StopAsked:
		body.Reason, body.Description = "pause", "Paused on Debugger.Break"
	case slices.Contains(stop.Breakpoints, s.entry):
		body.Reason = "entry"
	default:
		body.HitBreakpointIds = stop.Breakpoints
	}
	if stop.Problem != "" {
		s.say("important", "%s", stop.Problem)
	}
	s.out.event("stopped", &dap.StoppedEvent{Body: body})
}

func (s *server) exceptionInfo(arguments threadArguments) (dap.ResponseMessage, error) {
	if s.stop == nil || s.stop.Exception == nil || s.program.Key(&s.stop.Thread) != arguments.ThreadID {
		return nil, errors.New("this thread has not stopped at an exception")
	}
	body := dap.ExceptionInfoResponseBody{ExceptionId: s.stop.Exception.Type, Description: s.stop.Exception.Message, BreakMode: "unhandled"}
	if s.stop.Reason == report.StopThrown {
		body.BreakMode = "always"
	}
	return &dap.ExceptionInfoResponse{Body: body}, nil
}
