package hangtest

import (
	"regexp"
	"strconv"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func holders(language, mode string) testbed.Scenario {
	return testbed.Scenario{Dir: language + "/holders", Args: []string{mode}, NoThreadDump: true}
}

func wantEverywhere(t *testing.T, process *testbed.Process, kind model.FindingKind, patterns ...string) {
	t.Helper()
	wantLive(t, process, kind, patterns...)
	wantInFile(t, process.Core(t).Path, kind, patterns...)
}

func TestThreadsThatIdleOnALockAreHealthy(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"parked", "parked by a busy loop"} {
		t.Run(mode, func(t *testing.T) { wantHealthy(t, testbed.Native(t).Start(t, holders("c", mode))) })
	}
	t.Run("java", func(t *testing.T) {
		running := testbed.JDK(t, "17").Start(t, holders("java", "standby"))
		wantHealthy(t, running)
		if verdict := testbed.JSON[report.Triage](t, strconv.Itoa(running.Pid)).Verdict; len(verdict.HeldUp) > 0 {
			t.Errorf("a remark on a standby: %s", verdict.Summary)
		}
	})
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) { wantHealthy(t, mono.Start(t, holders("csharp", "standby"))) })
}

func TestLocksThatATaskLeaked(t *testing.T) {
	t.Parallel()
	leaked := func(lock, worker string) string {
		return `1 thread is stuck on [^\n]*` + lock + `[^\n]*, since a task of "` + worker + `[^\n]* ended without releasing it`
	}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "21")
		wantEverywhere(t, jdk.Start(t, holders("java", "leaks")), model.FindingLockAbandoned,
			leaked("ReentrantLock", "pool-"), leaked("ReentrantReadWriteLock", "pool-"),
			leaked("ReentrantReadWriteLock", "ForkJoinPool-")+".*holds it for reading", leaked("ReentrantLock", "worker-"))
	})
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		want := []string{leaked("Holders.Plain", "Thread") + ".*was given its number", leaked("Holders.Slim", "Thread"), leaked("Holders.Old", "Thread"), leaked("Holders.Lead", "Thread")}
		const mostRuns = 5 // Mono ends a worker that has been idle for 5 to 60 s
		for range mostRuns {
			process := mono.Start(t, holders("csharp", "leaks"))
			live, core := testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid)), process.Core(t).Path
			if len(testbed.JSON[report.Triage](t, core).Verdict.Abandoned) > 0 {
				continue
			}
			if missing := missingFindings(t, live, model.FindingLockAbandoned, want); len(missing) > 0 {
				t.Errorf("the running process lacks %q", missing)
			}
			wantInFile(t, core, model.FindingLockAbandoned, want...)
			return
		}
		t.Error("the worker had ended in every run")
	})
}

func TestNativeHoldersThatWait(t *testing.T) {
	t.Parallel()
	wantEverywhere(t, testbed.Native(t).Start(t, holders("c", "stuck")), model.FindingLockContended,
		`[^\n]* is blocked behind [^\n]*, which holds &a \(pthread_mutex_t [^\n]*pthread_cond_wait, from await_condition`,
		`4 [^\n]* are blocked behind [^\n]*, which holds &journal [^\n]*read, from await_input`)
}

func TestThreadThatWakesOthersIsRunning(t *testing.T) {
	t.Parallel()
	pid := strconv.Itoa(testbed.Native(t).Start(t, holders("c", "waking")).Pid)
	const mostLooks = 200 // most find it in the kernel
	pack := t.TempDir() + "/pack"
	for range mostLooks {
		if result := testbed.Run(t, "pack", pid, "-o", pack, "--force"); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		thread := testbed.JSON[report.Stacks](t, "stacks", pack).Threads[0]
		if thread.InSystemCall && thread.Frames[0].Function == "syscall" {
			if thread.Activity != model.ActivityRunning {
				t.Errorf("it is %s", thread.Activity)
			}
			return
		}
	}
	t.Error("no look found it in its system call")
}

func TestMutexWhoseOwnerIsGone(t *testing.T) {
	t.Parallel()
	const gone = `1 thread is stuck on a lock whose owner has ended.*&a \(pthread_mutex_t`
	process := testbed.Native(t).Start(t, holders("c", "gone"))
	captured := t.TempDir() + "/core"
	testbed.Run(t, "capture", strconv.Itoa(process.Pid), "-o", captured)
	wantInFile(t, captured, model.FindingLockAbandoned, gone)
	wantEverywhere(t, process, model.FindingLockAbandoned, gone)

	parent := testbed.Native(t).Start(t, holders("c", "forked"))
	child := regexp.MustCompile(`child (\d+)`).FindStringSubmatch(parent.Output())[1]
	if triage := testbed.JSON[report.Triage](t, child); len(triage.Findings) > 0 || len(triage.Gaps) != 1 {
		t.Errorf("after a fork: findings %+v, gaps %+v", triage.Findings, triage.Gaps)
	}
}

func TestCycleThroughUnknownReadersIsALikelyDeadlock(t *testing.T) {
	t.Parallel()
	process := testbed.Native(t).Start(t, holders("c", "readers"))
	want := regexp.MustCompile(`^"writer" .* waits for &table .*, which may be held by "reader" .*, blocked behind it on &a `)
	triage := testbed.JSON[report.Triage](t, strconv.Itoa(process.Pid))
	if len(triage.Findings) != 1 || triage.Findings[0].Kind != model.FindingLikelyDeadlock || !want.MatchString(triage.Verdict.Summary) {
		t.Errorf("verdict %+v, findings %+v", triage.Verdict, triage.Findings)
	}
}
