package hotspot_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// monitorsOf returns the classes of the monitors that a thread's frames hold. Running says that it stands
// between safepoints in the compiled method that locks, and unsure that it is said to perhaps hold more.
func monitorsOf(t *testing.T, stacks report.Stacks, name string) (held []string, running, unsure bool) {
	t.Helper()
	i := slices.IndexFunc(stacks.Threads, func(th report.Thread) bool { return th.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %q", name)
	}
	for _, f := range stacks.Threads[i].Frames {
		running, unsure = running || f.Approximate && f.Function != "spin", unsure || f.LocksUnknown
		for _, lock := range f.Locks {
			if lock.Relation == model.LockHeld {
				held = append(held, lock.Class)
			}
		}
	}
	return held, running, unsure
}

func TestMonitorsOfRunningCompiledFrames(t *testing.T) {
	const stackLocks, biased, lockStack = "stack locks", "biased", "lock stack"
	for _, c := range []struct{ jdk, locking, flags string }{
		{"17", stackLocks, onlyC2},
		{"21", stackLocks, onlyC1},
		{"11", biased, onlyC2},
		{"25", lockStack, onlyC2 + " -XX:+UseZGC"},
		{"25", lockStack, onlyC2 + " -XX:+UseCompactObjectHeaders"},
		{"27", lockStack, onlyC2},
	} {
		t.Run("jdk-"+c.jdk+"/"+c.locking, func(t *testing.T) {
			s := testbed.Scenario{Dir: "java/running", Flags: strings.Fields(c.flags +
				" -Xbatch -XX:-EliminateLocks -XX:CompileCommand=quiet -XX:CompileCommand=inline,Running::spin" +
				" -XX:CompileCommand=exclude,Running::main -XX:CompileCommand=exclude,Running::lambda*")}
			live := testbed.JDK(t, c.jdk).Start(t, s)
			pending := map[string]string{"passed": "Running$Passed", "fixed": "Running$Fixed", "wanted": "Running$Wanted", "released": "", "free": ""}
			for looks := 0; len(pending) > 0; looks++ {
				if looks == 50 {
					t.Fatalf("these threads were never seen between safepoints: %v", pending)
				}
				stacks := testbed.JSON[report.Stacks](t, "stacks", fmt.Sprint(live.Pid))
				for name, want := range pending {
					held, running, unsure := monitorsOf(t, stacks, name)
					if !running {
						continue
					}
					delete(pending, name)
					// A bias outlasts the lock, and only a lock stack can show that a thread holds nothing.
					wantUnsure := c.locking == biased && name == "passed" || c.locking != lockStack && name == "released"
					if got := strings.Join(held, " "); unsure != wantUnsure || got != want && (!unsure || got != "") {
						t.Errorf("%q holds %q (unsure: %v), want %q (unsure: %v)", name, got, unsure, want, wantUnsure)
					}
				}
			}
			if c.locking == stackLocks {
				checkDoubtIsShown(t, live)
			}
		})
	}
}

// checkDoubtIsShown wants each format to say that "released" may hold a monitor, and none to call that a gap.
func checkDoubtIsShown(t *testing.T, live *testbed.Process) {
	t.Helper()
	for want, args := range map[string][]string{
		"may hold unlisted locks":                  {"stacks", "--thread", "released"},
		"may hold monitors that are not on record": {"stacks", "--thread", "released", "--format", "jstack"},
		"monitors: the compiler keeps no record":   {"frame", "released", "0"},
		`May hold unlisted locks.*\n.*"released"`:  {"locks"},
	} {
		for looks := 1; ; looks++ {
			result := testbed.Run(t, slices.Insert(args, 1, fmt.Sprint(live.Pid))...)
			if regexp.MustCompile(want).MatchString(result.Stdout) && result.ExitCode == 0 {
				break
			}
			if looks == 50 { // at its loop's poll the thread has a record
				t.Fatalf("%v never says %q: %+v", args, want, result)
			}
		}
	}
}
