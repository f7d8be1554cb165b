package mono_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/inspect"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/mono"
)

func graph(what string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/graph", Args: []string{what}, Flags: flags, NoThreadDump: true}
}

// inCoreAndPack runs a test on the core of a way of the graph program, and on its pack.
func inCoreAndPack(t *testing.T, way string, test func(t *testing.T, target string)) {
	inBothModes(t, func(t *testing.T, mono *testbed.Runtime, flags ...string) {
		core := mono.Idle(t, graph(way, flags...)).Path
		t.Run("core", func(t *testing.T) { test(t, core) })
		t.Run("pack", func(t *testing.T) { test(t, testbed.Pack(t, core)) })
	})
}

// wantLibraryCycles spells each cycle by its threads, each with the field or else the class of the lock that it waits for.
func wantLibraryCycles(t *testing.T, target string) {
	want := []string{
		"old-first:ReaderWriterLock old-second:ReaderWriterLock", "old-self:ReaderWriterLock",
		"static-first:Graph.Printer static-second:Registry.Gate static-third:Graph.Catalog",
		"instance-first:Account.balanceLock instance-second:Account.History",
	}
	for class, names := range map[string]string{"ReaderWriterLockSlim": "write read queue upgrade upgradeable", "Mutex": "all any named"} {
		for name := range strings.FieldsSeq(names) {
			want = append(want, name+"-holder:Object "+name+"-waiter:"+class)
		}
	}
	for name := range strings.FieldsSeq("wait result unwrap waitall whenall nested child awaited resumed") {
		want = append(want, name+"-runner:Object "+name+"-waiter:Task")
	}
	locks := testbed.JSON[report.Locks](t, "locks", target)
	var got []string
	for _, cycle := range locks.Deadlocks {
		var steps []string
		for i, lock := range cycle.Locks {
			name := lock.Field
			if name == "" {
				name = lock.Class[strings.LastIndex(lock.Class, ".")+1:]
			}
			steps = append(steps, cycle.Threads[i]+":"+name)
		}
		got = append(got, strings.Join(slices.Sorted(slices.Values(steps)), " "))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || len(locks.Gaps) > 0 {
		t.Errorf("gaps %+v, cycles (-want +got):\n%s", locks.Gaps, diff)
	}
}

func TestCyclesThroughLibraryLocksAndTasks(t *testing.T) {
	inCoreAndPack(t, "cycles", wantLibraryCycles)
}

func TestCyclesThroughLibraryLocksOfARunningProcess(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := graph("cycles", "-O=-aot")
		s.Symbols = testbed.PortablePDB // for the other compiler, whose closures and state machines differ
		wantLibraryCycles(t, strconv.Itoa(mono.Start(t, s).Pid))
	})
}

func TestCycleThroughASpinLock(t *testing.T) {
	inBothModes(t, func(t *testing.T, mono *testbed.Runtime, flags ...string) {
		s := graph("spin", flags...)
		s.Check = func(core *testbed.Core) error {
			for thread, call := range map[string]string{"spinner": "Sleep", "patient": "Sleep", "holder": `"acquiring"`, "timed-holder": `"acquiring"`} {
				if !strings.Contains(testbed.Run(t, "stacks", core.Path, "--thread", thread, "--format", "json").Stdout, call) {
					return fmt.Errorf("%s is not in %s", thread, call)
				}
			}
			return nil
		}
		core := mono.Idle(t, s).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			got := testbed.JSON[report.Locks](t, "locks", target)
			if len(got.Deadlocks) != 1 || len(got.Gaps) > 0 || !slices.Equal(got.Deadlocks[0].Threads, []string{"holder", "spinner"}) || got.Deadlocks[0].Locks[1].Field != "Graph.tracked" {
				t.Errorf("deadlocks %+v, gaps %+v", got.Deadlocks, got.Gaps)
			}
		}
	})
}

func TestReadWriteLocksOfAnEndedThread(t *testing.T) {
	inCoreAndPack(t, "abandoned", func(t *testing.T, target string) {
		got := whole(t, "triage", target).Verdict
		var classes []string
		for _, lock := range got.Abandoned {
			classes = append(classes, strings.TrimPrefix(lock.Class, "System.Threading."))
		}
		if slices.Sort(classes); !slices.Equal(classes, []string{"ReaderWriterLock", "ReaderWriterLockSlim", "ReaderWriterLockSlim"}) {
			t.Errorf("verdict %+v", got)
		}
	})
}

func TestLibraryWaitsWithAWayOut(t *testing.T) {
	inCoreAndPack(t, "healthy", func(t *testing.T, target string) {
		wantNoLooseEnd(t, new(testbed.JSON[report.Locks](t, "locks", target)))
	})
}

func wantNoLooseEnd(t *testing.T, got *report.Locks) {
	t.Helper()
	ended := func(lock report.Lock) bool {
		return lock.Owner != nil && lock.Owner.Ended || slices.ContainsFunc(lock.Readers, func(reader report.LockUser) bool { return reader.Ended })
	}
	if len(got.Deadlocks)+len(got.Gaps) > 0 || slices.ContainsFunc(got.Locks, ended) {
		t.Fatalf("deadlocks %+v, gaps %+v, locks %+v", got.Deadlocks, got.Gaps, got.Locks)
	}
}

func TestContentionForLibraryLocksIsNoGap(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, runtime *testbed.Runtime) {
		target, err := inspect.Open(t.Context(), source.Spec{PID: runtime.Start(t, graph("busy")).Pid})
		if err != nil {
			t.Fatal(err)
		}
		defer target.Close()
		mono.AtManyInstants(func() {
			got, err := target.Locks(t.Context(), false)
			if err != nil {
				t.Fatal(err)
			}
			wantNoLooseEnd(t, got)
		})
	})
}
