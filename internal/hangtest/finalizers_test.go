package hangtest

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/testbed"
)

func finalizers(language, how string) testbed.Scenario {
	return testbed.Scenario{Dir: language + "/finalizers", Args: []string{how}, NoThreadDump: true}
}

// wantStuckFinalizers checks that a target's findings are just these, each a pattern for a summary with its evidence.
func wantStuckFinalizers(t *testing.T, target string, want ...string) {
	t.Helper()
	answer := testbed.JSON[report.Triage](t, target)
	if len(answer.Findings) != len(want) || len(answer.Gaps) > 0 {
		t.Fatalf("%s: want %q, got %+v with gaps %+v", target, want, answer.Findings, answer.Gaps)
	}
	for _, pattern := range want {
		if !slices.ContainsFunc(answer.Findings, func(f report.Finding) bool {
			return f.Kind == model.FindingFinalizerStuck && regexp.MustCompile(pattern).MatchString(fmt.Sprint(f.Summary, f.Evidence))
		}) {
			t.Errorf("%s: no %s in %+v", target, pattern, answer.Findings)
		}
	}
}

func TestStuckFinalizersOfHotSpot(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17", "21")
		blocked := finalizers("java", "blocked")
		inFinalizer := fmt.Sprintf(`"Finalizer" thread is stuck in Finalizers\$Handle.finalize \(Finalizers.java:%d\), and \d\d objects are queued`, blocked.Line(t, "finalizer"))
		inAction := fmt.Sprintf(`thread is stuck in Finalizers\$Flush.run \(Finalizers.java:%d\)`, blocked.Line(t, "action"))
		want := []string{inFinalizer + `.*held by "holder".*CountDownLatch.await`}
		if jdk.Major > 8 {
			want = append(want, `"Cleaner-0" `+inAction+`, and 49 objects are queued.*CountDownLatch.await`)
		}
		if jdk.Major < 26 {
			want = append(want, `"Reference Handler" `+inAction)
		}
		if jdk.Major > 8 && jdk.Major < 26 {
			blocked = blocked.WithFlags("--add-exports=java.base/jdk.internal.ref=ALL-UNNAMED")
		}
		core := jdk.Idle(t, blocked).Path
		for _, target := range []string{core, testbed.Pack(t, core), fmt.Sprint(jdk.Start(t, blocked).Pid)} {
			wantStuckFinalizers(t, target, want...)
		}
		wantStuckFinalizers(t, fmt.Sprint(jdk.Start(t, finalizers("java", "spin")).Pid), inFinalizer+".*It runs")
	})
}

func TestStuckFinalizerOfMono(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		blocked := finalizers("csharp", "lock")
		stuck := fmt.Sprintf(`stuck in Finalizers.Handle.Finalize \(Finalizers.cs:%d\), and [45]\d objects are queued`, blocked.Line(t, "finalizer"))
		core := mono.Idle(t, blocked).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			wantStuckFinalizers(t, target, stuck+`.*held by "holder".*Thread.Sleep`)
		}
		for _, how := range []string{"lock", "poll", "spin"} {
			wantStuckFinalizers(t, fmt.Sprint(mono.Start(t, finalizers("csharp", how)).Pid), stuck)
		}
		for how, wait := range map[string]string{"event": "waits for a signal", "task": "waits for a task", "sleep": "sleeps", "native": "It (sleeps|waits)"} {
			wantStuckFinalizers(t, mono.Idle(t, waitsScenario("csharp", "finalizer", how)).Path, `Connection.Finalize.*`+wait)
		}
	})
}

// wantNoStuckFinalizer looks until it has met the thread in a finalizer many times. It also judges each instant as it would a core.
func wantNoStuckFinalizer(t *testing.T, pid int) {
	t.Helper()
	const wanted, mostLooks = 5, 200
	target, err := proc.Attach(source.Spec{PID: pid})
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	for looks, met := 0, 0; met < wanted; looks++ {
		snapshot, err := target.Snapshot(t.Context(), source.Request{Health: true})
		if err != nil || looks == mostLooks {
			t.Fatalf("met in a finalizer at %d of %d instants: %v", met, looks, err)
		}
		evidence := findings.Gather(snapshot)
		if err := target.Watch(t.Context(), snapshot, findings.ToWatch(evidence)); err != nil {
			t.Fatal(err)
		}
		for _, thread := range model.Filter(evidence.Threads, func(thread *model.Thread) bool { return thread.Duty == model.DutyFinalizing }) {
			if met++; thread.Name != "Finalizer" && thread.Name != "Common-Cleaner" {
				t.Fatalf("%s counts as running a finalizer", thread.Label())
			}
		}
		for _, as := range []string{"process", "core"} {
			for _, finding := range findings.Find(evidence) {
				if finding.Kind == model.FindingFinalizerStuck {
					t.Fatalf("as a %s: %s: %q", as, finding.Summary, finding.Evidence)
				}
			}
			for _, thread := range evidence.Threads {
				if thread.Motion = ""; thread.Backlog != nil {
					thread.Backlog.Motion = ""
				}
			}
		}
	}
}

func TestBusyFinalizerIsNotStuck(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"8", "21"} {
		t.Run("jdk-"+version, func(t *testing.T) {
			wantNoStuckFinalizer(t, testbed.JDK(t, version).Start(t, finalizers("java", "busy")).Pid)
		})
	}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		wantNoStuckFinalizer(t, mono.Start(t, finalizers("csharp", "busy")).Pid)
	})
}
