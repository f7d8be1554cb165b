package hangtest

import (
	"fmt"
	"os"
	"path/filepath"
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

const exitWithGaps = 3

func waitsScenario(language string, args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: language + "/waits", Args: args, NoThreadDump: true}
}

// wantAllClear checks that a healthy target gets no gap.
func wantAllClear(t *testing.T, target string) {
	t.Helper()
	locks := testbed.Run(t, "locks", target)
	wantLines(t, locks, "No deadlock")
	if triage := testbed.JSON[report.Triage](t, target); triage.Verdict.Kind != model.VerdictNone || len(triage.Gaps) > 0 || locks.ExitCode != 0 {
		t.Errorf("verdict %+v, gaps %+v, exit code %d", triage.Verdict, triage.Gaps, locks.ExitCode)
	}
}

// wantUnowned checks that a target gets no all-clear, and that its gaps about owners have each of some words.
func wantUnowned(t *testing.T, target string, words ...string) {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, target)
	var gaps string
	for _, gap := range triage.Gaps {
		if strings.HasSuffix(gap.What, "which may hide a deadlock") {
			gaps += gap.What + ": " + gap.Why + "\n"
		}
	}
	for _, word := range append(words, "deadlock") {
		if !strings.Contains(gaps, word) {
			t.Errorf("no gap has %s: %+v", word, triage.Gaps)
		}
	}
	locks := testbed.Run(t, "locks", target)
	wantLines(t, locks, "A deadlock can't be ruled out, .*")
	if triage.Verdict.Kind != model.VerdictUnknown || locks.ExitCode != exitWithGaps {
		t.Errorf("verdict %+v, exit code %d", triage.Verdict, locks.ExitCode)
	}
}

// wantCycles checks a target's deadlocks. Each is spelled as the sorted list of its threads, with the kind of lock that each waits for.
func wantCycles(t *testing.T, target string, want ...string) {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, target)
	var got []string
	for _, cycle := range triage.Deadlocks {
		var steps []string
		for i, lock := range cycle.Locks {
			if cycle.IDs[i] == 0 {
				steps = append(steps, string(lock.Kind))
			} else {
				steps = append(steps, cycle.Threads[i]+":"+string(lock.Kind))
			}
		}
		got = append(got, strings.Join(slices.Sorted(slices.Values(steps)), " "))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || len(triage.Gaps) > 0 || triage.Verdict.Kind != model.VerdictDeadlock {
		t.Errorf("verdict %+v, gaps %+v, cycles (-want +got):\n%s", triage.Verdict, triage.Gaps, diff)
	}
}

// stripLibc copies the C library without its build id and debug link. It then has only its exported names, as on most machines.
const stripLibc = `mkdir stripped; objcopy -R .note.gnu.build-id -R .gnu_debuglink "$(gcc -print-file-name=libc.so.6)" stripped/libc.so.6`

func TestWaitsOfTheCLibrary(t *testing.T) {
	t.Parallel()
	const gap, bothMutexes, joinAndLock = "gap", "native native", "native thread"
	testbed.Tool(t, "musl-tools", "musl-gcc")
	s := waitsScenario("c")
	s.Script = stripLibc + `
		gcc -shared -fPIC -o plugin.so plugin/plugin.c
		gcc -O2 -rdynamic -o glibc waits.c
		gcc -O2 -rdynamic -Wl,-rpath,'$ORIGIN/stripped' -o glibc-stripped waits.c
		gcc -O2 -static -s -o glibc-static waits.c
		musl-gcc -O2 -rdynamic -o musl waits.c
		musl-gcc -O2 -static -s -o musl-static waits.c`
	glibc := map[string]string{
		"mutex": bothMutexes, "recursive": bothMutexes, "robust": bothMutexes, "inherit": gap, "join": "thread thread",
		"loader": joinAndLock, "stream": joinAndLock, "ended": gap, "upgrade": gap, "once": "native", "file": gap, "healthy": "none",
		"symbol": joinAndLock, "reader": bothMutexes, "writer": bothMutexes, "once joins": joinAndLock, "lone upgrade": "native",
	}
	for program, differences := range map[string]map[string]string{
		"glibc": {"ended": "abandoned"}, "glibc-stripped": {"ended": "abandoned"}, "glibc-static": {"loader": "", "symbol": "", "lone upgrade": gap},
		"musl": {"mutex": gap, "loader": gap, "symbol": "", "reader": gap, "writer": gap, "once": gap, "once joins": gap, "lone upgrade": gap},
		"musl-static": {
			"mutex": gap, "recursive": gap, "robust": gap, "loader": "", "symbol": "", "reader": gap, "writer": gap, "once": gap, "once joins": gap, "lone upgrade": gap,
		},
	} {
		for way, want := range glibc {
			if other, differs := differences[way]; differs {
				want = other
			}
			if want == "" { // a static program loads no library, and musl lets dlsym through
				continue
			}
			t.Run(program+"/"+way, func(t *testing.T) {
				s.Command = []string{program, way}
				core := testbed.Native(t).Idle(t, s).Path
				switch want {
				case gap:
					wantUnowned(t, core)
				case "none":
					wantAllClear(t, core)
				case "abandoned":
					wantInFile(t, core, model.FindingLockAbandoned, "1 thread is stuck on a lock whose owner has ended")
				default:
					wantCycles(t, core, want)
				}
			})
		}
	}
}

