package inspect

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

func verdictScenario(args string) testbed.Scenario {
	return testbed.Scenario{Dir: "c/verdict", Args: strings.Fields(args)}
}

func triageOf(t *testing.T, source source.Spec) *report.Triage {
	t.Helper()
	target, err := Open(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	answer, err := target.Triage(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(answer.Gaps) > 0 {
		t.Errorf("gaps: %v", answer.Gaps)
	}
	return answer
}

func TestNativeCrashes(t *testing.T) {
	const here = ` in misbehave \(verdict.c:LINE\)`
	for _, c := range []struct{ args, summary, cause, signal, address, access, assertion string }{
		{"null-write", "null write" + here, "null_pointer", "SIGSEGV", "0x10", "write", ""},
		{"null-write handler", "null write" + here, "null_pointer", "SIGSEGV", "0x10", "write", ""},
		{"null-write plain", "null write" + here, "null_pointer", "SIGSEGV", "0x10", "write", ""},
		{"null-write watchdog", "null write" + here, "null_pointer", "SIGSEGV", "0x10", "write", ""},
		{"null-read thread", "null read" + here, "null_pointer", "SIGSEGV", "0x0", "read", ""},
		{"null-call", "call through a null pointer" + here, "null_pointer", "SIGSEGV", "0x0", "execute", ""},
		{"null-call handler", "call through a null pointer" + here, "null_pointer", "SIGSEGV", "0x0", "execute", ""},
		{"libc-read", `null read in \S+, called from misbehave \(verdict.c:LINE\)`, "null_pointer", "SIGSEGV", "0x0", "read", ""},
		{"wild-write", "bad write" + here, "fault", "SIGSEGV", "0x123450000", "write", ""},
		{"non-canonical", "the pointer is .*: bad memory access" + here, "fault", "SIGSEGV", "", "", ""},
		{"bus", "the .* was probably cut short.*: bus error" + here, "fault", "SIGBUS", "0x7.*", "read", ""},
		{"divide", "integer division by zero or overflow" + here, "fault", "SIGFPE", "", "", ""},
		{"illegal", ".*: illegal instruction" + here, "fault", "SIGILL", "", "", ""},
		{"overflow", `stack overflow in descend .*`, "stack_overflow", "SIGSEGV", "0x7.*", "write", ""},
		{"overflow handler", `stack overflow in descend .*`, "stack_overflow", "SIGSEGV", "0x7.*", "write", ""},
		{"overflow thread", `stack overflow in descend .*`, "stack_overflow", "SIGSEGV", "0x7.*", "write", ""},
		{"overflow thread handler", `stack overflow in descend .*`, "stack_overflow", "SIGSEGV", "", "", ""},
		{"abort", "abort" + here, "abort", "SIGABRT", "", "", ""},
		{"assert thread", "failed assertion" + here, "assertion", "SIGABRT", "", "", ".*Assertion `zero == 42' failed."},
		{"double-free", "double free" + here + "; in malloc's memory, the chunk at 0x\\w+, of \\d+ bytes, was freed twice", "abort", "SIGABRT", "", "", `free\(\): double free.*`},
		{"raise", "SIGSEGV raised" + here, "signal", "SIGSEGV", "", "", ""},
	} {
		t.Run(c.args, func(t *testing.T) {
			scenario := verdictScenario(c.args)
			core := testbed.Native(t).Crash(t, scenario)
			verdict := triageOf(t, source.Spec{Path: core.Path}).Verdict
			if before, after, marked := strings.Cut(c.summary, "LINE"); marked {
				c.summary = before + strconv.Itoa(scenario.Line(t, scenario.Args[0])) + after
			}
			address := ""
			if verdict.Address != nil {
				address = verdict.Address.String()
			}
			got := strings.Join([]string{string(verdict.Kind), verdict.Summary, string(verdict.Cause), verdict.Signal, address, verdict.Access, verdict.Assertion}, "; ")
			want := strings.Join([]string{"crash", c.summary, c.cause, c.signal, c.address, c.access, c.assertion}, "; ")
			if !regexp.MustCompile("^" + want + "$").MatchString(got) {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
			if onMain := verdict.TID == core.Pid; onMain == strings.Contains(c.args, "thread") || verdict.TID == 0 {
				t.Errorf("tid %d in process %d", verdict.TID, core.Pid)
			}
		})
	}
}

func TestSignalFromOutsideIsNoCrash(t *testing.T) {
	for _, c := range []struct {
		args, name string
		signal     syscall.Signal
	}{
		{"idle", "SIGABRT", syscall.SIGABRT},
		{"idle", "SIGQUIT", syscall.SIGQUIT},
		{"idle", "SIGSEGV", syscall.SIGSEGV},
		{"idle handler", "SIGSEGV", syscall.SIGSEGV},
	} {
		t.Run(c.args+" "+c.name, func(t *testing.T) {
			scenario := verdictScenario(c.args)
			scenario.Signal = c.signal
			core := testbed.Native(t).Start(t, scenario).Core(t)
			verdict := triageOf(t, source.Spec{Path: core.Path}).Verdict
			want := fmt.Sprintf("%s from pid %d (uid %d)", c.name, os.Getpid(), os.Getuid())
			if verdict.Kind != model.VerdictNone || verdict.Signal != "" || !core.ByGDB && !strings.Contains(verdict.Summary, want) {
				t.Errorf("got %+v, want no crash and %q", verdict, want)
			}
		})
	}
}

func TestGcoreIsNoCrash(t *testing.T) {
	scenario := verdictScenario("idle thread")
	scenario.Gcore = true
	answer := triageOf(t, source.Spec{Path: testbed.Native(t).Idle(t, scenario).Path})
	if verdict := answer.Verdict; verdict.Kind != model.VerdictNone || verdict.Sender != nil || len(answer.Threads) != 2 {
		t.Errorf("got %+v with %d threads", verdict, len(answer.Threads))
	}
}

func TestLiveTriageFindsTheBusyThread(t *testing.T) {
	running := testbed.Native(t).Start(t, verdictScenario("spin"))
	// On a busy machine the spinner can get no turn while triage watches, nor the main thread one to reach its pause.
	for tries := 1; ; tries++ {
		answer := triageOf(t, source.Spec{PID: running.Pid})
		if answer.Verdict.Kind != model.VerdictNone || len(answer.Threads) != 2 || answer.Threads[1].Name != "spinner" {
			t.Fatalf("got %+v with the threads %+v", answer.Verdict, answer.Threads)
		}
		main, spinner := answer.Threads[0], answer.Threads[1]
		if spinner.CPUPercent > 0 && main.CPUPercent == 0 && main.InSystemCall && !spinner.InSystemCall {
			return
		}
		if tries == 100 {
			t.Fatalf("the main thread waits in pause and the other spins, but they are %+v", answer.Threads)
		}
	}
}

func TestStoppedProcessIsCalledStopped(t *testing.T) {
	running := testbed.Native(t).Start(t, verdictScenario("idle thread"))
	if verdict := triageOf(t, source.Spec{PID: running.Pid}).Verdict; verdict.Stopped {
		t.Errorf("before the signal: %+v", verdict)
	}
	running.Signal(t, syscall.SIGSTOP)
	verdict := triageOf(t, source.Spec{PID: running.Pid}).Verdict
	for tries := 0; !verdict.Stopped && tries < 50; tries++ { // the signal takes a moment
		verdict = triageOf(t, source.Spec{PID: running.Pid}).Verdict
	}
	if verdict.Kind != model.VerdictNone || !verdict.Stopped || !strings.Contains(verdict.Summary, fmt.Sprint("kill -CONT ", running.Pid)) {
		t.Errorf("got %+v", verdict)
	}
}

func TestBrowserSeesADeadlock(t *testing.T) {
	core := testbed.JDK(t, "21").Idle(t, testbed.Scenario{Dir: "java/incident", NoThreadDump: true})
	browser, err := Browse(t.Context(), source.Spec{Path: core.Path})
	if err != nil {
		t.Fatal(err)
	}
	defer browser.Close()
	if verdict := browser.Triage.Verdict; verdict.Kind != model.VerdictDeadlock {
		t.Errorf("got %+v", verdict)
	}
}

func TestTruncatedCoreHasNoVerdict(t *testing.T) {
	data, err := os.ReadFile(testbed.Native(t).Crash(t, verdictScenario("null-write handler")).Path)
	if err != nil {
		t.Fatal(err)
	}
	cut := t.TempDir() + "/core"
	if err := os.WriteFile(cut, data[:32<<10], 0o600); err != nil {
		t.Fatal(err)
	}
	answer := testbed.JSON[struct {
		Verdict struct{ Kind string }
		Gaps    []report.Gap
	}](t, "triage", cut)
	if answer.Verdict.Kind != "unknown" || len(answer.Gaps) == 0 {
		t.Errorf("the abort hides a fault that is lost, but the answer is %+v", answer)
	}
}

// A static program has no library by which to know the frames on the way to abort.
func TestStaticProgramBlamesItsOwnFunction(t *testing.T) {
	for mode, want := range map[string]string{"assert": "zero == 42", "double-free": "double free"} {
		scenario := verdictScenario(mode)
		scenario.CFlags = []string{"-static"}
		verdict := triageOf(t, source.Spec{Path: testbed.Native(t).Crash(t, scenario).Path}).Verdict
		if !strings.Contains(verdict.Summary, " in misbehave (") || !strings.Contains(verdict.Assertion, want) {
			t.Errorf("%s: %+v", mode, verdict)
		}
	}
}
