package arch_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// A pack holds too little for these commands, so they are tested only on fresh cores.
func eachIdleCore(t *testing.T, test func(*testing.T, sparcRun)) {
	t.Helper()
	if fresh("sparc") == "" {
		t.Skip("it needs the cores of make foreign-sparc")
	}
	eachRun(t, idleRuns, func(t *testing.T, run sparcRun) {
		if !run.isCore {
			t.Skip("it is a pack")
		}
		test(t, run)
	})
}

func TestForeignSPARCState(t *testing.T) {
	eachIdleCore(t, func(t *testing.T, run sparcRun) {
		state := testbed.JSON[report.RuntimeState](t, run.operands.after("vm")...)
		metaspace := regexp.MustCompile(`Metaspace +used (\d+)K`).FindAllStringSubmatch(run.log(t), -1)
		if want := metaspace[len(metaspace)-1][1]; strconv.FormatInt(*state.Metadata[0].Used>>10, 10) != want {
			t.Errorf("the metaspace has %d bytes, and the JVM says %s kB", *state.Metadata[0].Used, want)
		}
		if last := state.Spaces[len(state.Spaces)-1]; last.Name != "old" && last.Name != "humongous" || last.Used < 1_000_000 {
			t.Errorf("spaces: %+v", state.Spaces)
		}
		// SPARC's data is executable.
		variable := testbed.JSON[report.What](t, append(run.operands.after("what"), "Universe::_collectedHeap")...).Places[0]
		if variable.Kind != model.PlaceModule || len(variable.Instructions) > 0 {
			t.Errorf("%+v", variable)
		}
	})
}

func TestForeignSPARCBytecode(t *testing.T) {
	eachIdleCore(t, func(t *testing.T, run sparcRun) {
		folder, jdk := t.TempDir(), testbed.JDK(t, "17")
		testbed.JSON[report.LoadedClasses](t, append(run.operands.after("class"), "Yard", "-o", folder)...)
		listing := func(folder string) []string {
			lines := strings.Split(jdk.Run(t, folder, "javap", "-J-XX:TieredStopAtLevel=1", "-p", "-c", "-l", "Yard.class"), "\n")
			slices.Sort(lines) // methods can come in another order
			return lines
		}
		if diff := cmp.Diff(listing(fresh("sparc", "root", "app")), listing(folder)); diff != "" {
			t.Errorf("%.4000s", diff)
		}
	})
}