func TestWaitsOfANewGlibc(t *testing.T) {
	t.Parallel()
	glibc := testbed.NativeNewGlibc(t)
	wantAllClear(t, glibc.Idle(t, waitsScenario("c", "healthy")).Path)
	wantUnowned(t, glibc.Idle(t, waitsScenario("c", "upgrade")).Path)
	wantCycles(t, glibc.Idle(t, waitsScenario("c", "join")).Path, "thread thread")
	wantCycles(t, glibc.Idle(t, waitsScenario("c", "mutex")).Path, "native native")
	for way, want := range map[string]string{
		"stream": "native thread", "loader": "native thread", "symbol": "native thread", "once joins": "native thread",
		"reader": "native native", "writer": "native native", "lone upgrade": "native",
	} {
		s := waitsScenario("c", way)
		s.CFlags, s.Script = []string{"-rdynamic"}, "gcc -shared -fPIC -o plugin.so plugin/plugin.c"
		t.Run(way, func(t *testing.T) {
			core := glibc.Idle(t, s).Path
			wantCycles(t, core, want)
			wantCycles(t, testbed.Pack(t, core), want)
		})
	}
}

func TestEveryFormatShowsANativeDeadlock(t *testing.T) {
	t.Parallel()
	running := testbed.Native(t).Start(t, waitsScenario("c", "mutex"))
	pid := strconv.Itoa(running.Pid)
	wantLines(t, testbed.Run(t, pid),
		`Deadlock: "waits" \(tid `+pid+`\) and "waits" \(tid \d+\) wait for each other's locks`,
		`"waits" \(tid `+pid+`\), blocked in pthread_mutex_lock`,
		`waits for &first \(pthread_mutex_t 0x\w+\), held by "waits" \(tid `+pid+`\)`)
	wantLines(t, testbed.Run(t, "stacks", pid, "--format", "jstack"), `Found 1 deadlock.`)
	page := filepath.Join(t.TempDir(), "page.html")
	testbed.Run(t, "report", pid, "-o", page)
	if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), `"closing":3`) {
		t.Errorf("the page draws no cycle of two threads and two locks: %v", err)
	}
	wantCycles(t, testbed.Pack(t, running.Core(t).Path), "native native")
}

func TestJavaLocksWithNoOwnerAreGaps(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		core := jdk.Idle(t, waitsScenario("java", "ownerless")).Path
		wantUnowned(t, core, `"upgrader"`, `"stamper"`, `"turner"`)
		if dump := testbed.Run(t, "stacks", core, "--format", "jstack"); dump.ExitCode != exitWithGaps || !strings.Contains(dump.Stderr, "may hide a deadlock") {
			t.Errorf("the thread dump passes for whole: exit code %d, %s", dump.ExitCode, dump.Stderr)
		}
	})
}

func javaCycles(jdk *testbed.Runtime) testbed.Scenario {
	if jdk.Major >= 21 {
		return waitsScenario("java", "cycles", "virtual")
	}
	return waitsScenario("java", "cycles")
}

