package hangtest

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/inspect"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

func hangs(ways ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/hangs", Args: ways, NoThreadDump: true}
}

// wantLines checks that each pattern matches a whole line of a command's text, but for its indentation.
func wantLines(t *testing.T, result testbed.Result, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^ *` + pattern + `$`).MatchString(result.Stdout) {
			t.Errorf("no line is %s in:\n%s%s", pattern, result.Stdout, result.Stderr)
		}
	}
}

const mainIsSummedUp = `"main" +waiting in Thread.sleep, from Hangs.main .*`

func TestAbandonedLockLeadsTheSummary(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "8").Idle(t, hangs("abandon")).Path
	verdict := testbed.JSON[report.Triage](t, core).Verdict
	if verdict.Kind != model.VerdictNone || len(verdict.Abandoned) != 1 || verdict.Abandoned[0].Owner.Name != "sloppy" || verdict.Abandoned[0].Blocked != 3 {
		t.Errorf("got %+v", verdict)
	}
	wantLines(t, testbed.Run(t, core), `Lock abandoned: 3 threads are stuck on a lock whose owner, "sloppy", has ended; .*`,
		`3 "heir-\*" threads wait for .*ReentrantLock.* in ReentrantLock.lock, from Hangs.lambda.*`, mainIsSummedUp)
	wantLines(t, testbed.Run(t, "locks", core), `No cycle of locks, but a lock whose owner has ended blocks for good`)
}

func TestOwnerThatLeftNoNameIsSaidToHaveEndedOnce(t *testing.T) {
	t.Parallel()
	wantLines(t, testbed.Run(t, "locks", testbed.Mono(t, "6.8").Idle(t, waitsScenario("csharp", "heir")).Path), `held by +a thread that has ended`)
}

func TestStuckShutdownHookIsShown(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		wantLines(t, testbed.Run(t, jdk.Idle(t, hangs("hook")).Path),
			`Stuck in exit: .* shutdown hook "Thread-\d+", which waits .*`, `"Thread-\d+" #\d+ \(tid \d+\), waiting`, `"quitter" +running exit handlers, .*`)
	})
}

func TestJVMThatStartsBetweenOpeningAndPause(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "11")
		if jdk.Major == 8 {
			t.Skip("it reads its flags before it has recorded its version")
		}
		s := hangs("abandon").WithFlags("-XX:Flags=/dev/stdin")
		if jdk.Major >= 17 { // ZGC turns off the compression of references, once it has read its flags
			s = s.WithFlags("-XX:+UseZGC")
		}
		s.NoReady = true
		running := jdk.Start(t, s)
		running.Send(t, strings.Repeat("\n", 1<<20)) // more than a pipe holds, so the JVM has begun to read
		target, err := inspect.Open(t.Context(), source.Spec{PID: running.Pid})
		if err != nil {
			t.Fatal(err)
		}
		defer target.Close()
		if err := running.Stdin.Close(); err != nil {
			t.Fatal(err)
		}
		running.WaitFor(t, "READY")
		locks, err := target.Locks(t.Context(), false)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(locks.Locks, func(lock report.Lock) bool { return lock.Owner != nil && lock.Owner.Name == "sloppy" }) {
			t.Errorf("locks %+v, gaps %+v", locks.Locks, locks.Gaps)
		}
	})
}

func TestTriageShowsTheStuckThreadsInFull(t *testing.T) {
	t.Parallel()
	s := hangs("upgrade", "starve", "mutex")
	wantLines(t, testbed.Run(t, testbed.JDK(t, "17").Idle(t, s).Path),
		`Pool starved: all 2 "pool-1-thread-\*" threads .*; a deadlock can't be ruled out: "upgrader" waits for a lock whose owner is not known.*`,
		`"upgrader" +blocked in StampedLock.writeLock, .*`,
		`2 threads "pool-1-thread-\*" \(tids .*\), waiting`,
		`Lock contended: 2 "codec-\*" threads are blocked behind "codec-\d", which holds &\w+ \(pthread_mutex_t 0x\w+\) while it sleeps .*`,
		fmt.Sprintf(`\d+ +Java_Hangs_lockForGood +libhangs.so +hangs.c:%d`, s.Line(t, "sleep")),
		mainIsSummedUp)
}

func TestDeadlockThatWasKilledNamesTheSender(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "25").Start(t, hangs("virtual")).Core(t)
	verdict := testbed.JSON[report.Triage](t, core.Path).Verdict
	want := report.Sender{PID: os.Getpid(), UID: os.Getuid(), Signal: "SIGABRT"}
	named := verdict.Sender != nil && *verdict.Sender == want && strings.Contains(verdict.Summary, fmt.Sprint("SIGABRT from pid ", want.PID))
	if verdict.Kind != model.VerdictDeadlock || !named && !core.ByGDB {
		t.Errorf("got %+v, sender %+v", verdict, verdict.Sender)
	}
	const name = `"VirtualThread\[#\d+\]"`
	wantLines(t, testbed.Run(t, "stacks", core.Path, "--format", "jstack"), name+` #\d+ .*`, name+`:`, `which is held by `+name)
}

func TestMonoThreadsAreRecognisable(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "csharp/ledger", Args: []string{"hang"}}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		running := mono.Start(t, s)
		check := func(target string) {
			wantLines(t, testbed.Run(t, "stacks", target, "--thread", "main"), `Mono .*, 1 thread`, fmt.Sprintf(`main thread #1 \(tid %d\), .*`, running.Pid))
		}
		check(strconv.Itoa(running.Pid))
		wantLines(t, testbed.Run(t, "stacks", strconv.Itoa(running.Pid)), `thread #\d+ \(tid \d+\), blocked`)
		core := running.Core(t).Path
		check(core)
		triage := testbed.Run(t, core)
		wantLines(t, triage, `Deadlock: main thread and thread #\d+ wait for each other's locks.*`)
		_, others, _ := strings.Cut(triage.Stdout, "Other threads\n")
		want := fmt.Sprintf(`^  "auditor" +blocked by main thread in Monitor.Enter, from Ledger.Audit \(Ledger.cs:%d\)\n  \d+ runtime threads +idle\n\n`, s.Line(t, "audit"))
		if !regexp.MustCompile(want).MatchString(others) {
			t.Errorf("the other threads are:\n%s", others)
		}
	})
}

func TestPackSaysWhatItCannotAnswer(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "java/crashes", Args: []string{"heap"}, Flags: []string{"-XX:+CrashOnOutOfMemoryError"}}
	core := testbed.JDK(t, "21").Crash(t, s).Path
	pack := testbed.Pack(t, core)
	wantLines(t, testbed.Run(t, core), `Next: See what fills the heap: corewalk heap leaks `+regexp.QuoteMeta(core))
	wantLines(t, testbed.Run(t, pack), `Next: See what fills the heap: corewalk heap leaks CORE \(a pack holds no heap\)`)
	wantLines(t, testbed.Run(t, "methods", pack), `HotSpot .*, pid \d+`, `! .*: a pack holds only the code that is on its stacks`)
}
