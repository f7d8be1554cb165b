package mono_test

import (
	"fmt"
	"slices"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// ownCalls lists the methods of the scenario on a stack, each with its line.
func ownCalls(thread *report.Thread) (calls []string) {
	for _, frame := range thread.Frames {
		if frame.Class == "Acme.Crashes" && frame.Wrapper == "" {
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
					if calls := ownCalls(got.tid(t, core.Pid)); !slices.EqualFunc(want, calls, matches) || got.Verdict.Kind != report.VerdictNone {
						t.Errorf("%s after %q: %q in %v, want %v", clause, script, got.Verdict.Summary, calls, want)
					}
				}
			}
		}
	})
}

func TestInterpretedFinallyHasAFrame(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := crashes("finally").WithFlags("--interpreter", "--debug")
		want := []string{at(t, s, "Wait", "wait"), at(t, s, "WaitOnTheWayOut", "plain-finally"), at(t, s, "CleanUp", "inner-finally")}
		if mono.Version != "6.12" {
			want = append(want, at(t, s, "Length", "length"), "CleanUp:0", at(t, s, "Throw", "throw"), "CleanUp:0")
		}
		core := mono.Idle(t, s)
		if calls := ownCalls(whole(t, "triage", core.Path).tid(t, core.Pid)); !slices.EqualFunc(append(want, "Main:*"), calls, matches) {
			t.Errorf("the calls are %v, want %v and Main", calls, want)
		}
	})
}
