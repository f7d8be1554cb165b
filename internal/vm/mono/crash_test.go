package mono_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func crashes(args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/crashes", Args: args, NoThreadDump: true}
}

func TestFaultThroughFourLayers(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := crashes("layers")
		got := whole(t, "triage", mono.Crash(t, s).Path)
		v := got.Verdict
		if v.Kind != model.VerdictCrash || v.Signal != "SIGSEGV" || v.Address == nil || *v.Address != 0x10 || v.Access != "write" || v.Subject != "" {
			t.Errorf("verdict: %+v", v)
		}
		thread := got.tid(t, v.TID)
		wantText(t, "frame at fault", spell(thread.Frames[thread.FrameAtFault()]), at(t, s, "native poke", "fault"))
		wantFrames(t, thread, "signal SIGSEGV", "native poke*", at(t, s, "jit Acme.Crashes.Confirm()", "confirm"),
			at(t, s, "native charge", "callback"), at(t, s, "jit Acme.Crashes.Checkout()", "charge"), "jit Acme.Crashes.Main(string[])*")
	})
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	const empty = "System.InvalidOperationException: the cart is empty"
	for _, c := range []struct {
		args, cause, summary, marker, message, subject string
		// quick limits a case to one runtime, unless the tests are thorough.
		quick bool
	}{
		{args: "jump", cause: "null_pointer", summary: "call through a null pointer in call, called from Acme.Crashes.Main*", quick: true},
		{args: "abort", cause: "abort", summary: "abort in give_up, *", quick: true},
		{args: "fatal", cause: "assertion", summary: "fatal error in complain, *", message: "the ledger is 42 short"},
		{args: "native-overflow", cause: "stack_overflow", summary: "stack overflow in descend, *", quick: true},
		{args: "overflow exit", cause: "stack_overflow", summary: "stack overflow in Acme.Crashes.Descend (Crashes.cs:*", message: "*"},
		{args: "throw exit", cause: "unhandled_exception", summary: "unhandled * in Acme.Crashes.Throw (Crashes.cs", marker: "throw", message: empty},
		{args: "pool event", cause: "unhandled_exception", summary: "unhandled * in Acme.Crashes.Throw (Crashes.cs", marker: "throw", message: empty},
		{args: "null event", cause: "unhandled_exception", summary: "unhandled System.NullReferenceException in *.Length (Crashes.cs", marker: "length", message: "*"},
		{args: "index exit", cause: "unhandled_exception", summary: "unhandled System.IndexOutOfRangeException in *.Index (Crashes.cs", marker: "index", message: "*"},
		{args: "jit", cause: "null_pointer", summary: "null write in poke*", subject: "Acme.Crashes.Uncompiled"},
	} {
		t.Run(c.args, func(t *testing.T) {
			eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
				if c.quick && mono.Version != "6.12" && !testbed.Thorough() {
					return
				}
				s, summary := crashes(strings.Fields(c.args)...), c.summary
				if c.args == "native-overflow" {
					s.Env = []string{"LD_PRELOAD=./libno_exit.so"}
				}
				if c.marker != "" {
					summary = at(t, s, summary, c.marker) + ")"
				}
				got := whole(t, "triage", mono.Crash(t, s).Path).Verdict
				wantText(t, "cause", string(got.Cause), c.cause)
				wantText(t, "summary", got.Summary, summary)
				wantText(t, "message", got.Assertion, c.message)
				wantText(t, "subject", got.Subject, c.subject)
			})
		})
	}
}

// A core leaves out the program's assembly, and with it the names of the handler and of the exception's class.
func TestUnhandledExceptionWithoutTheAssembly(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, where := range []string{"main", "thread", "pool"} {
			live := mono.Start(t, testbed.Scenario{Dir: "csharp/unhandled", Args: []string{where}, Script: "chmod -x unhandled.exe"})
			core := live.Core(t)
			if err := os.Remove(filepath.Join(core.Dir, "unhandled.exe")); err != nil {
				t.Fatal(err)
			}
			got := testbed.JSON[answer](t, "triage", core.Path).Verdict
			wantText(t, where, string(got.Cause)+", "+got.Assertion, "unhandled_exception, subclass of System.Exception: the ledger is short")
		}
	})
}

func TestInterpretedException(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := crashes("throw", "event").WithFlags("--interpreter", "--debug")
		got := whole(t, "triage", mono.Crash(t, s).Path).Verdict
		wantText(t, "summary", got.Summary, at(t, s, "unhandled System.InvalidOperationException in Acme.Crashes.Throw (Crashes.cs", "throw")+")")
	})
}

func TestCaughtExceptionIsNoCrash(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		wantText(t, "verdict", string(whole(t, "triage", mono.Idle(t, crashes("filter")).Path).Verdict.Kind), "none")
	})
}

func compileAhead(assembly string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/delegates", Flags: []string{"--aot=full"}, Main: assembly}
}

func TestAOTCompilerNamesItsSubject(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		odd := whole(t, "triage", mono.Crash(t, compileAhead("odd-delegate-base.dll")).Path).Verdict
		wantText(t, "subject", odd.Subject, "Acme.Odd.Invoke")
		wantText(t, "assertion", odd.Assertion, "* Assertion at marshal.c:*multicastdelegate_class*not met")
		mute := whole(t, "triage", mono.Crash(t, compileAhead("delegate-without-invoke.dll")).Path).Verdict
		wantText(t, "subject", mute.Subject, "Acme.Mute")
	})
}

func TestDebugPackageNamesTheAssertingFunction(t *testing.T) {
	core := testbed.Mono(t, "6.8").Crash(t, compileAhead("odd-delegate-base.dll")).Path
	got := whole(t, "triage", core, "--symbols", testbed.Unpacked(t, "mono-runtime-dbg"))
	wantText(t, "summary", got.Verdict.Summary, "failed assertion in mono_marshal_get_delegate_invoke_internal (marshal.c:*")
	wantFrames(t, got.tid(t, got.Verdict.TID), "native mono_marshal_get_delegate_invoke_internal:*", "native add_wrappers:*")
}
