package hotspot_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// These types spell the JSON keys anew, so that the tests also hold the schema.

type answer struct {
	Target struct {
		Runtime struct{ Name, Version string }
	}
	Program struct {
		Main, Collector string
		Flags           []string
		Uptime          float64 `json:"uptime_seconds"`
	}
	Verdict struct {
		Kind, Cause, Summary, Signal, Address, Assertion, Subject string
		TID                                                       int
	}
	Threads []thread
	Gaps    []struct{ What, Why string }
}

type thread struct {
	TID, ID                   int
	Name, State               string
	RuntimeState              string `json:"runtime_state"`
	Daemon, Complete, Virtual bool
	Moved                     *bool
	Carrier                   struct{ Name string }
	Problem                   string
	Frames                    []frame
}

type frame struct {
	Kind, Module, Class, Function, File, Compiler, Signal string
	Offset                                                *int
	Line                                                  int
	Inlined, OSR, Deoptimized, Approximate                bool
	NativeMethod                                          bool `json:"native_method"`
	AtFault                                               bool `json:"at_fault"`
	NearestLine                                           int  `json:"nearest_line"`
	PC, Origin                                            string
}

// ask runs corewalk, and accepts an answer with gaps.
func ask(t *testing.T, args ...string) answer {
	t.Helper()
	result := testbed.Run(t, append(args, "--format", "json")...)
	var a answer
	if err := json.Unmarshal([]byte(result.Stdout), &a); err != nil {
		t.Fatalf("corewalk %v: exit code %d: %v\n%s", args, result.ExitCode, err, result.Stderr)
	}
	return a
}

// askWhole runs corewalk, and wants an answer with no gap.
func askWhole(t *testing.T, args ...string) answer {
	t.Helper()
	a := ask(t, args...)
	if len(a.Gaps) > 0 {
		t.Errorf("corewalk %v has gaps: %+v", args, a.Gaps)
	}
	return a
}

func (a answer) thread(t *testing.T, name string) thread {
	t.Helper()
	i := slices.IndexFunc(a.Threads, func(th thread) bool { return th.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %q", name)
	}
	return a.Threads[i]
}

func (a answer) crashed(t *testing.T) thread {
	t.Helper()
	i := slices.IndexFunc(a.Threads, func(th thread) bool { return th.TID == a.Verdict.TID })
	if a.Verdict.Kind != "crash" || i < 0 {
		t.Fatalf("verdict = %+v, want a crash on one of the threads", a.Verdict)
	}
	return a.Threads[i]
}

func (f frame) name() string {
	if f.Class != "" {
		return f.Class + "." + f.Function
	}
	return f.Function + f.Signal
}

func (th thread) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q %s\n", th.Name, th.Problem)
	for _, f := range th.Frames[:min(len(th.Frames), 40)] {
		fmt.Fprintf(&text, "  %s %s %s:%d\n", f.Kind, f.name(), f.File, f.Line)
	}
	return text.String()
}

// find returns the named frames, which must stand in this order.
func (th thread) find(t *testing.T, names ...string) []frame {
	t.Helper()
	var found []frame
	rest := th.Frames
	for _, name := range names {
		i := slices.IndexFunc(rest, func(f frame) bool { return f.name() == name })
		if i < 0 {
			t.Fatalf("%s is missing or out of order in %v", name, th)
		}
		found, rest = append(found, rest[i]), rest[i+1:]
	}
	return found
}
