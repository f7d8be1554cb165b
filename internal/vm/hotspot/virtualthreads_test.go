package hotspot_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
)

func (th thread) count(name string) int {
	return len(slices.DeleteFunc(slices.Clone(th.Frames), func(f frame) bool { return f.name() != name }))
}

// idleThreads is enough for their code to be compiled.
const idleThreads = 3000

func virtualScenario() testbed.Scenario {
	const export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
	return testbed.Scenario{
		Dir: "java/virtual", Args: []string{fmt.Sprint(idleThreads)},
		CompilerFlags: []string{export}, Flags: []string{export, "-Djdk.virtualThreadScheduler.parallelism=6"},
	}
}

func TestVirtualThreads(t *testing.T) {
	for _, version := range append([]string{"21", "25"}, testbed.NewestJDKs()...) {
		t.Run("jdk-"+version, func(t *testing.T) { checkVirtualThreads(t, testbed.JDK(t, version).Idle(t, virtualScenario()).Path) })
	}
}

func checkVirtualThreads(t *testing.T, target string) {
	t.Helper()
	s := virtualScenario()
	got := askWhole(t, "stacks", target)
	for i := range idleThreads {
		th := got.thread(t, fmt.Sprint("idle-", i))
		if !th.Virtual || th.TID != 0 || th.State != "waiting" || th.count("Virtual.descend") != 4 || th.Frames[len(th.Frames)-1].Function != "enter" {
			t.Fatalf("an idle thread is %s: %v", th.State, th)
		}
	}
	got.thread(t, "child").find(t, "java.util.concurrent.CountDownLatch.await")
	if th := got.thread(t, "sleeper"); th.State != "timed_waiting" {
		t.Errorf("the sleeper is %s", th.State)
	}
	for _, name := range []string{"two chunks", "mounted"} {
		th := got.thread(t, name)
		if count := th.count("Virtual.descend"); count != 501 || th.find(t, "Virtual.descend", "Virtual.descend")[1].Line != s.Line(t, "descend") {
			t.Errorf("%d recursive frames in %v", count, th)
		}
	}
	mounted := got.thread(t, "mounted")
	mounted.find(t, "java.io.FileInputStream.readBytes", "jdk.internal.vm.Continuation.run", "java.util.concurrent.ForkJoinWorkerThread.run")
	if carrier := got.thread(t, mounted.Carrier.Name); carrier.TID != mounted.TID || carrier.count("Virtual.descend") != 0 {
		t.Errorf("the carrier is %v", carrier)
	}
	if f := got.thread(t, "monitor-0").find(t, "Virtual.both")[0]; f.Line != s.Line(t, "second") {
		t.Errorf("the blocked frame is %+v", f)
	}
	if diff := cmp.Diff([]string{"lock-0 lock-1", "monitor-0 monitor-1"}, testbed.JSON[locksAnswer](t, "triage", target).cycles()); diff != "" {
		t.Errorf("cycles (-want +got):\n%s", diff)
	}
}
