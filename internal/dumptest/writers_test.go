package dumptest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func ordersDump(t *testing.T, jdk *testbed.Runtime) *testbed.Dump {
	t.Helper()
	return jdk.Dump(t, testbed.Scenario{Dir: "java/orders", Args: []string{"5000"}})
}

func hasGap(answer report.Answer, what string) bool {
	return slices.ContainsFunc(answer.Head().Gaps, func(gap report.Gap) bool { return strings.Contains(gap.What, what) })
}

// jhsdb's threads name no traces, and that of JDK 17 lists no variables.
func TestDumpOfJhsdb(t *testing.T) {
	versions := []string{"17"}
	if testbed.Thorough() {
		versions = append(versions, "11", "21", "25")
	}
	for _, version := range versions {
		t.Run("jdk-"+version, func(t *testing.T) {
			jdk, path := testbed.JDK(t, version), filepath.Join(t.TempDir(), "heap.hprof")
			own := ordersDump(t, jdk)
			jdk.Run(t, "", "jhsdb", "-J-XX:TieredStopAtLevel=1", "jmap", "--binaryheap", "--dumpfile", path, "--exe", jdk.Bin("java"), "--core", own.Core.Path)
			stacks := func(path string) map[string][]string {
				calls := map[string][]string{}
				for _, thread := range testbed.JSON[report.Stacks](t, "stacks", path).Threads {
					for _, frame := range thread.Frames {
						calls[thread.Name] = append(calls[thread.Name], fmt.Sprint(frame.Class, ".", frame.Function, ":", frame.Line))
					}
				}
				return calls
			}
			if diff := cmp.Diff(stacks(own.Path), stacks(path)); diff != "" {
				t.Errorf("the stacks differ from those in the JVM's own dump:\n%s", diff)
			}
			leaks := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", path)
			if !slices.ContainsFunc(leaks.Suspects, func(s report.Suspect) bool { return s.Objects == 5002 && s.Path[0] == "static Orders.CACHE" }) {
				t.Errorf("the suspects are %+v", leaks.Suspects)
			}
			if version == "17" && !hasGap(&leaks, "the variables of threads") {
				t.Errorf("the gaps are %v", leaks.Gaps)
			}
		})
	}
}

// The agent gives a thread the trace of where its object was allocated, which is no stack.
func TestDumpOfTheHprofAgent(t *testing.T) {
	live := testbed.JDK(t, "8").Start(t, testbed.Scenario{
		Dir: "java/orders", Args: []string{"5000"}, Flags: []string{"-agentlib:hprof=heap=dump,format=b,file=agent.hprof"},
	})
	live.Signal(t, syscall.SIGTERM)
	live.Wait(t)
	path := filepath.Join(live.Dir, "agent.hprof")
	stacks := testbed.JSON[report.Stacks](t, "stacks", path)
	if !hasGap(&stacks, "the stacks of") || !slices.ContainsFunc(stacks.Threads, func(thread report.Thread) bool { return thread.Name == "main" }) ||
		slices.ContainsFunc(stacks.Threads, func(thread report.Thread) bool { return len(thread.Frames) > 0 || !thread.Unrecorded }) {
		t.Errorf("the threads are %+v, and the gaps %v", stacks.Threads, stacks.Gaps)
	}
	suspect := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", path).Suspects[0]
	if suspect.Objects != 5002 || suspect.Path[0] != "static Orders.CACHE" {
		t.Errorf("the first suspect is %+v", suspect)
	}
}
