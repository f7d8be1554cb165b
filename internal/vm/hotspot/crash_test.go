package hotspot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

func crashScenario(way string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/crashes", Args: []string{way}, Flags: flags}
}

// checkVerdict compares what every crash has, and returns the thread.
func checkVerdict(t *testing.T, got answer, cause, signal string, inSummary ...string) thread {
	t.Helper()
	th := got.crashed(t)
	if got.Verdict.Cause != cause || got.Verdict.Signal != signal {
		t.Errorf("verdict = %+v, want %s by %s", got.Verdict, cause, signal)
	}
	for _, text := range inSummary {
		if !strings.Contains(got.Verdict.Summary, text) {
			t.Errorf("the summary %q lacks %q", got.Verdict.Summary, text)
		}
	}
	return th
}

func TestNullWriteUnderJavaAndC(t *testing.T) {
	s := crashScenario("nested")
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		got := askWhole(t, jdk.Crash(t, s).Path)
		th := checkVerdict(t, got, "null_pointer", "SIGSEGV", "null write in poke", "Crashes.calledBack")
		if got.Verdict.Address != "0x10" {
			t.Errorf("address = %s", got.Verdict.Address)
		}
		if uptime := got.Program.Uptime; uptime <= 0 || uptime > 600 {
			t.Errorf("uptime = %v s", uptime)
		}
		frames := th.find(t, "abort", "SIGSEGV", "poke", "Java_Crashes_inner", "Crashes.inner", "Crashes.calledBack",
			"Java_Crashes_outer", "Crashes.outer", "Crashes.main")
		for i, marker := range map[int]string{2: "poke", 5: "inner", 6: "call-back", 8: "outer"} {
			if frames[i].Line != s.Line(t, marker) {
				t.Errorf("%s is at line %d, want %d", frames[i].name(), frames[i].Line, s.Line(t, marker))
			}
		}
	})
}

func TestCrashInCompiledCode(t *testing.T) {
	s := crashScenario("compiled", "-Xbatch", "-XX:-TieredCompilation")
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		got := askWhole(t, jdk.Crash(t, s).Path)
		th := checkVerdict(t, got, "null_pointer", "SIGSEGV", "null read")
		frames := th.find(t, "SIGSEGV", "Crashes.peek", "Crashes.crashInCompiledCode", "Crashes.main")
		if frames[1].Compiler != "C2" || !frames[1].Approximate || frames[2].Line != s.Line(t, "compiled") {
			t.Errorf("the frames are %+v", frames[1:3])
		}
	})
}

func TestCrashesInNativeCode(t *testing.T) {
	for _, crash := range []struct {
		way, jdk, cause, signal, summary string
		frames                           []string
	}{
		{"stub", "17", "null_pointer", "SIGSEGV", "null write", []string{"Crashes.copy", "Crashes.main"}},
		{"overflow", "21", "stack_overflow", "SIGSEGV", "stack overflow in descend", []string{"Java_Crashes_overflow", "Crashes.main"}},
		{"abort", "8", "abort", "SIGABRT", "abort in Java_Crashes_giveUp, called from Crashes.main", []string{"Crashes.giveUp"}},
		{"null-call", "25", "null_pointer", "SIGSEGV", "call through a null pointer in Java_Crashes_callNull", []string{"Crashes.main"}},
		{"native-thread", "11", "null_pointer", "SIGSEGV", "null write in poke", []string{"own_thread"}},
		{"alternate-stack", "17", "null_pointer", "SIGSEGV", "null write in poke", []string{"own_handler", "SIGSEGV", "poke", "Crashes.main"}},
	} {
		t.Run(crash.way, func(t *testing.T) {
			onJDKs(t, []string{crash.jdk}, func(t *testing.T, jdk *testbed.Runtime) {
				got := askWhole(t, jdk.Crash(t, crashScenario(crash.way)).Path)
				checkVerdict(t, got, crash.cause, crash.signal, crash.summary).find(t, crash.frames...)
			})
		})
	}
}

// onJDKs runs a test on a few JDKs or, under make test-all, on all the long-term ones.
func onJDKs(t *testing.T, versions []string, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if testbed.Thorough() {
		testbed.EachJDK(t, test)
		return
	}
	for _, version := range versions {
		t.Run("jdk-"+version, func(t *testing.T) { test(t, testbed.JDK(t, version)) })
	}
}

func TestCrashOnOutOfMemoryError(t *testing.T) {
	s := crashScenario("heap", "-XX:+CrashOnOutOfMemoryError")
	onJDKs(t, []string{"8", "21"}, func(t *testing.T, jdk *testbed.Runtime) {
		got := askWhole(t, jdk.Crash(t, s).Path)
		checkVerdict(t, got, "out_of_memory", "SIGABRT", fmt.Sprintf("out of memory in Crashes.fillHeap (Crashes.java:%d)", s.Line(t, "hoard")))
		if !strings.Contains(got.Verdict.Assertion, "Java heap space") {
			t.Errorf("the message is %q", got.Verdict.Assertion)
		}
	})
}

