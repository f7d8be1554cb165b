package hangtest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestLoopsUnderBoehm(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5.14", "6.12"} {
		t.Run("mono-"+version, func(t *testing.T) {
			start := func(t *testing.T, way string) *testbed.Process {
				scenario := motionScenario("csharp", way)
				scenario.Command = []string{"mono-boehm", "motion.exe"}
				return testbed.Mono(t, version).Start(t, scenario)
			}
			t.Run("allocates", func(t *testing.T) { wantHealthy(t, start(t, "allocates")) })
			t.Run("spins", func(t *testing.T) { wantLive(t, start(t, "spins"), model.FindingSpinning, `"(flag|yielder)" spins`) })
		})
	}
}

func TestMainThatHasReturned(t *testing.T) {
	t.Parallel()
	hasReturned := func(thread report.Thread) bool { return thread.Duty == model.DutyReturned }
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		if threads := testbed.JSON[report.Stacks](t, "stacks", mono.Idle(t, motionScenario("csharp", "jams")).Path).Threads; slices.ContainsFunc(threads, hasReturned) {
			t.Error("Main sleeps, and is said to have returned")
		}
		process := mono.Start(t, motionScenario("csharp", "returns"))
		pid := strconv.Itoa(process.Pid)
		for !slices.ContainsFunc(testbed.JSON[report.Stacks](t, "stacks", pid).Threads, func(thread report.Thread) bool {
			return thread.Main && slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.Function == "mono_os_event_wait_multiple" }) && thread.InSystemCall
		}) {
			t.Log("Main has yet to return")
		}
		wantHealthy(t, process)
		if out := testbed.Run(t, pid).Stdout; !strings.Contains(out, "Main has returned") {
			t.Error(out)
		}
	})
}
