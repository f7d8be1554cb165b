package mono_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func ownCalls(thread *report.Thread) []string { return callsIn("Acme.Crashes", thread) }

// callsIn lists the methods of a class on a stack, each with its line.
func callsIn(class string, thread *report.Thread) (calls []string) {
	for _, frame := range thread.Frames {
		if frame.Class == class && frame.Wrapper == "" {
			calls = append(calls, fmt.Sprint(frame.Function, ":", frame.Line))
		}
	}
	return calls
}

func TestClausesRunOnTopOfTheFramesThatThrew(t *testing.T) {
	onlyOnX86(t)
	s := crashes()
	wait, throw := at(t, s, "Wait", "wait"), at(t, s, "Throw", "throw")
	cases := map[string][]string{
		"filter": {wait, "Main:*", throw, "Main:*"},
		"finally": {
			wait, at(t, s, "WaitOnTheWayOut", "plain-finally"), at(t, s, "CleanUp", "inner-finally"), at(t, s, "Length", "length"),
			at(t, s, "CleanUp", "inner-try"), throw, at(t, s, "CleanUp", "outer-try"), "Main:*",
		},
	}
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for clause, want := range cases {
			for _, script := range []string{"", "mono --aot crashes.exe"} {
				s := crashes(clause)
				s.Script = script
				core := mono.Idle(t, s)
				for _, target := range []string{core.Path, packOf(t, core.Path)} {
					got := whole(t, "triage", target)
					if calls := ownCalls(got.tid(t, core.Pid)); !slices.EqualFunc(want, calls, matches) || got.Verdict.Kind != model.VerdictNone {
						t.Errorf("%s after %q: %q in %v, want %v", clause, script, got.Verdict.Summary, calls, want)
					}
				}
			}
		}
	})
}

func clauses() testbed.Scenario { return testbed.Scenario{Dir: "csharp/clauses", NoThreadDump: true} }

// checkClauses checks each thread of that scenario. try is the line of a frame that has gone on to its finally block.
func checkClauses(t *testing.T, got answer, try string) {
	t.Helper()
	s := clauses()
	wait, threw := at(t, s, "Wait", "wait")+" ", " "+at(t, s, "Throw", "throw")+" "+at(t, s, "Relay", "relay")+" "
	// The interpreter's record of a frame can be left in a block that has ended.
	if calls := callsIn("Acme.Clauses", got.thread(t, "Deep")); !slices.Contains(calls, at(t, s, "PassOn", "pass-on")) && !slices.Contains(calls, "PassOn:0") {
		t.Errorf("PassOn is not at its call in %v", calls)
	}
	for name, want := range map[string]string{
		"Plain":       wait + "Plain:*",
		"Caught":      wait + "Caught:*",
		"Filter":      wait + "Filter:*" + threw + "Filter:*",
		"Finally":     wait + at(t, s, "Finally", "finally") + threw + try,
		"Nested":      wait + "Plain:* Nested:* Length:* Nested:*" + threw + "Nested:*",
		"Rethrows":    wait + "Rethrows:* Rethrows:*" + threw + "Rethrows:*",
		"Escapes":     wait + "Escapes:* Length:* Replace:*" + threw + "Replace:* Escapes:*",
		"FaultsTwice": wait + "FaultsTwice:* Length:* FaultsTwice:*",
		"Deep":        wait + "Deep:*" + threw + "PassOn:* Deep:*",
		"Far":         wait + "Far:* Length:* " + strings.Repeat("Descend:* ", 5001) + "Far:*",
		"Wide":        wait + "Wide:*" + threw + "Wide:*",
		"Large":       wait + "Large:*" + threw + "Large:*",
		"Spins":       "Spins:*" + threw + "Spins:*",
	} {
		thread := got.thread(t, name)
		if calls := callsIn("Acme.Clauses", thread); !thread.Complete || !slices.EqualFunc(strings.Fields(want), calls, matches) {
			t.Errorf("%s has %d calls, %v; want %v", name, len(calls), slices.Compact(calls), slices.Compact(strings.Fields(want)))
		}
	}
}

func TestClausesOfEveryShape(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		// The interpreter records one place for a frame.
		for try, s := range map[string]testbed.Scenario{
			at(t, clauses(), "Finally", "try"): clauses(),
			"Finally:0":                        clauses().WithFlags("--interpreter", "--debug"),
		} {
			core := mono.Idle(t, s)
			checkClauses(t, whole(t, "stacks", core.Path), try)
			if len(s.Flags) == 0 || testbed.Thorough() { // a deep interpreted stack is slow to pack
				checkClauses(t, whole(t, "stacks", packOf(t, core.Path)), try)
			}
		}
	})
}

func TestClausesOnARM64(t *testing.T) {
	pack := filepath.Join(testbed.Root(), "testdata", "foreign", "arm64", "mono-clauses-user.pack")
	checkClauses(t, whole(t, "stacks", pack), at(t, clauses(), "Finally", "try"))
}
