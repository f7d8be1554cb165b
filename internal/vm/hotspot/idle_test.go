package hotspot_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
)

func idleScenario() testbed.Scenario {
	return testbed.Scenario{
		Dir: "java/idle",
		Flags: []string{
			"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Idle::rest*",
			"-XX:MaxJavaStackTraceDepth=100000", "-XX:OnOutOfMemoryError=echo hunter2", "-Dpassword=hunter2",
		},
		Args: []string{"hunter2"},
	}
}

// dumpedThread is a thread in jstack's output.
type dumpedThread struct {
	state  string
	daemon bool
	frames []string
}

var (
	dumpHeading = regexp.MustCompile(`^"(.*)" (#\d+ )?(\[\d+\] )?(daemon )?.*tid=`)
	dumpFrame   = regexp.MustCompile(`^\tat (.*)`)
	dumpState   = regexp.MustCompile(`Thread.State: (.*)`)
	// jstack writes modified UTF-8.
	surrogatePair = strings.NewReplacer("\xed\xa0\xbd\xed\xba\x80", "🚀")
)

func parseThreadDump(dump string) map[string]*dumpedThread {
	threads := map[string]*dumpedThread{}
	current := &dumpedThread{}
	for line := range strings.Lines(surrogatePair.Replace(dump)) {
		if m := dumpHeading.FindStringSubmatch(line); m != nil {
			current = &dumpedThread{daemon: m[4] != ""}
			threads[m[1]] = current
		} else if m := dumpFrame.FindStringSubmatch(line); m != nil {
			current.frames = append(current.frames, m[1])
		} else if m := dumpState.FindStringSubmatch(line); m != nil {
			current.state = m[1]
		}
	}
	return threads
}

// asDumped spells a thread's Java frames as jstack does.
func (th thread) asDumped() []string {
	var frames []string
	for _, f := range th.Frames {
		if f.Class == "" {
			continue
		}
		where := fmt.Sprintf("%s:%d", f.File, f.Line)
		switch {
		case f.NativeMethod:
			where = "Native Method"
		case f.File == "":
			where = "Unknown Source"
		case f.Line == 0:
			where = f.File
		}
		if f.Module != "" {
			where = f.Module + "/" + where
		}
		frames = append(frames, fmt.Sprintf("%s(%s)", f.name(), where))
	}
	return frames
}

// checkAgainstDump compares each thread that jstack lists.
func checkAgainstDump(t *testing.T, got answer, dump string) {
	t.Helper()
	threads := parseThreadDump(dump)
	if len(threads) < 20 {
		t.Fatalf("jstack listed only %d threads:\n%s", len(threads), dump)
	}
	for name, want := range threads {
		if strings.Contains(name, "CompilerThread") || strings.ContainsAny(name, "?\uFFFD") {
			continue // they come and go; and jstack mangles names that its own locale lacks
		}
		th := got.thread(t, name)
		if th.RuntimeState != want.state || th.Daemon != want.daemon {
			t.Errorf("%q is %q with daemon %v, want %q with %v", name, th.RuntimeState, th.Daemon, want.state, want.daemon)
		}
		if diff := cmp.Diff(want.frames, th.asDumped()); diff != "" {
			t.Errorf("frames of %q (-jstack +corewalk):\n%.2000s", name, diff)
		}
	}
}

func TestIdleThreadsEqualJstack(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, idleScenario())
		checkAgainstDump(t, askWhole(t, "stacks", core.Path), core.ThreadDump)
	})
}

func TestKindsOfFrame(t *testing.T) {
	s := idleScenario()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		got := askWhole(t, "stacks", jdk.Idle(t, s).Path)

		compiled := got.thread(t, "compiled").find(t, "Idle.inlined", "Idle.compiled")
		if f := compiled[0]; !f.Inlined || f.Kind != "jit" || f.Line != s.Line(t, "inlined") || f.Approximate {
			t.Errorf("the inlined call is %+v", f)
		}
		if f := compiled[1]; f.Inlined || f.Compiler != "C2" || f.Line != s.Line(t, "compiled") {
			t.Errorf("the compiled frame is %+v", f)
		}
		if f := got.thread(t, "deoptimized").find(t, "Idle.deoptimized")[0]; !f.Deoptimized || f.Line != s.Line(t, "deoptimized") {
			t.Errorf("the deoptimized frame is %+v", f)
		}
		if f := got.thread(t, "osr").find(t, "Idle.replacedOnStack")[0]; !f.OSR || f.Line != s.Line(t, "osr") {
			t.Errorf("the replaced frame is %+v", f)
		}
		got.thread(t, "in native").find(t, "Java_Idle_pause", "Idle.pause", "Idle.calledBack", "call_stub", "Java_Idle_callBack", "Idle.callBack")
		got.thread(t, "注文 🚀").find(t, "Idle.休む")
		got.thread(t, "été").find(t, "java.util.concurrent.locks.LockSupport.park")

		deep := got.thread(t, "deep")
		recursion := slices.DeleteFunc(deep.Frames, func(f frame) bool { return f.name() != "Idle.recurse" })
		if len(recursion) != 30_000 || !deep.Complete {
			t.Errorf("the deep stack has %d recursive frames, complete: %v", len(recursion), deep.Complete)
		}
		for name, state := range map[string]string{"sleeping": "timed_waiting", "waiting": "waiting", "blocked": "blocked", "in native": "native"} {
			if th := got.thread(t, name); th.State != state || th.ID == 0 {
				t.Errorf("%q has state %q and id %d, want %q", name, th.State, th.ID, state)
			}
		}
	})
}

func TestHealthyJVM(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, idleScenario())
		got := askWhole(t, "triage", core.Path)
		if got.Verdict.Kind != "none" {
			t.Errorf("verdict = %+v, want none", got.Verdict)
		}
		version := strings.TrimPrefix(got.Target.Runtime.Version, "1.")
		if got.Target.Runtime.Name != "hotspot" || !strings.HasPrefix(version, strings.TrimSuffix(jdk.Version, "-stripped")) {
			t.Errorf("runtime = %+v, want version %s", got.Target.Runtime, jdk.Version)
		}
		if p := got.Program; p.Main != "Idle" || p.Collector == "" || !slices.Contains(p.Flags, "-Xmx64m") || !slices.Contains(p.Flags, "-Xbatch") {
			t.Errorf("program = %+v", p)
		}
		if uptime := got.Program.Uptime; jdk.Major > 11 && (uptime <= 0 || uptime > 600) {
			t.Errorf("uptime = %v s", uptime)
		}
		for _, format := range []string{"text", "json"} {
			if output := testbed.Run(t, core.Path, "--format", format).Stdout; strings.Contains(output, "hunter2") {
				t.Errorf("the %s answer shows a password", format)
			}
		}
	})
}

func TestLiveJVM(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		live := jdk.Start(t, idleScenario())
		dump := live.ThreadDump(t)
		checkAgainstDump(t, askWhole(t, "stacks", "--pid", fmt.Sprint(live.Pid)), dump)
		if len(parseThreadDump(live.ThreadDump(t))) < 20 {
			t.Error("the JVM no longer answers jstack")
		}
	})
}