func TestJavaCyclesThroughJoinsAndConditions(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17", "21", "25")
		want := []string{"platform-closer:thread platform-saver:synchronizer", "signalled:synchronizer signaller:synchronizer", "hook:monitor quitter:thread"}
		if jdk.Major >= 21 {
			want = append(want, "virtual-closer:thread virtual-saver:synchronizer")
		}
		core := jdk.Idle(t, javaCycles(jdk)).Path
		wantCycles(t, core, want...)
		wantLines(t, testbed.Run(t, "locks", core), `"quitter" +waits for the end +of "hook"`)
		if jdk.Major == 25 {
			wantCycles(t, testbed.Pack(t, core), want...)
		}
	})
}

func TestHolderThatAwaitsAFutureIsNoAllClear(t *testing.T) {
	t.Parallel()
	locks := testbed.Run(t, "locks", testbed.JDK(t, "17").Idle(t, testbed.Scenario{Dir: "java/holder", NoThreadDump: true}).Path)
	if wantLines(t, locks, `No cycle of locks, but "main" blocks others while it waits .*`); strings.Contains(locks.Stdout, "No deadlock") {
		t.Error(locks.Stdout)
	}
}

func TestHealthyJavaWaits(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		wantAllClear(t, jdk.Idle(t, waitsScenario("java", "healthy")).Path)
	})
}

func TestPinnedCarriersAreNoAllClear(t *testing.T) {
	t.Parallel()
	s := waitsScenario("java", "pinned").WithFlags("-Djdk.virtualThreadScheduler.parallelism=1", "-Djdk.virtualThreadScheduler.maxPoolSize=1")
	for _, version := range append([]string{"21", "25"}, testbed.NewestJDKs()...) {
		t.Run("jdk-"+version, func(t *testing.T) {
			core := testbed.JDK(t, version).Idle(t, s).Path
			wantLines(t, testbed.Run(t, "locks", core), "No cycle of locks shows, but a virtual thread pins the only carrier .*")
			wantLines(t, testbed.Run(t, "stacks", core, "--thread", "next"), `waits for .*ReentrantLock\S+ 0x\w+.?`)
			wantLines(t, testbed.Run(t, core), `"unstarted" +not started`)
		})
	}
}

// inEachMonoMode runs a test on the compiled and the interpreted code of each Mono.
func inEachMonoMode(t *testing.T, way string, test func(t *testing.T, core string)) {
	inEachModeOf(t, waitsScenario("csharp", way), test)
}

func inEachModeOf(t *testing.T, s testbed.Scenario, test func(t *testing.T, core string)) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Run("compiled", func(t *testing.T) { test(t, mono.Idle(t, s).Path) })
		if mono.Major > 5 {
			t.Run("interpreted", func(t *testing.T) {
				test(t, mono.Idle(t, s.WithFlags("--interpreter")).Path)
			})
		}
	})
}

func TestMonoLocksWithNoOwnerAreGaps(t *testing.T) {
	t.Parallel()
	s := reaching(t, waitsScenario("csharp", "ownerless"), map[string]string{"spinner": "Thread.(Sleep|Yield)", "any": "pthread_cond_wait", "first": "waits for Waits.Kept", "second": "waits for Waits.Kept"})
	inEachModeOf(t, s, func(t *testing.T, core string) { wantUnowned(t, core, `"spinner"`, `"any"`) })
}

func TestMonoCyclesThroughMutexesAndJoins(t *testing.T) {
	t.Parallel()
	inEachMonoMode(t, "cycles", func(t *testing.T, core string) {
		want := []string{"holder:monitor taker:library", "closer:thread saver:monitor", "Finalizer:monitor collector:finalizers"}
		wantCycles(t, core, want...)
		wantCycles(t, testbed.Pack(t, core), want...)
	})
}

func TestHealthyMonoWaits(t *testing.T) { inEachMonoMode(t, "healthy", wantAllClear) }

