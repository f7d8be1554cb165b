package adapter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-dap"

	"corewalk/internal/debugger"
	"corewalk/internal/debugger/soft"
)

const filterThrown, filterUnhandled = "thrown", "unhandled"

type initializeArguments struct {
	LinesStartAt1   *bool `json:"linesStartAt1"`
	ColumnsStartAt1 *bool `json:"columnsStartAt1"`
}

func (s *server) initialize(arguments initializeArguments) (dap.ResponseMessage, error) {
	if arguments.LinesStartAt1 != nil && !*arguments.LinesStartAt1 {
		s.firstLine = 0
	}
	if arguments.ColumnsStartAt1 != nil && !*arguments.ColumnsStartAt1 {
		s.firstColumn = 0
	}
	return &dap.InitializeResponse{Body: dap.Capabilities{
		SupportsConfigurationDoneRequest: true, SupportsFunctionBreakpoints: true, SupportsConditionalBreakpoints: true,
		SupportsHitConditionalBreakpoints: true, SupportsEvaluateForHovers: true, SupportsExceptionInfoRequest: true,
		SupportsDelayedStackTraceLoading: true, SupportsExceptionFilterOptions: true,
		ExceptionBreakpointFilters: []dap.ExceptionBreakpointsFilter{
			{Filter: filterThrown, Label: "Thrown exceptions", SupportsCondition: true, ConditionDescription: "Exception classes, separated by commas"},
			{Filter: filterUnhandled, Label: "Unhandled exceptions", Default: true},
		},
	}}, nil
}

// commonArguments are those of both launch and attach.
type commonArguments struct {
	Cwd         string   `json:"cwd"`
	SourcePaths []string `json:"sourcePaths"`
}

type launchArguments struct {
	commonArguments
	Program           string             `json:"program"`
	Args              []string           `json:"args"`
	Env               map[string]*string `json:"env"`
	RuntimeExecutable string             `json:"runtimeExecutable"`
	RuntimeArgs       []string           `json:"runtimeArgs"`
	StopOnEntry       bool               `json:"stopOnEntry"`
	NoDebug           bool               `json:"noDebug"`
}

var errOpen = errors.New("a program is already open")

func (s *server) launch(arguments launchArguments) (dap.ResponseMessage, error) {
	if s.program != nil {
		return nil, errOpen
	}
	if arguments.Program == "" {
		return nil, errors.New(`launch needs "program", the assembly to run; to open a core, attach with "target"`)
	}
	program := soft.Program{
		Path: arguments.Program, Args: arguments.Args, Dir: arguments.Cwd, Env: environment(arguments.Env),
		Runtime: arguments.RuntimeExecutable, RuntimeArgs: arguments.RuntimeArgs,
		Stdout: textStream(&s.out, "stdout"), Stderr: textStream(&s.out, "stderr"),
	}
	session, err := soft.Launch(s.ctx, program, soft.Patience)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(session, arguments); err != nil {
		session.Close()
		return nil, err
	}
	s.after = append(s.after, func() {
		s.out.event("process", &dap.ProcessEvent{Body: dap.ProcessEventBody{
			Name: program.AbsolutePath(), SystemProcessId: session.PID(), IsLocalProcess: true, StartMethod: "launch",
		}})
	})
	s.live = session
	s.open(liveProgram{session}, session.Close, arguments.commonArguments, filepath.Dir(program.AbsolutePath()))
	return &dap.LaunchResponse{}, nil
}

func (s *server) prepare(session *soft.Session, arguments launchArguments) error {
	if s.noDebug = arguments.NoDebug; s.noDebug {
		return session.Catch(soft.Catches{})
	}
	if !arguments.StopOnEntry {
		return nil
	}
	entry, err := session.Entry()
	if err != nil {
		return err
	}
	b, err := session.Break(entry, soft.Terms{Temporary: true})
	s.entry = b.ID
	return err
}

// environment is the adapter's own with these changes. A null value removes a variable.
func environment(changes map[string]*string) []string {
	all := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, changed := changes[name]
		return changed
	})
	for name, value := range changes {
		if value != nil {
			all = append(all, name+"="+*value)
		}
	}
	return all
}

// word is a string that may be written as a number, as a port or a process id is.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if _, err := strconv.Atoi(string(data)); err == nil {
		*w = word(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(w))
}

type attachArguments struct {
	commonArguments
	Address string   `json:"address"`
	Port    word     `json:"port"`
	Target  word     `json:"target"`
	Sysroot string   `json:"sysroot"`
	Symbols []string `json:"symbols"`
}

func (s *server) attach(arguments attachArguments) (dap.ResponseMessage, error) {
	switch {
	case s.program != nil:
		return nil, errOpen
	case (arguments.Port == "") == (arguments.Target == ""):
		return nil, errors.New(`attach needs either "address" and "port" of a Mono debugger agent, or "target": a core, a pack, a heap dump or a process id`)
	case arguments.Target != "":
		return &dap.AttachResponse{}, s.openTarget(arguments)
	}
	if port, err := strconv.ParseUint(string(arguments.Port), 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("%q is no port", arguments.Port)
	}
	session, err := soft.Attach(s.ctx, net.JoinHostPort(cmp.Or(arguments.Address, "127.0.0.1"), string(arguments.Port)), soft.Patience)
	if err != nil {
		return nil, err
	}
	s.live = session
	s.open(liveProgram{session}, session.Close, arguments.commonArguments)
	return &dap.AttachResponse{}, nil
}

// open makes a program the one being debugged, and asks the client for its breakpoints.
func (s *server) open(program stopped, release func(), arguments commonArguments, folders ...string) {
	s.program, s.release = program, release
	s.sources = debugger.NewSources(slices.Concat(arguments.SourcePaths, []string{cmp.Or(arguments.Cwd, ".")}, folders)...)
	s.after = append(s.after, func() { s.out.event("initialized", &dap.InitializedEvent{}) })
}

func (s *server) configurationDone(struct{}) (dap.ResponseMessage, error) {
	if s.configured {
		return &dap.ConfigurationDoneResponse{}, nil
	}
	s.configured = true
	if s.live == nil {
		s.after = append(s.after, s.tellOfTarget)
		return &dap.ConfigurationDoneResponse{}, nil
	}
	return &dap.ConfigurationDoneResponse{}, s.live.Continue()
}

func (s *server) disconnect(struct{}) (dap.ResponseMessage, error) {
	s.release()
	s.release, s.live, s.done = func() {}, nil, true
	return &dap.DisconnectResponse{}, nil
}
