package hotspot_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

type lockUser struct {
	Name, At     string
	Ended, Timed bool
}

type locksAnswer struct {
	Deadlocks []struct {
		Threads []string
		IDs     []int
	}
	Locks []struct {
		Kind, Class      string
		Owner            *lockUser
		Blocked, Waiting []lockUser
	}
}

func (a locksAnswer) cycles() []string {
	var cycles []string
	for _, deadlock := range a.Deadlocks {
		cycles = append(cycles, strings.Join(deadlock.Threads, " "))
	}
	slices.Sort(cycles)
	return cycles
}

// ownerBlocking returns the owner of the lock that a thread is blocked on.
func (a locksAnswer) ownerBlocking(t *testing.T, name string) lockUser {
	t.Helper()
	for _, lock := range a.Locks {
		if lock.Owner != nil && slices.ContainsFunc(lock.Blocked, func(user lockUser) bool { return user.Name == name }) {
			return *lock.Owner
		}
	}
	t.Fatalf("%q is blocked by no owner in %+v", name, a.Locks)
	return lockUser{}
}

func locksScenario(kind string, flags ...string) testbed.Scenario {
	common := []string{"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Locks::restIf"}
	return testbed.Scenario{Dir: "java/locks", Args: []string{kind}, Flags: append(common, flags...)}
}

func checkDeadlocks(t *testing.T, jdk *testbed.Runtime, flags ...string) {
	t.Helper()
	s := locksScenario("deadlocks", flags...)
	s.NoThreadDump = true // it would revoke the biases
	s.Check = func(core *testbed.Core) error { return awaitsClasses(t, core.Path) }
	checkCycles(t, jdk.Idle(t, s).Path)
}

// awaitsClasses fails until two threads wait for a class's initialisation, which the program can't see.
func awaitsClasses(t *testing.T, target string) error {
	t.Helper()
	for _, name := range []string{"init-0", "init-1"} {
		if !strings.Contains(testbed.Run(t, "stacks", target, "--thread", name).Stdout, "pthread_cond_") {
			return fmt.Errorf("%s does not wait yet", name)
		}
	}
	return nil
}

func checkCycles(t *testing.T, core string) {
	t.Helper()
	want := []string{"init-0 init-1", "mixed-0 mixed-1 mixed-2", "monitors-0 monitors-1", "notified-0 notified-1", "reentrant-0 reentrant-1"}
	for _, command := range []string{"locks", "triage"} {
		if diff := cmp.Diff(want, testbed.JSON[locksAnswer](t, command, core).cycles()); diff != "" {
			t.Errorf("the cycles of %s (-want +got):\n%s", command, diff)
		}
	}
	if verdict := askWhole(t, core).Verdict; verdict.Kind != "deadlock" {
		t.Errorf("verdict = %+v", verdict)
	}
}

func TestEachKindOfDeadlock(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) { checkDeadlocks(t, jdk) })
}

func TestLockingModes(t *testing.T) {
	const experimental = "-XX:+UnlockExperimentalVMOptions"
	for name, mode := range map[string]struct {
		jdk   string
		flags []string
	}{
		"biased":           {"8", []string{"-XX:BiasedLockingStartupDelay=0"}},
		"lightweight":      {"21", []string{experimental, "-XX:LockingMode=2"}},
		"stack-locked":     {"25", []string{"-XX:LockingMode=1"}},
		"compact headers":  {"25", []string{"-XX:+UseCompactObjectHeaders"}},
		"ZGC":              {"25", []string{"-XX:+UseZGC"}},
		"no monitor table": {"27", []string{"-XX:-UseCompactObjectHeaders", "-XX:+UnlockDiagnosticVMOptions", "-XX:-UseObjectMonitorTable"}},
	} {
		t.Run(name, func(t *testing.T) { checkDeadlocks(t, testbed.JDK(t, mode.jdk), mode.flags...) })
	}
}

func TestWaitsThatAreNoDeadlock(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, locksScenario("lookalikes")).Path
		got := testbed.JSON[locksAnswer](t, "locks", core)
		if verdict := askWhole(t, core).Verdict; verdict.Kind != "none" || len(got.Deadlocks) > 0 {
			t.Errorf("verdict = %+v, cycles %v", verdict, got.cycles())
		}
		for blocked, owner := range map[string]string{"timed-0": "timed-1", "timed-1": "timed-0", "notifier": "waiter", "behind compiled": "compiled"} {
			if got := got.ownerBlocking(t, blocked); got.Name != owner || got.Ended {
				t.Errorf("%q is blocked by %+v, want %q", blocked, got, owner)
			}
		}
		if owner := got.ownerBlocking(t, "heir"); owner.Name != "quitter" || !owner.Ended {
			t.Errorf("the abandoned lock's owner is %+v", owner)
		}
	})
}

