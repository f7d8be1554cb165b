package adapter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-dap"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

var errReadOnly = errors.New("this is a record of a process, opened read-only: it can't run or stop")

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
			s.stop = report.NewStop(event.Stop)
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
	case stop.Reason == model.StopAsked:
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
	if s.stop.Reason == model.StopThrown {
		body.BreakMode = "always"
	}
	return &dap.ExceptionInfoResponse{Body: body}, nil
}
