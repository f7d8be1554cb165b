package hangtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// eachWayToRun runs a scenario of java/cycles interpreted, compiled and, where there are any, on virtual threads.
func eachWayToRun(t *testing.T, kind string, test func(*testing.T, *testbed.Runtime, testbed.Scenario)) {
	t.Helper()
	base := testbed.Scenario{Dir: "java/cycles", Args: []string{kind}, NoThreadDump: true}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "21", "25")
		ways := map[string]testbed.Scenario{"compiled": base.WithFlags("-Xbatch")}
		if jdk.Major >= 21 {
			ways["virtual"] = base.With("virtual")
		}
		if jdk.Major == 8 || jdk.Major == 25 || testbed.Thorough() {
			ways["interpreted"] = base.WithFlags("-Xint")
		}
		for name, s := range ways {
			t.Run(name, func(t *testing.T) { test(t, jdk, s) })
		}
	})
}

// lockBlocking returns the lock that a thread waits to take.
func lockBlocking(t *testing.T, locks []report.Lock, name string) report.Lock {
	t.Helper()
	for _, lock := range locks {
		if slices.ContainsFunc(lock.Blocked, func(user report.LockUser) bool { return user.Name == name }) {
			return lock
		}
	}
	t.Fatalf("%q waits for no lock", name)
	return report.Lock{}
}

func holdersOf(lock report.Lock) (names []string) {
	if lock.Owner != nil {
		return []string{lock.Owner.Name}
	}
	for _, reader := range lock.Readers {
		names = append(names, reader.Name)
	}
	slices.Sort(names)
	return names
}

func TestCyclesThroughReadersStampsAndFutures(t *testing.T) {
	t.Parallel()
	want := []string{
		"upgrader:synchronizer", "re-entrant:synchronizer", "careless:synchronizer", "signalled:synchronizer signaller:synchronizer",
		"mix-0:task mix-1:synchronizer mix-2:class_init mix-3:thread mix-4:monitor",
	}
	for _, name := range []string{"fair", "unfair", "behind", "stamp writer", "stamp reader", "viewer", "converter", "inner", "helped", "helped reader"} {
		want = append(want, name+"-rival:synchronizer "+name+":synchronizer")
	}
	for _, name := range []string{"future", "service", "scheduled", "async", "chain", "stage", "all of", "forked", "invoker", "stream"} {
		want = append(want, name+"-runner:synchronizer "+name+":task")
	}
	eachWayToRun(t, "deadlocks", func(t *testing.T, jdk *testbed.Runtime, s testbed.Scenario) {
		s.Check = func(core *testbed.Core) error { // the program can't see a wait for a class
			if !strings.Contains(testbed.Run(t, "stacks", core.Path, "--thread", "mix-2").Stdout, "waits for the initialisation") {
				return errors.New("mix-2 does not wait yet")
			}
			return nil
		}
		core := jdk.Idle(t, s).Path
		pack := testbed.Pack(t, core)
		wantCycles(t, core, want...)
		wantCycles(t, pack, want...)

		locks := testbed.JSON[report.Locks](t, "locks", core).Locks
		if diff := cmp.Diff(locks, testbed.JSON[report.Locks](t, "locks", pack).Locks); diff != "" {
			t.Errorf("the locks (-core +pack):\n%s", diff)
		}
		for waiter, holders := range map[string]string{"fair-rival": "fair first last", "stamp reader-rival": "other reader stamp reader", "inner-rival": "inner"} {
			if got := strings.Join(holdersOf(lockBlocking(t, locks, waiter)), " "); got != holders {
				t.Errorf("%q waits for %q, want %q", waiter, got, holders)
			}
		}
		for waiter, field := range map[string]string{
			"fair-rival": "Cycles$Catalog.lock", "upgrader": "Cycles$Catalog.INDEX", "viewer-rival": "Cycles$Point.lock", "mix-4": "Cycles$Mix.MONITOR", "fair": "",
		} {
			if got := lockBlocking(t, locks, waiter).Field; got != field {
				t.Errorf("%q waits for the field %q, want %q", waiter, got, field)
			}
		}
		wantLines(t, testbed.Run(t, "stacks", core, "--thread", "unfair"),
			fmt.Sprintf(`\d+ +Cycles\$Catalog.read +Cycles.java:%d.*\n +holds Cycles\$Catalog.lock \(.*\) to read, which blocks 1 thread`, s.Line(t, "read")))
		// As in jstack's own dump, a thread parks for one thing, and only monitors are locked in frames.
		dump, _, _ := strings.Cut(testbed.Run(t, "stacks", core, "--thread", "unfair", "--format", "jstack").Stdout, "Found one")
		if strings.Count(dump, "\t- ") != 1 || !strings.Contains(dump, "- parking to wait for") {
			t.Errorf("the thread dump is:\n%s", dump)
		}
	})
}

func TestReadersAndFuturesThatOnlyLookLikeCycles(t *testing.T) {
	t.Parallel()
	eachWayToRun(t, "lookalikes", func(t *testing.T, jdk *testbed.Runtime, s testbed.Scenario) {
		core := jdk.Idle(t, s).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			got := testbed.JSON[report.Locks](t, "locks", target)
			if len(got.Deadlocks) > 0 || len(got.Gaps) > 0 || len(got.Abandoned) != 2 {
				t.Errorf("deadlocks %+v, gaps %+v, abandoned %+v", got.Deadlocks, got.Gaps, got.Abandoned)
			}
			for waiter, holder := range map[string]string{"polite": "slow reader", "late writer": "patient", "heir": "leaker", "second heir": "", "sender": "receiver", "lender": "borrower"} {
				lock := lockBlocking(t, got.Locks, waiter)
				if !slices.Equal(holdersOf(lock), []string{holder}) || (lock.Owner == nil && lock.Readers[0].Ended) != strings.HasSuffix(waiter, "heir") {
					t.Errorf("%q waits for %+v, want %q", waiter, lock, holder)
				}
			}
		}
	})
}

func TestBusyReadersStampsAndFuturesAreHealthy(t *testing.T) {
	t.Parallel()
	eachWayToRun(t, "busy", func(t *testing.T, jdk *testbed.Runtime, s testbed.Scenario) {
		instants := 4
		if testbed.Thorough() {
			instants = 100
		}
		pid, random := strconv.Itoa(jdk.Start(t, s).Pid), rand.New(rand.NewPCG(1, 2))
		contended := 0
		for look := 0; look < instants || contended == 0 && look < 100*instants; look++ {
			time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
			got := testbed.JSON[report.Locks](t, "locks", pid)
			hides := slices.ContainsFunc(got.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.What, "deadlock") })
			if len(got.Deadlocks) > 0 || len(got.Abandoned) > 0 || hides {
				t.Fatalf("deadlocks %+v, gaps %+v, abandoned %+v", got.Deadlocks, got.Gaps, got.Abandoned)
			}
			if slices.ContainsFunc(got.Locks, func(lock report.Lock) bool { return lock.Kind == model.LockSynchronizer && len(lock.Blocked) > 0 }) {
				contended++
			}
		}
		if contended == 0 {
			t.Error("no thread was seen to wait for a lock")
		}
	})
}
