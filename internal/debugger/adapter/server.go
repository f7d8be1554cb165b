// Package adapter serves the Debug Adapter Protocol: a live Mono program, or any core as a stopped one.
package adapter

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/google/go-dap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/debugger"
	"corewalk/internal/debugger/soft"
	"corewalk/internal/guard"
	"corewalk/internal/report"
)

// server handles one request or one piece of news at a time, so a response precedes the events that it causes.
type server struct {
	ctx context.Context
	out output
	// firstLine and firstColumn are what the client counts from.
	firstLine, firstColumn int

	resolve Resolver

	// program is set by launch or attach, and is either live or record.
	program stopped
	live    *soft.Session
	record  *recordedProgram
	target  string
	release func()
	sources *debugger.Sources
	noDebug bool
	// notesTold counts the notes of the record that the client has been given.
	notesTold int
	// configured says that the client has sent its breakpoints, and the program has been let go.
	configured bool

	// groups holds the breakpoints of each source file, and those of functions under the empty name.
	groups map[string][]requested
	// entry is the breakpoint that stands for stopOnEntry.
	entry int

	stop      *report.Stop
	threads   map[int]report.Thread
	frames    handles[frameRef]
	variables handles[container]

	// after is what the request at hand leaves to do once it has been answered.
	after []func()
	done  bool
}

// Serve answers one client until it disconnects. It ends a program that it launched, and leaves one
// that it attached to running.
func Serve(ctx context.Context, in io.Reader, out io.Writer, resolve Resolver) error {
	s := &server{
		ctx: ctx, out: output{to: out}, firstLine: 1, firstColumn: 1, resolve: resolve,
		groups: map[string][]requested{}, threads: map[int]report.Thread{}, release: func() {},
	}
	defer func() { s.release() }()
	messages, failed := make(chan []byte), make(chan error, 1)
	guard.Go(func() { failed <- readMessages(in, messages) })
	for !s.done && s.out.failure() == nil {
		var ready <-chan struct{}
		if s.live != nil {
			ready = s.live.Ready()
		}
		select {
		case message := <-messages:
			if err := s.serve(message); err != nil {
				return err
			}
		case <-ready:
		case err := <-failed:
			return err
		case <-ctx.Done():
			return nil
		}
		s.tellNews()
	}
	return s.out.failure()
}

func readMessages(in io.Reader, messages chan<- []byte) error {
	const header = "Content-Length: "
	for reader := bufio.NewReader(in); ; {
		start, err := reader.Peek(len(header))
		if len(start) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		if string(start) != header[:len(start)] {
			return fmt.Errorf("the input is not the Debug Adapter Protocol: a message begins with %q", start)
		}
		message, err := dap.ReadBaseMessage(reader)
		if err != nil {
			return fmt.Errorf("a Debug Adapter Protocol message is broken: %w", err)
		}
		messages <- message
	}
}

func (s *server) serve(message []byte) error {
	var request struct {
		dap.Request
		Arguments json.RawMessage `json:"arguments"`
	}
	if err := json.Unmarshal(message, &request); err != nil {
		return fmt.Errorf("a Debug Adapter Protocol message is broken: %w", err)
	}
	if request.Type != "request" {
		return nil
	}
	response, err := dap.ResponseMessage(nil), fmt.Errorf("corewalk does not support %s", request.Command)
	if handle, known := s.handlers()[request.Command]; known {
		response, err = handle(request.Arguments)
	}
	if err != nil {
		shown := request.Command == "launch" || request.Command == "attach" || errors.Is(err, errReadOnly)
		response = &dap.ErrorResponse{
			Response: dap.Response{Message: err.Error()},
			Body:     dap.ErrorResponseBody{Error: &dap.ErrorMessage{Id: 1, Format: err.Error(), ShowUser: shown}},
		}
	}
	header := response.GetResponse()
	header.Command, header.RequestSeq, header.Success = request.Command, request.Seq, err == nil
	s.out.send(response, &header.ProtocolMessage, "response")
	after := s.after
	s.after = nil
	for _, do := range after {
		do()
	}
	return nil
}

