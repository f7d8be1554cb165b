package soft

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

// patience only has to end a hung test on a crowded machine.
const patience = 2 * time.Minute

// subject is a session on the scenario testdata/csharp/debuggee.
type subject struct {
	*Session
	t        *testing.T
	mono     *testbed.Runtime
	scenario testbed.Scenario
	dir      string
	stop     *model.Stop
	changes  []*model.Breakpoint
}

// eachBuild runs a test on each Mono, with an .mdb file and with a portable PDB.
func eachBuild(t *testing.T, test func(*testing.T, *subject)) {
	t.Helper()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for name, symbols := range map[string]testbed.Symbols{"mdb": testbed.MDB, "pdb": testbed.PortablePDB} {
			t.Run(name, func(t *testing.T) { test(t, build(t, mono, symbols)) })
		}
	})
}

func build(t *testing.T, mono *testbed.Runtime, symbols testbed.Symbols) *subject {
	t.Helper()
	scenario := testbed.Scenario{Dir: "csharp/debuggee", Symbols: symbols}
	return &subject{t: t, mono: mono, scenario: scenario, dir: mono.Build(t, scenario)}
}

func (s *subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) launch(args ...string) {
	s.t.Helper()
	var err error
	s.Session, err = Launch(s.t.Context(), Program{
		Path: filepath.Join(s.dir, "debuggee.exe"), Args: args, Runtime: s.mono.Bin("mono"),
		Env: []string{"MONO_DEBUG=no-gdb-backtrace"},
	}, patience)
	s.must(err)
	s.t.Cleanup(s.Close)
}

func (s *subject) line(marker string) int { return s.scenario.Line(s.t, marker) }

// at spells the location of a marker in the main file.
func (s *subject) at(marker string) string { return "Debuggee.cs:" + strconv.Itoa(s.line(marker)) }

func (s *subject) set(text string, terms Terms) model.Breakpoint {
	s.t.Helper()
	location, err := ParseLocation(text)
	s.must(err)
	b, err := s.Break(location, terms)
	s.must(err)
	return b
}

// await returns the next stop or end.
func (s *subject) await() Event {
	s.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case <-s.Ready():
		case <-timeout:
			s.t.Fatal("the program neither stopped nor ended")
		}
		for _, event := range s.Poll() {
			if event.Changed == nil {
				s.stop = event.Stop
				return event
			}
			s.changes = append(s.changes, event.Changed)
		}
	}
}

func (s *subject) expectStop(reason model.StopReason, marker string) {
	s.t.Helper()
	event := s.await()
	if event.Stop == nil {
		s.t.Fatalf("the program ended (%+v) before @%s", event.End, marker)
	}
	if top := event.Stop.Thread.Frames[0]; event.Stop.Reason != reason || top.Line != s.line(marker) {
		s.t.Fatalf("stopped for %s at %s, want %s at @%s, line %d", event.Stop.Reason, top.NameAndSource(), reason, marker, s.line(marker))
	}
}

func (s *subject) runTo(marker string) {
	s.t.Helper()
	s.must(s.Continue())
	s.expectStop(model.StopBreakpoint, marker)
}

func (s *subject) stepTo(depth Depth, markers ...string) {
	s.t.Helper()
	for _, marker := range markers {
		s.must(s.Step(s.stop.Thread.ID, 0, depth))
		s.expectStop(model.StopStep, marker)
	}
}

func (s *subject) runToEnd(code int) {
	s.t.Helper()
	s.must(s.Continue())
	if event := s.await(); event.End == nil || *event.End != (End{ExitCode: code}) {
		s.t.Fatalf("got stop %+v and end %+v, want exit code %d", event.Stop, event.End, code)
	}
}

func (s *subject) evaluate(frame int, expression string) (expr.Value, error) {
	s.t.Helper()
	scope, err := s.Scope(s.stop.Thread.ID, frame)
	s.must(err)
	return expr.Evaluate(expression, scope)
}

// expect takes pairs of an expression and its value in the youngest frame.
func (s *subject) expect(pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if value, err := s.evaluate(0, pair[0]); err != nil || value.Shown().Text != pair[1] {
			s.t.Errorf("%s = %s (%v), want %s", pair[0], value.Shown().Text, cmp.Or(err, value.Err), pair[1])
		}
	}
}

func (s *subject) expectVariables(want ...string) {
	s.t.Helper()
	scope, err := s.Scope(s.stop.Thread.ID, 0)
	s.must(err)
	members, err := scope.Variables()
	s.must(err)
	var got []string
	for _, value := range expr.ReadAll(members) {
		got = append(got, value.Shown().Type+" "+value.Name+" = "+value.Shown().Text)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Errorf("the variables are %q, want %q", got, want)
	}
}
