package hangtest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func instants() int {
	if testbed.Thorough() {
		return 200
	}
	return 20
}

func TestBusyLocksOfTheCLibraryAreNoGap(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "c/contention", Command: []string{"stripped-contention"}, Script: stripLibc + `
		gcc -O2 -Wl,-rpath,'$ORIGIN/stripped' -o stripped-contention contention.c`}
	pid, core := strconv.Itoa(testbed.Native(t).Start(t, s).Pid), filepath.Join(t.TempDir(), "core")
	for range instants() {
		testbed.Run(t, "capture", pid, "-o", core)
		wantAllClear(t, core)
		if err := os.Remove(core); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBusyLocksOfTheJVMAreNoGap(t *testing.T) {
	t.Parallel()
	// Only up to JDK 8 does every zip file take a mutex of JVM_RawMonitorEnter.
	s := testbed.Scenario{Dir: "java/contention", Env: []string{"MALLOC_ARENA_MAX=1"}}
	pid := strconv.Itoa(testbed.JDK(t, "8").Start(t, s).Pid)
	for range instants() {
		locks := testbed.JSON[report.Locks](t, "locks", pid)
		if len(locks.Deadlocks) > 0 || slices.ContainsFunc(locks.Gaps, func(gap report.Gap) bool { return strings.HasPrefix(gap.What, "the owner of") }) {
			t.Errorf("deadlocks %+v, gaps %+v", locks.Deadlocks, locks.Gaps)
		}
	}
}

// One instant can't tell whether a writer waits for itself, but a running process shows its readers let go.
func TestReadersThatLetGoAreNoGap(t *testing.T) {
	t.Parallel()
	pid := strconv.Itoa(testbed.Native(t).Start(t, waitsScenario("c", "turns")).Pid)
	const mostLooks = 50 // a starved machine may not run the reader in the time of one
	for range mostLooks {
		locks := testbed.JSON[report.Locks](t, "locks", pid)
		if len(locks.Locks) > 0 && len(locks.Gaps) == 0 {
			return
		}
	}
	t.Error("every wait for the reader was a gap")
}