type handler func(arguments json.RawMessage) (dap.ResponseMessage, error)

func decoded[A any](handle func(A) (dap.ResponseMessage, error)) handler {
	return func(raw json.RawMessage) (dap.ResponseMessage, error) {
		var arguments A
		if len(raw) > 0 {
			err := json.Unmarshal(raw, &arguments)
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
				return nil, fmt.Errorf("%q can't be this %s", wrong.Field, wrong.Value)
			} else if err != nil {
				return nil, fmt.Errorf("the arguments are wrong: %w", err)
			}
		}
		return handle(arguments)
	}
}

// opened is decoded, for a request that needs a program.
func opened[A any](s *server, handle func(A) (dap.ResponseMessage, error)) handler {
	return decoded(func(arguments A) (dap.ResponseMessage, error) {
		if s.program == nil {
			return nil, errors.New("nothing has been launched or attached to")
		}
		return handle(arguments)
	})
}

func (s *server) handlers() map[string]handler {
	return map[string]handler{
		"initialize":              decoded(s.initialize),
		"launch":                  decoded(s.launch),
		"attach":                  decoded(s.attach),
		"disconnect":              decoded(s.disconnect),
		"configurationDone":       opened(s, s.configurationDone),
		"setBreakpoints":          opened(s, s.setBreakpoints),
		"setFunctionBreakpoints":  opened(s, s.setFunctionBreakpoints),
		"setExceptionBreakpoints": opened(s, s.setExceptionBreakpoints),
		"continue":                opened(s, s.resume),
		"next":                    opened(s, s.stepper(soft.Over)),
		"stepIn":                  opened(s, s.stepper(soft.Into)),
		"stepOut":                 opened(s, s.stepper(soft.Out)),
		"pause":                   opened(s, s.pause),
		"threads":                 opened(s, s.listThreads),
		"stackTrace":              opened(s, s.stackTrace),
		"scopes":                  opened(s, s.scopes),
		"variables":               opened(s, s.listVariables),
		"evaluate":                opened(s, s.evaluate),
		"exceptionInfo":           opened(s, s.exceptionInfo),
	}
}

// output numbers and writes messages. The program's own output comes from other goroutines.
type output struct {
	mu  sync.Mutex
	to  io.Writer
	seq int
	err error
}

func (o *output) send(message dap.Message, header *dap.ProtocolMessage, kind string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.seq++
		header.Seq, header.Type = o.seq, kind
		o.err = dap.WriteProtocolMessage(o.to, message)
	}
}

func (o *output) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func (o *output) event(name string, event dap.EventMessage) {
	header := event.GetEvent()
	header.Event = name
	o.send(event, &header.ProtocolMessage, "event")
}

// stream sends what is written to it as output events.
type stream struct {
	out      *output
	category string
}

// textStream holds back a character that a write has cut in two.
func textStream(out *output, category string) io.Writer {
	return transform.NewWriter(stream{out, category}, unicode.UTF8.NewDecoder())
}

func (w stream) Write(text []byte) (int, error) {
	if len(text) > 0 {
		w.out.event("output", &dap.OutputEvent{Body: dap.OutputEventBody{Category: w.category, Output: string(text)}})
	}
	return len(text), nil
}

// handles numbers what the client may ask about until the program resumes. No number is used twice.
type handles[T any] struct {
	expired int
	items   []T
}

func (h *handles[T]) add(item T) int {
	h.items = append(h.items, item)
	return h.expired + len(h.items)
}

func (h *handles[T]) get(id int) (item T, err error) {
	if id <= h.expired || id > h.expired+len(h.items) {
		return item, fmt.Errorf("reference %d is unknown, or the program has run since it was given", id)
	}
	return h.items[id-h.expired-1], nil
}

func (h *handles[T]) expire() { h.expired, h.items = h.expired+len(h.items), nil }
