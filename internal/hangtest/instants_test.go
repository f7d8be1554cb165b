package hangtest

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func loadScenario(way, collector string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/load", Args: []string{way}, NoThreadDump: true}.WithFlags("-Xmx64m", "-Xmn16m", "-XX:+Use"+collector+"GC")
}

// wantNothingWrong holds even for an instant that can't be read whole. A program that collects so much may be told so.
func wantNothingWrong(t *testing.T, triage report.Triage) {
	t.Helper()
	if len(triage.Deadlocks)+len(triage.Verdict.Abandoned) > 0 || slices.ContainsFunc(triage.Findings, func(f report.Finding) bool { return f.Kind != model.FindingGCThrash }) {
		t.Errorf("verdict %+v, findings %+v", triage.Verdict, triage.Findings)
	}
	for _, thread := range triage.Threads {
		isClient := slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return strings.EqualFold(f.Function, "request") })
		if isClient && thread.Name != "" && !strings.HasPrefix(thread.Name, "client-") {
			t.Errorf("a client is called %q", thread.Name)
		}
	}
}

func wantWhole(t *testing.T, target string) {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, target)
	wantNothingWrong(t, triage)
	// A thread that is just being started has no id yet, and the kernel's name of its parent.
	clients := slices.DeleteFunc(slices.Clone(triage.Threads), func(thread report.Thread) bool { return thread.ID == 0 || !strings.HasPrefix(thread.Name, "client-") })
	if len(triage.Gaps) > 0 || triage.Verdict.Kind != model.VerdictNone || len(clients) != 4 {
		t.Errorf("%d clients, verdict %+v, gaps %+v", len(clients), triage.Verdict, triage.Gaps)
	}
}

func wantWholeInstants(t *testing.T, process *testbed.Process) {
	t.Helper()
	pid, file, looks := strconv.Itoa(process.Pid), filepath.Join(t.TempDir(), "file"), 8
	if testbed.Thorough() {
		looks = 200
	}
	for range looks {
		if locks := testbed.JSON[report.Locks](t, "locks", pid); len(locks.Gaps)+len(locks.Deadlocks)+len(locks.Abandoned) > 0 {
			t.Fatalf("%+v", locks)
		}
	}
	wantWhole(t, pid)
	for _, command := range []string{"pack", "capture"} {
		if result := testbed.Run(t, command, pid, "-o", file, "--force"); result.ExitCode != 0 {
			t.Errorf("%+v", result)
		}
		wantWhole(t, file)
	}
}

func TestCollectionsSpoilNoInstant(t *testing.T) {
	t.Parallel()
	setups := [][2]string{{"8", "Parallel"}, {"17", "Serial"}, {"25", "G1"}}
	if testbed.Thorough() {
		setups = append(setups, [][2]string{{"8", "ConcMarkSweep"}, {"11", "G1"}, {"17", "Shenandoah"}, {"21", "Parallel"}, {"25", "Z"}, {"25", "Serial"}}...)
	}
	for _, setup := range setups {
		t.Run("jdk-"+setup[0]+"-"+setup[1], func(t *testing.T) {
			wantWholeInstants(t, testbed.JDK(t, setup[0]).Start(t, loadScenario("always", setup[1])))
		})
	}
	t.Run("mono", func(t *testing.T) {
		wantWholeInstants(t, testbed.Mono(t, "6.12").Start(t, testbed.Scenario{Dir: "csharp/load", NoThreadDump: true}))
	})
}

func TestStuckCollectionIsReadWithNames(t *testing.T) {
	t.Parallel()
	process := testbed.JDK(t, "8").Start(t, loadScenario("stuck", "Serial"))
	process.WaitFor(t, "STUCK")
	triage := testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid))
	if triage.Pauses < 2 || len(triage.Gaps) > 0 || !slices.ContainsFunc(triage.Threads, func(thread report.Thread) bool { return thread.Name == "client-3" }) {
		t.Errorf("%d pauses, gaps %+v, threads %+v", triage.Pauses, triage.Gaps, triage.Threads)
	}
}

func TestCoreOfACompactionSaysNothingWrong(t *testing.T) {
	t.Parallel()
	coreAt := func(t *testing.T, phase string) string {
		t.Helper()
		scenario := loadScenario("always", "Serial")
		scenario.Gcore = true
		return testbed.JDK(t, "21").Start(t, scenario).GcoreAt(t, phase).Path
	}
	t.Run("references stand", func(t *testing.T) { wantWhole(t, coreAt(t, "GenCollectedHeap::prepare_for_compaction")) })
	t.Run("references have changed", func(t *testing.T) {
		core := coreAt(t, "GenMarkSweep::mark_sweep_phase4")
		triage := testbed.JSON[report.Triage](t, core)
		wantNothingWrong(t, triage)
		if !slices.ContainsFunc(triage.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.Why, "a full collection was moving") }) {
			t.Errorf("gaps %+v", triage.Gaps)
		}
	})
}

func TestVirtualThreadIsReadWhileItsFramesAreCopied(t *testing.T) {
	t.Parallel()
	for name, functions := range map[string][]string{
		"before the copy counts": {"Continuation::prepare_thaw", "FreezeBase::finish_freeze"},
		"after the copy":         {"Continuation::prepare_thaw", "FreezeBase::finish_freeze", "SafepointMechanism::update_poll_values"},
		"before a thaw":          {"FreezeBase::finish_freeze", "Continuation::prepare_thaw"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := carriersScenario("busy", 1).WithFlags("-Xint")
			scenario.Gcore = true
			core := testbed.JDK(t, "21").Start(t, scenario).GcoreAt(t, functions...).Path
			for _, target := range []string{core, testbed.Pack(t, core)} {
				triage := testbed.JSON[report.Triage](t, target)
				missingFindings(t, triage, "", nil)
				at := slices.IndexFunc(triage.Threads, func(thread report.Thread) bool { return thread.Virtual && thread.TID != 0 })
				if at < 0 {
					t.Fatal("no thread is mounted")
				}
				var calls []string
				for _, frame := range triage.Threads[at].Frames {
					if strings.HasSuffix(frame.Class, ".Continuation") && frame.Function != "doYield" {
						calls = append(calls, frame.Function)
					}
				}
				if want := []string{"yield0", "yield", "enter0", "enter"}; len(calls) < len(want) || !slices.Equal(calls[:len(want)], want) {
					t.Errorf("the calls of Continuation are %q", calls)
				}
			}
		})
	}
}
