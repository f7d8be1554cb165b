package hangtest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func exitScenario(language string, args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: language + "/exits", Args: args, NoThreadDump: true}
}

// wantExiting checks that a target's one finding is its exit, and that the lines of that match some patterns.
func wantExiting(t *testing.T, target string, patterns ...string) {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, target)
	if len(triage.Findings) != 1 || triage.Findings[0].Kind != model.FindingExiting {
		t.Fatalf("findings %+v, verdict %+v", triage.Findings, triage.Verdict)
	}
	text := strings.Join(append([]string{triage.Findings[0].Summary}, triage.Findings[0].Evidence...), "\n")
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^` + pattern + `$`).MatchString(text) {
			t.Errorf("no line is %s in:\n%s", pattern, text)
		}
	}
}

// wantExitingEverywhere is wantExiting for a running process, its core and its pack.
func wantExitingEverywhere(t *testing.T, running *testbed.Process, patterns ...string) {
	t.Helper()
	wantExiting(t, strconv.Itoa(running.Pid), patterns...)
	core := running.Core(t).Path
	wantExiting(t, core, patterns...)
	wantExiting(t, testbed.Pack(t, core), patterns...)
}

func wantNoFinding(t *testing.T, target string) {
	t.Helper()
	if triage := testbed.JSON[report.Triage](t, target); len(triage.Findings)+len(triage.Gaps) > 0 {
		t.Errorf("findings %+v, gaps %+v", triage.Findings, triage.Gaps)
	}
}

const exitAwaits, ranToItsEnd = "the process's exit waits for ", "The exit began when the program ran to its end"

func TestShutdownHookThatNeverEnds(t *testing.T) {
	t.Parallel()
	s := exitScenario("java")
	rests := fmt.Sprintf(`waits .*in CountDownLatch.await, from Exits.rest \(Exits.java:%d\)`, s.Line(t, "rest"))
	hook, quit := exitAwaits+`shutdown hook "closer", which `, fmt.Sprintf(`, in Exits.quit \(Exits.java:%d\)`, s.Line(t, "quit"))
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "21")
		wantExitingEverywhere(t, jdk.Start(t, s.With("twice")), hook+rests, `The exit was begun by "main"`+quit, `"second" has called for an exit too.*`)
		wantExiting(t, jdk.Idle(t, s.With("lock")).Path, hook+`waits for .*, held by "writer", and that thread `+rests, ranToItsEnd)
		wantNoFinding(t, jdk.Idle(t, s.With("serving")).Path)
		if jdk.Major >= 21 {
			wantExiting(t, jdk.Idle(t, s.With("virtual")).Path, hook+rests, `The exit was begun by .*`+quit)
		}
	})
	terminated := testbed.JDK(t, "17").Start(t, s.With("signal"))
	terminated.Signal(t, syscall.SIGTERM)
	terminated.WaitFor(t, "READY")
	wantExiting(t, strconv.Itoa(terminated.Pid), hook+rests, `The exit was begun by "SIGTERM handler"`)
}

func TestExitThatMovesIsNoFinding(t *testing.T) {
	t.Parallel()
	jdk := testbed.JDK(t, "17")
	wantNoFinding(t, strconv.Itoa(jdk.Start(t, exitScenario("java", "moving")).Pid))
	wantExiting(t, strconv.Itoa(jdk.Start(t, exitScenario("java", "poll")).Pid), `.* shutdown hook "closer", which sleeps .* Exits.nap .*`)
}

func TestNativeExitHandlerOfAJVM(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		s := reaching(t, waitsScenario("java", "exit"), map[string]string{"VM Thread": "pause"})
		wantExiting(t, jdk.Idle(t, s).Path, exitAwaits+`exit handler flush_cache, which waits in pause, .*`, `The exit was begun by "main", in Waits.main .*`)
	})
}

func TestDeadlockInAnExitStaysADeadlock(t *testing.T) {
	t.Parallel()
	jdk := testbed.JDK(t, "17")
	triage := testbed.JSON[report.Triage](t, jdk.Idle(t, javaCycles(jdk)).Path)
	adds := func(finding report.Finding) bool {
		return finding.Kind == model.FindingExiting && strings.HasPrefix(finding.Summary, "the process is exiting")
	}
	if triage.Verdict.Kind != model.VerdictDeadlock || !slices.ContainsFunc(triage.Findings, adds) {
		t.Errorf("verdict %+v, findings %+v", triage.Verdict, triage.Findings)
	}
}

func TestMonoStuckInItsExit(t *testing.T) {
	t.Parallel()
	s := exitScenario("csharp")
	handler := fmt.Sprintf(exitAwaits+`exit handler Exits.Flush, which waits .*in WaitHandle.WaitOne, from Exits.Flush \(Exits.cs:%d\)`, s.Line(t, "flush"))
	const reader, called = exitAwaits + `"reader", which the runtime can't stop in .*stay_native.*`, `The exit was begun by main thread, in Exits.Main .*`
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		wantExitingEverywhere(t, mono.Start(t, s.With("handler after exit")), handler, called)
		wantExiting(t, mono.Idle(t, s.With("handler after main")).Path, handler, ranToItsEnd)
		wantExitingEverywhere(t, mono.Start(t, s.With("thread after exit")), reader, called)
		wantExiting(t, mono.Idle(t, s.With("thread after main")).Path, reader, ranToItsEnd)
		wantExiting(t, mono.Idle(t, s.With("native handler")).Path, exitAwaits+`exit handler close_device, which waits in pause, .*`)
		wantNoFinding(t, mono.Idle(t, s.With("serving")).Path)
	})
}

func TestExitHandlerThatJoinsAThread(t *testing.T) {
	t.Parallel()
	const joins = exitAwaits + `exit handler stop_worker, which waits for .*tid \d+\)?, and that thread waits in pause, from serve .*`
	wantExitingEverywhere(t, testbed.Native(t).Start(t, exitScenario("c")), joins, ranToItsEnd)
	wantExiting(t, testbed.NativeNewGlibc(t).Idle(t, exitScenario("c", "signal")).Path, joins, `The exit was begun by .*, in terminate .*, on .*SIGTERM.*`)
}
