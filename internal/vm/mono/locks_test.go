package mono_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/inspect"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/mono"
)

func locks(what string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/locks", Args: []string{what}, Flags: flags, NoThreadDump: true}
}

// inBothModes runs a test on compiled and on interpreted code.
func inBothModes(t *testing.T, test func(t *testing.T, mono *testbed.Runtime, flags ...string)) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Run("compiled", func(t *testing.T) { test(t, mono) })
		t.Run("interpreted", func(t *testing.T) { test(t, mono, "--interpreter", "--debug") })
	})
}

func wantBothCycles(t *testing.T, core string) {
	t.Helper()
	var cycles []string
	for _, deadlock := range testbed.JSON[report.Locks](t, "locks", core).Deadlocks {
		cycles = append(cycles, strings.Join(slices.Sorted(slices.Values(deadlock.Threads)), " "))
	}
	if slices.Sort(cycles); !slices.Equal(cycles, []string{"initializer user", "left right"}) {
		t.Errorf("cycles: %q", cycles)
	}
}

func TestDeadlocks(t *testing.T) {
	inBothModes(t, func(t *testing.T, mono *testbed.Runtime, flags ...string) {
		core := mono.Idle(t, locks("deadlock", flags...)).Path
		wantBothCycles(t, core)
		got := whole(t, "triage", core)
		wantText(t, "verdict", string(got.Verdict.Kind), "deadlock")
		wantText(t, "state", string(got.thread(t, "bystander").State), "blocked")
	})
}

// The names of the locks' classes and of the static constructor are in the assembly, which a core leaves out.
func TestDeadlocksWithoutTheAssembly(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Start(t, locks("deadlock")).Core(t)
		if err := os.Remove(filepath.Join(core.Dir, "locks.exe")); err != nil {
			t.Fatal(err)
		}
		wantBothCycles(t, core.Path)
		wantText(t, "triage", testbed.Run(t, "triage", core.Path).Stdout, "*Deadlock*names from locks.exe*")
	})
}

func TestWaitsThatAreNoDeadlock(t *testing.T) {
	inBothModes(t, func(t *testing.T, mono *testbed.Runtime, flags ...string) {
		core := mono.Idle(t, locks("waits", flags...)).Path
		triage := whole(t, "triage", core)
		wantText(t, "verdict", string(triage.Verdict.Kind), "none")

		// Each wait is listed with its owner, and each hold with its frame.
		got := map[string]string{}
		for _, thread := range whole(t, "stacks", core).Threads {
			for _, frame := range thread.Frames {
				for _, lock := range frame.Locks {
					where := " in " + frame.Function
					if lock.Relation != model.LockHeld && lock.Relation != model.LockReleased {
						where = ""
					}
					if lock.Owner != nil {
						where = " of " + lock.Owner.Name
					}
					got[thread.Name] += fmt.Sprintf("%s %s%s; ", lock.Relation, lock.Class+lock.MirrorOf, lambda(where))
				}
			}
		}
		want := map[string]string{
			"timed":        "acquiring_timed Right of untimed; held Left in a lambda; ",
			"untimed":      "acquiring Left of timed; held Right in Take; ",
			"nested":       "held Right in Enter; held Left in Outer; ",
			"listener":     "waiting Bell; released Bell in Listen; ",
			"woken":        "reacquiring Bell of ringer; released Bell in Listen; ",
			"ringer":       "held Bell in a lambda; ",
			"synchronized": "held System.RuntimeTypeLocks in Synchronized; ",
			"queued":       "acquiring Door of bare; ",
			"abandoned":    "acquiring Lost of a thread that has ended; ",
		}
		delete(got, "") // the main thread holds the console's lock
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestAllLocks(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		all := testbed.JSON[report.Locks](t, "locks", "--all", mono.Idle(t, locks("waits")).Path)
		i := slices.IndexFunc(all.Locks, func(lock report.Lock) bool { return lock.Class == "Quiet" })
		if i < 0 || all.Locks[i].Owner.Name != "bare" || len(all.Gaps) > 0 {
			t.Errorf("a monitor that only a static field refers to is not listed with its owner: %+v", all.Locks)
		}
	})
}

func lambda(where string) string {
	if strings.Contains(where, "<") {
		return " in a lambda"
	}
	return where
}

func TestContentionIsNoDeadlock(t *testing.T) {
	inBothModes(t, func(t *testing.T, runtime *testbed.Runtime, flags ...string) {
		target, err := inspect.Open(t.Context(), source.Spec{PID: runtime.Start(t, mono.Busy(flags...)).Pid})
		if err != nil {
			t.Fatal(err)
		}
		defer target.Close()
		blocked := 0
		look := func() {
			got, err := target.Locks(t.Context(), false)
			if err != nil || len(got.Deadlocks)+len(got.Gaps) > 0 || slices.ContainsFunc(got.Locks, func(lock report.Lock) bool { return lock.Owner != nil && lock.Owner.Ended }) {
				t.Fatalf("%v: %+v", err, got)
			}
			if slices.ContainsFunc(got.Locks, func(lock report.Lock) bool { return len(lock.Blocked) > 0 }) {
				blocked++
			}
		}
		instants := mono.AtManyInstants(look)
		// How often that is depends on the machine's load, so only none at all is a fault.
		for rounds := 1; blocked == 0; rounds++ {
			if rounds == 20 {
				t.Fatalf("threads were blocked at none of %d instants", rounds*instants)
			}
			mono.AtManyInstants(look)
		}
		// Triage also samples the threads' CPU time, which is too slow for every instant.
		if got, err := target.Triage(t.Context()); err != nil {
			t.Error(err)
		} else if got.Verdict.Kind != model.VerdictNone {
			t.Errorf("verdict %+v, gaps %+v", got.Verdict, got.Gaps)
		}
	})
}

func TestStall(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		causes := []string{"deaf", "unsafe"}
		if mono.Major == 5 {
			causes = causes[:1] // it stops every thread by a signal
		}
		for _, cause := range causes {
			scenario := locks(cause)
			if cause == "unsafe" { // which is not the default on every CPU
				scenario.Env = append(scenario.Env, "MONO_THREADS_SUSPEND=hybrid")
			}
			got := whole(t, "triage", mono.Idle(t, scenario).Path)
			if got.Verdict.Kind != model.VerdictStall || got.Verdict.TID != got.thread(t, "culprit").TID {
				t.Errorf("%s: %+v", cause, got.Verdict)
			}
		}
	})
}

func TestStallUnderBoehm(t *testing.T) {
	for _, version := range []string{"5.14", "6.12"} {
		t.Run("mono-"+version, func(t *testing.T) {
			for way, want := range map[string]model.VerdictKind{"deaf": model.VerdictStall, "waits": model.VerdictNone} {
				scenario := locks(way)
				scenario.Command = []string{"mono-boehm", "locks.exe"}
				got := whole(t, "triage", testbed.Mono(t, version).Idle(t, scenario).Path)
				if got.Verdict.Kind != want || want == model.VerdictStall && got.Verdict.TID != got.thread(t, "culprit").TID {
					t.Errorf("%s: %+v", way, got.Verdict)
				}
			}
		})
	}
}
