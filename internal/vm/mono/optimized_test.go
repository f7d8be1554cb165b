package mono_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// Optimized code keeps values on the evaluation stack between statements, where the JIT records no offsets.
func TestLinesOfOptimizedCallers(t *testing.T) {
	scenario := testbed.Scenario{Dir: "cil/traces", Symbols: testbed.EmbeddedPDB, CompilerFlags: []string{"-optimize"}, Args: []string{"wait"}}
	want := []int{scenario.Line(t, "wait")}
	for marker := 2; marker <= 12; marker++ {
		want = append(want, scenario.Line(t, strconv.Itoa(marker)))
	}
	var got []int
	for _, thread := range whole(t, "stacks", testbed.Mono(t, "6.12").Idle(t, scenario).Path).Threads {
		for _, frame := range thread.Frames {
			if strings.HasPrefix(frame.Class, "Acme.") && frame.Function != "Later" {
				got = append(got, frame.Line)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("lines are %v, want %v", got, want)
	}
}

// marked lists the frames that say that they may stand for inlined calls too.
func marked(frames []report.Frame) string {
	var names []string
	for _, frame := range frames {
		if frame.Approximate {
			names = append(names, spell(frame))
		}
	}
	return strings.Join(names, ", ")
}

func TestInlinedCodeIsMarked(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := crashes("inlined")
		core := mono.Idle(t, s)
		wantText(t, "a caller", marked(whole(t, "stacks", core.Path).tid(t, core.Pid).Frames), at(t, s, "jit Acme.Crashes.Relay()", "relay"))
		for args, want := range map[string]string{"inlined-null": at(t, s, "jit Acme.Crashes.Weigh(int[])", "weigh"), "index": ""} {
			got := whole(t, "triage", mono.Crash(t, crashes(args, "exit")).Path)
			wantText(t, args, marked(slices.Concat(got.Verdict.Thrown, got.tid(t, got.Verdict.TID).Frames)), want)
		}
	})
}
