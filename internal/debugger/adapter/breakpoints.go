package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/model"

	"github.com/google/go-dap"
)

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
		same := slices.IndexFunc(old, func(o requested) bool {
			return o.err == nil && o.location.String() == w.location.String() && o.terms == w.terms
		})
		switch {
		case s.live == nil:
			w.err = errReadOnly
		case s.noDebug:
			w.err = errors.New("the program runs without debugging")
		case same >= 0:
			*w, old = old[same], slices.Delete(old, same, same+1)
		case w.err == nil:
			var b model.Breakpoint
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
		var b model.Breakpoint
		if w.err == nil {
			b, w.err = s.live.Breakpoint(w.id)
		}
		if w.err != nil {
			set[i].Message = w.err.Error()
		} else {
			set[i] = s.breakpoint(path, &b)
		}
	}
	return set, nil
}

func (s *server) breakpoint(path string, b *model.Breakpoint) dap.Breakpoint {
	described := dap.Breakpoint{Id: b.ID, Verified: len(b.Places) > 0, Message: b.Problem}
	if described.Verified && b.Places[0].Line > 0 {
		if path == "" {
			path = s.sources.Find(&b.Places[0])
		}
		described.Source, described.Line = sourceAt(path), b.Places[0].Line-1+s.firstLine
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

func (s *server) tellOfBreakpoint(b *model.Breakpoint) {
	for path, group := range s.groups {
		if slices.ContainsFunc(group, func(r requested) bool { return r.id == b.ID }) {
			s.out.event("breakpoint", &dap.BreakpointEvent{Body: dap.BreakpointEventBody{Reason: "changed", Breakpoint: s.breakpoint(path, b)}})
		}
	}
}