func TestHeirOfAnOwnersNumberIsNotBlamed(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, waitsScenario("csharp", "heir")).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			triage := testbed.JSON[report.Triage](t, target)
			if abandoned := triage.Verdict.Abandoned; len(triage.Deadlocks)+len(triage.Gaps) > 0 || len(abandoned) != 1 || abandoned[0].Class != "Lost" {
				t.Errorf("verdict %+v, gaps %+v", triage.Verdict, triage.Gaps)
			}
		}
		wantUnowned(t, mono.Idle(t, waitsScenario("csharp", "doubtful heir")).Path, "Lost", "main thread")
	})
}

// reaching makes a scenario keep only a core in which the stack of each of some threads matches a pattern.
func reaching(t *testing.T, s testbed.Scenario, patterns map[string]string) testbed.Scenario {
	t.Helper()
	s.Check = func(core *testbed.Core) error {
		for thread, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(testbed.Run(t, "stacks", core.Path, "--thread", thread).Stdout) {
				return fmt.Errorf("%s is not in %s", thread, pattern)
			}
		}
		return nil
	}
	return s
}

func TestExitHandlerThatWantsTheMutexOfAStoppedThread(t *testing.T) {
	t.Parallel()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		if jdk.Version == "21-stripped" { // only symbols show the safepoint
			return
		}
		// The caller is stopped at the safepoint, on a mutex of the JVM's, or in a wait of its own.
		for _, way := range []string{"exit under mutex", "exit under sleeper"} {
			s := reaching(t, waitsScenario("java", way), map[string]string{"VM Thread": "pthread_mutex_lock"})
			triage := testbed.JSON[report.Triage](t, jdk.Idle(t, s).Path)
			if len(triage.Deadlocks) != 1 || !slices.Contains(triage.Deadlocks[0].Threads, "VM Thread") || !slices.Contains(triage.Deadlocks[0].Threads, "caller") {
				t.Errorf("%s: verdict %+v", way, triage.Verdict)
			}
		}
	})
}

func TestCycleThroughAMutexOfTheJVM(t *testing.T) {
	t.Parallel()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		const asleep = "(?s)pthread_(cond|mutex_lock).*Java_Waits_enterMutex"
		s := reaching(t, waitsScenario("java", "own mutex"), map[string]string{"first": asleep, "second": asleep, "third": asleep, "awaited": asleep, "main": "Thread.join"})
		core := jdk.Idle(t, s).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			wantCycles(t, target, "awaited:native main:thread")
		}
	})
}

func TestCycleThroughAnInternalMutexOfTheJVM(t *testing.T) {
	t.Parallel()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "11")
		if jdk.Major < 9 { // it has no such log
			return
		}
		s := reaching(t, waitsScenario("java", "locked log").WithFlags("-Xint", "-Xlog:os+thread"), map[string]string{
			"main": "(?s)pthread_(cond|mutex_lock).*java.lang.Thread", "starter": "flockfile",
		})
		core := jdk.Idle(t, s).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			wantCycles(t, target, "main:native starter:native")
		}
	})
}

func TestCycleThroughAMonitorAndANativeWriteLock(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		core := jdk.Idle(t, reaching(t, waitsScenario("java", "mixed"), map[string]string{"reader": "blocked in pthread_rwlock_rdlock"})).Path
		wantCycles(t, core, "reader:native writer:monitor")
	})
}

func TestRawMonitorIsAGap(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		s := reaching(t, waitsScenario("java", "raw monitor"), map[string]string{"agent": "(?s)pthread_cond.*Java_Waits_enterRawMonitor"})
		wantUnowned(t, jdk.Idle(t, s).Path, `"agent"`)
	})
}

func TestStallWithNoClockIsAGap(t *testing.T) {
	t.Parallel()
	s := reaching(t, waitsScenario("java", "full log").WithFlags("-Xlog:class+load"), map[string]string{"VM Thread": "SafepointSynchronize::begin", "loader": "write"})
	triage := testbed.JSON[report.Triage](t, testbed.JDK(t, "25").Idle(t, s).Path)
	if triage.Verdict.Kind != model.VerdictUnknown || !slices.ContainsFunc(triage.Gaps, func(gap report.Gap) bool { return strings.HasPrefix(gap.Why, `"loader" keeps`) }) {
		t.Errorf("verdict %+v, gaps %+v", triage.Verdict, triage.Gaps)
	}
}
