package mono_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// packOf packs a target, with any flags.
func packOf(t *testing.T, args ...string) string {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "pack")
	if got := testbed.Run(t, append([]string{"pack", "-o", pack}, args...)...); got.ExitCode == 1 {
		t.Fatalf("pack %v: %+v", args, got)
	}
	return pack
}

func spellFault(v report.Verdict) string {
	if v.Address == nil {
		return v.Signal
	}
	return fmt.Sprint(v.Signal, " ", v.Access, " ", *v.Address)
}

func onlyOnX86(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only on x86-64 does Mono's handler lose the kernel's record")
	}
}

// The kernel's record of these faults is not in the core: a SIGBUS leaves none, and a fault in Mono's report overwrites it.
func TestFaultWithoutTheKernelsRecord(t *testing.T) {
	onlyOnX86(t)
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, c := range []struct {
			scenario       testbed.Scenario
			fault, summary string
		}{
			{crashes("bus"), "SIGBUS read", "the * was probably cut short*: bus error in read_past_file, "},
			{crashes("twice", "unmapped"), "SIGSEGV read", "bad read in load, "},
			{crashes("twice", "straddle"), "SIGSEGV write", "the address is in a guard page *: bad write in store, "},
			{crashes("twice", "bus"), "SIGBUS read", "the * was probably cut short*: bus error in load, "},
		} {
			core := mono.Crash(t, c.scenario)
			for _, target := range []string{core.Path, packOf(t, core.Path)} {
				got := whole(t, "triage", target).Verdict
				wantText(t, fmt.Sprint(c.scenario.Args), spellFault(got), fmt.Sprint(c.fault, " ", printed(t, core, "address")[0]))
				wantText(t, "summary", got.Summary, c.summary+"*called from Acme.Crashes.Main*")
			}
		}
	})
}

func TestFaultThatCannotBeWorkedOutIsAGap(t *testing.T) {
	onlyOnX86(t)
	got := testbed.JSON[answer](t, "triage", testbed.Mono(t, "6.8").Crash(t, crashes("twice", "segment")).Path)
	wantText(t, "fault", spellFault(got.Verdict), "")
	wantText(t, "summary", got.Verdict.Summary, "bad memory access in load_local, *")
	if len(got.Gaps) != 1 || got.Gaps[0].What != "the signal and address of the fault" {
		t.Errorf("gaps: %+v", got.Gaps)
	}
}

// Without the runtime's file, the fault in Mono's own report must not be taken for the first.
func TestSecondFaultWithoutTheRuntime(t *testing.T) {
	onlyOnX86(t)
	s := crashes("twice", "unmapped")
	s.Script, s.Env = "cp $RUNTIME_HOME/bin/mono-sgen vanishing", []string{"MONO_PATH=/usr/lib/mono/4.5"}
	s.Command = []string{"sh", "-c", `exec 3<vanishing; rm vanishing; exec /proc/self/fd/3 crashes.exe "$@"`, "sh"}
	core := testbed.Mono(t, "6.8").Crash(t, s)
	got := testbed.JSON[answer](t, "triage", core.Path)
	wantText(t, "fault", spellFault(got.Verdict), fmt.Sprint("SIGSEGV read ", printed(t, core, "address")[0]))
	wantText(t, "summary", got.Verdict.Summary, "bad read in load, *")
	wantText(t, "gaps", fmt.Sprint(got.Gaps), "*vanishing was not found*")
}

// A filter that recovers from a null reference overwrites the record of the one for which it runs.
func TestNullReferenceInAFilterIsNoCrash(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		got := whole(t, "triage", mono.Idle(t, crashes("null-filter")).Path).Verdict
		wantText(t, "verdict", string(got.Kind)+": "+got.Summary, "none: *")
	})
}

func TestCallOfACollectedDelegate(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := crashes("collected", "exit")
		got := testbed.Run(t, "triage", mono.Crash(t, s).Path).Stdout
		wantText(t, "the verdict", got, at(t, s, "*Crashed: a delegate that was given to native code and then collected, called from call (crashes.c:*), "+
			"called from Acme.Crashes.CallCollected (Crashes.cs", "collected")+")\n  SIGSEGV, read of 0x18 (a null pointer plus 24) in generated code, called from native code\n*")
	})
}