func TestFatalErrorOfTheVM(t *testing.T) {
	s := crashScenario("fatal", "-XX:+UnlockDiagnosticVMOptions", "-XX:AbortVMOnException=java.lang.ArithmeticException")
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		if jdk.Major == 8 {
			return // the flag is not in its product builds; running out of memory takes the same path
		}
		core := jdk.Crash(t, s)
		got := askWhole(t, core.Path)
		checkVerdict(t, got, "assertion", "SIGABRT").find(t, "Crashes.main")
		message, where, _ := strings.Cut(got.Verdict.Assertion, " (")
		if !strings.HasPrefix(message, "fatal error: Saw java.lang.ArithmeticException") || !strings.Contains(core.Output, "Internal Error ("+where) {
			t.Errorf("the message is %q, but the JVM printed:\n%s", got.Verdict.Assertion, core.Output)
		}
	})
}

func TestCrashInTheCompiler(t *testing.T) {
	s := crashScenario("compiler", "-Xcomp", "-XX:-TieredCompilation", "-XX:CompileCommand=compileonly,Crashes::doomed",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:+AbortVMOnCompilationFailure", "-XX:MaxNodeLimit=1000", "-XX:NodeLimitFudgeFactor=390")
	for _, version := range append([]string{"17", "25"}, testbed.NewestJDKs()...) {
		got := askWhole(t, testbed.JDK(t, version).Crash(t, s).Path)
		if th := got.crashed(t); got.Verdict.Subject != "Crashes.doomed" || !strings.HasPrefix(th.Name, "C2 CompilerThread") {
			t.Errorf("JDK %s: verdict = %+v on %q", version, got.Verdict, th.Name)
		}
	}
}

// A JVM that waits for its OnError command has crashed, though no signal has ended it.
func TestLiveJVMThatIsReportingACrash(t *testing.T) {
	s := crashScenario("nested", "-XX:OnError=echo READY; read line")
	onJDKs(t, []string{"8", "25"}, func(t *testing.T, jdk *testbed.Runtime) {
		live := jdk.Start(t, s)
		checkVerdict(t, ask(t, "--pid", fmt.Sprint(live.Pid)), "null_pointer", "SIGSEGV", "null write in poke")
	})
}

func TestRoutineFaultIsNoCrash(t *testing.T) {
	s := crashScenario("routine", "-Xint", "-XX:-StackTraceInThrowable")
	onJDKs(t, []string{"8", "21"}, func(t *testing.T, jdk *testbed.Runtime) {
		pid := fmt.Sprint(jdk.Start(t, s).Pid)
		const enough, mostTries = 2, 150
		caught := 0
		for try := 0; caught < enough; try++ {
			if try == mostTries {
				t.Fatal("the thread was never caught in its signal handler")
			}
			got := ask(t, "--pid", pid)
			if got.Verdict.Kind != "none" {
				t.Fatalf("verdict = %+v in %v", got.Verdict, got.thread(t, "main"))
			}
			if slices.ContainsFunc(got.thread(t, "main").Frames, func(f frame) bool { return f.Kind == "signal" }) {
				caught++
			}
		}
	})
}

// The youngest frame in libjvm only aborts, so its offset would point away from the error.
func TestFatalErrorInAStrippedJVMNamesNoAddress(t *testing.T) {
	s := crashScenario("fatal", "-XX:+UnlockDiagnosticVMOptions", "-XX:AbortVMOnException=java.lang.ArithmeticException")
	got := askWhole(t, testbed.JDK(t, "21-stripped").Crash(t, s).Path)
	checkVerdict(t, got, "assertion", "SIGABRT", "fatal error in libjvm.so, called from Crashes.main")
}

func TestCrashInALibraryOfTheJDK(t *testing.T) {
	const function = "Java_java_util_zip_Inflater_getAdler"
	onJDKs(t, []string{"8", "21"}, func(t *testing.T, jdk *testbed.Runtime) {
		s := testbed.Scenario{Dir: "java/libzip"}
		if jdk.Major > 8 {
			s.Flags = []string{"--add-opens=java.base/java.util.zip=ALL-UNNAMED"}
		}
		th := checkVerdict(t, askWhole(t, jdk.Crash(t, s).Path), "null_pointer", "SIGSEGV", "null read in "+function, "Libzip.main")
		if frames := th.find(t, function, "Libzip.main"); frames[0].Origin != "library" || frames[1].Origin != "application" {
			t.Errorf("the frames are %+v", frames)
		}
	})
}
