package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/google/go-dap"

	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// pageSize is how many elements a client gets at once. A last entry expands to the rest.
const pageSize = 1000

type frameRef struct {
	thread int64
	index  int
}

// container is something that expands.
type container struct {
	// path is an expression for it, and empty for a frame's variables.
	path  string
	value expr.Value
	// from is the first element that is left to show, in the entry that continues a long list.
	from int
}

func (s *server) listThreads(struct{}) (dap.ResponseMessage, error) {
	listed := []dap.Thread{}
	if s.live != nil && s.live.Ended() {
		return &dap.ThreadsResponse{Body: dap.ThreadsResponseBody{Threads: listed}}, nil
	}
	threads, err := s.program.Threads()
	for i := range threads {
		thread := &threads[i]
		listed = append(listed, dap.Thread{Id: int(s.program.Key(thread)), Name: cmp.Or(thread.Name, "Thread "+thread.Label())})
	}
	return &dap.ThreadsResponse{Body: dap.ThreadsResponseBody{Threads: listed}}, err
}

func (s *server) stackTrace(arguments dap.StackTraceArguments) (dap.ResponseMessage, error) {
	thread, known := s.threads[arguments.ThreadId]
	if !known {
		var err error
		if thread, err = s.program.Thread(int64(arguments.ThreadId)); err != nil {
			return nil, err
		}
		s.threads[arguments.ThreadId] = thread
	}
	body := dap.StackTraceResponseBody{StackFrames: []dap.StackFrame{}, TotalFrames: len(thread.Frames)}
	if !thread.Complete {
		body.TotalFrames++
	}
	for i := max(arguments.StartFrame, 0); i < body.TotalFrames && (arguments.Levels <= 0 || len(body.StackFrames) < arguments.Levels); i++ {
		frame := dap.StackFrame{Name: "incomplete: " + thread.Problem, PresentationHint: "label"}
		if i < len(thread.Frames) {
			frame = s.stackFrame(&thread.Frames[i])
		}
		frame.Id = s.frames.add(frameRef{int64(arguments.ThreadId), i})
		body.StackFrames = append(body.StackFrames, frame)
	}
	return &dap.StackTraceResponse{Body: body}, nil
}

func (s *server) stackFrame(frame *report.Frame) dap.StackFrame {
	described := dap.StackFrame{Name: digest.FullName(frame)}
	if frame.PC != 0 {
		described.InstructionPointerReference = frame.PC.String()
	}
	switch path := s.sources.Find(frame.Model()); {
	case frame.Kind == model.FrameSignal:
		described.Name, described.PresentationHint = "── "+described.Name+" ──", "label"
	case path != "" && frame.Line > 0:
		described.Source = sourceAt(path)
		described.Line, described.Column = frame.Line-1+s.firstLine, max(frame.Column, 1)-1+s.firstColumn
	default:
		// A source that can't be opened would have the editor ask for its text, and then show an error.
		if frame.Kind == model.FrameNative && frame.Function != "" {
			described.Name = strings.TrimSpace(described.Name + "  " + frame.Module + " " + frame.Source())
		} else if place := digest.Place(frame); place != "" && frame.Function != "" {
			described.Name += "  " + place
		}
		if !frame.AtFault { // editors fold these away
			described.PresentationHint = "subtle"
		}
	}
	return described
}

func sourceAt(path string) *dap.Source {
	if path == "" {
		return nil
	}
	return &dap.Source{Name: filepath.Base(path), Path: path}
}

func (s *server) scope(frameID int) (expr.Scope, error) {
	frame, err := s.frames.get(frameID)
	if frameID == 0 && s.stop != nil {
		frame, err = frameRef{s.program.Key(&s.stop.Thread), max(s.stop.Thread.FrameAtFault(), 0)}, nil
	} else if frameID == 0 {
		err = errors.New("the program is not stopped")
	}
	if err != nil {
		return nil, err
	}
	return s.program.Scope(frame.thread, frame.index)
}

func (s *server) scopes(arguments dap.ScopesArguments) (dap.ResponseMessage, error) {
	scope, err := s.scope(arguments.FrameId)
	if err != nil {
		return nil, err
	}
	s.tellOfLocals()
	locals := dap.Scope{Name: "Locals", PresentationHint: "locals"}
	locals.VariablesReference = s.variables.add(container{value: expr.Value{Fields: scope.Variables}})
	return &dap.ScopesResponse{Body: dap.ScopesResponseBody{Scopes: []dap.Scope{locals}}}, nil
}

func (s *server) listVariables(arguments dap.VariablesArguments) (dap.ResponseMessage, error) {
	whole, err := s.variables.get(arguments.VariablesReference)
	if err != nil {
		return nil, err
	}
	var parts []expr.Value
	if arguments.Filter != "indexed" && whole.from == 0 {
		members, err := whole.value.Members()
		if err != nil {
			return nil, err
		}
		parts = expr.ReadAll(members)
	}
	start, count := whole.from+arguments.Start, min(cmp.Or(arguments.Count, pageSize), 100*pageSize)
	if arguments.Filter != "named" {
		elements, err := whole.value.Page(start, count)
		if err != nil {
			return nil, err
		}
		parts = append(parts, elements...)
	}
	listed := make([]dap.Variable, len(parts))
	for i, part := range parts {
		listed[i] = s.variable(expr.Path(whole.path, part.Name), part)
	}
	if all := whole.value.Elements; arguments.Filter != "named" && count != arguments.Count && all != nil && start >= 0 && start < all.Len-count {
		whole.from = start + count
		listed = append(listed, dap.Variable{Name: "…", Value: fmt.Sprintf("%d more", all.Len-whole.from), VariablesReference: s.variables.add(whole)})
	}
	return &dap.VariablesResponse{Body: dap.VariablesResponseBody{Variables: listed}}, nil
}

func (s *server) variable(path string, value expr.Value) dap.Variable {
	shown := value.Shown()
	described := dap.Variable{Name: shown.Name, Type: shown.Type, Value: shown.Text, EvaluateName: path}
	if shown.Err != nil {
		described.Value = "<" + shown.Err.Error() + ">"
	}
	if value.Expands() {
		described.VariablesReference = s.variables.add(container{path: path, value: value})
		if value.Elements != nil {
			described.IndexedVariables = min(value.Elements.Len, math.MaxInt32)
		}
	}
	return described
}

func (s *server) evaluate(arguments dap.EvaluateArguments) (dap.ResponseMessage, error) {
	scope, err := s.scope(arguments.FrameId)
	if err != nil {
		return nil, err
	}
	value, err := expr.Evaluate(arguments.Expression, scope)
	if err != nil {
		return nil, err
	}
	v := s.variable(value.Name, value)
	return &dap.EvaluateResponse{Body: dap.EvaluateResponseBody{
		Result: v.Value, Type: v.Type, VariablesReference: v.VariablesReference, IndexedVariables: v.IndexedVariables,
	}}, nil
}
