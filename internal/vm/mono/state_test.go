package mono_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestRuntimeStateAgreesWithTheProgram(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, testbed.Scenario{Dir: "csharp/state", NoThreadDump: true})
		state := testbed.JSON[report.RuntimeState](t, "vm", core.Path)
		if len(state.Gaps) > 0 || state.Collections == nil || len(state.Spaces) != 3 {
			t.Fatalf("%+v", state)
		}
		minor, major := state.Collections.Kinds[0], state.Collections.Kinds[1]
		if got := fmt.Sprintf("minor %d major %d ", minor.Count, major.Count); !strings.Contains(core.Output, got) || major.Seconds <= 0 {
			t.Errorf("%+v, but the program says %s", state.Collections, core.Output)
		}
		for _, target := range []string{core.Path, testbed.Pack(t, core.Path)} {
			totals := testbed.JSON[report.Triage](t, target).Program.Collections
			if totals == nil || totals.Count != minor.Count+major.Count || totals.Full != major.Count || totals.PausedSeconds < major.Seconds/2 {
				t.Errorf("triage of %s has %+v, and vm %+v", target, totals, state.Collections)
			}
		}
		if large := state.Spaces[2].Used; large < 3_000_000 || large > 3_200_000 {
			t.Errorf("%d bytes of large objects", large)
		}
		if !slices.ContainsFunc(state.Counters, func(c report.Counter) bool { return c.Name == "Compiled methods" && *c.Value > 0 }) {
			t.Error("no methods are counted as compiled")
		}
	})
}