var (
	lockLine = regexp.MustCompile(`^\t- (locked|eliminated|waiting|parking)`)
	// jstack can't name the object of a wait whose native frame is compiled or, from JDK 21, at all.
	unnamedWait = regexp.MustCompile(`waiting (on|to re-lock in wait\(\)) .*`)
)

// lockLines returns each thread's frames that have lock lines, with those lines.
func lockLines(dump string) map[string][]string {
	lines := map[string][]string{}
	var name, frame string
	dump, _, _ = strings.Cut(dump, "Found one Java-level deadlock")
	dump = strings.ReplaceAll(dump, ")\t- ", ")\n\t- ") // JDK 8 forgets a line break after an eliminated lock
	for line := range strings.SplitSeq(dump, "\n") {
		switch heading := dumpHeading.FindStringSubmatch(line); {
		case heading != nil:
			name = heading[1]
		case dumpFrame.MatchString(line):
			frame = line
		case lockLine.MatchString(line):
			lines[name] = append(lines[name], frame+line)
		}
	}
	return lines
}

func TestLockLinesEqualJstack(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, locksScenario("lookalikes"))
		// JDK 11 says this of every thread in wait, though none of them has been notified.
		dump := strings.ReplaceAll(core.ThreadDump, "waiting to re-lock in wait()", "locked")
		want, got := lockLines(dump), lockLines(testbed.Run(t, "stacks", core.Path, "--format", "jstack").Stdout)
		for name, lines := range want {
			if strings.Contains(lines[0], "<no object reference available>") && len(got[name]) > 0 {
				got[name][0] = unnamedWait.ReplaceAllString(got[name][0], "waiting on <no object reference available>")
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(strings.Join(got["compiled"], ""), "eliminated") {
			t.Errorf("lock lines (-jstack +corewalk):\n%s\ncompiled: %q", diff, got["compiled"])
		}
	})
}

func TestContentionIsNoDeadlockOrStall(t *testing.T) {
	instants := 10
	if testbed.Thorough() {
		instants = 200
	}
	onJDKs(t, []string{"8", "25"}, func(t *testing.T, jdk *testbed.Runtime) {
		pid := fmt.Sprint(jdk.Start(t, locksScenario("contention", "-Xmn2m")).Pid)
		random := rand.New(rand.NewPCG(1, 2))
		for range instants {
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
			got := ask(t, "--pid", pid)
			// A machine that leaves a thread without a CPU for a second does stall the JVM, though never with a loop.
			if verdict := got.Verdict; verdict.Kind != "none" && (verdict.Kind != "stall" || strings.Contains(verdict.Summary, "no poll")) {
				t.Fatalf("verdict = %+v, gaps %+v", verdict, got.Gaps)
			}
			got.thread(t, "main").find(t, "Locks.main")
		}
		eventually(t, "a rival that another blocks", func() bool {
			return slices.ContainsFunc(testbed.JSON[report.Locks](t, "locks", "--pid", pid).Locks, func(lock report.Lock) bool {
				return len(lock.Blocked) > 0 && lock.Owner != nil && strings.HasPrefix(lock.Owner.Name, "rival-")
			})
		})
	})
}

// eventually looks until it finds a state that the program will reach, and keep or come back to.
func eventually(t *testing.T, what string, found func() bool) {
	t.Helper()
	const mostLooks = 100
	for range mostLooks {
		if found() {
			return
		}
	}
	t.Fatalf("none of %d looks found %s", mostLooks, what)
}

func TestStallNamesItsThread(t *testing.T) {
	s := locksScenario("stall", "-XX:-UseCountedLoopSafepoints", "-XX:-TieredCompilation", "-XX:+UseSerialGC")
	onJDKs(t, []string{"8", "17", "25"}, func(t *testing.T, jdk *testbed.Runtime) {
		live := jdk.Start(t, s)
		blamesSpinner := func(got answer) bool {
			verdict := got.Verdict
			return verdict.Kind == "stall" && verdict.TID == got.thread(t, "spinner").TID && strings.Contains(verdict.Summary, "no poll") &&
				strings.Contains(verdict.Summary, "Locks.spin")
		}
		eventually(t, "the stall", func() bool { return blamesSpinner(ask(t, "--pid", fmt.Sprint(live.Pid))) })
		checkSafepointMutex(t, fmt.Sprint(live.Pid))
		if got := ask(t, live.Core(t).Path); !blamesSpinner(got) {
			t.Errorf("verdict = %+v", got.Verdict)
		}
	})
}

func TestSamplesTellWhichThreadsMove(t *testing.T) {
	live := testbed.JDK(t, "17").Start(t, locksScenario("contention"))
	// The main thread may still be on its way to rest, and any one rival may starve for a while.
	eventually(t, "main at rest and a rival moving", func() bool {
		got := ask(t, "stacks", "--pid", fmt.Sprint(live.Pid), "--samples", "4")
		main, rival := got.thread(t, "main").Moved, got.thread(t, "rival-2").Moved
		if main == nil || rival == nil {
			t.Fatal("the threads are not marked")
		}
		return !*main && *rival
	})
}
