package inspect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

// wantCrash checks the start of the summary and the message, in a core and in a pack of it.
func wantCrash(t *testing.T, core, summary, message string) {
	t.Helper()
	for _, path := range []string{core, testbed.Pack(t, core)} {
		got := triageOf(t, source.Spec{Path: path}).Verdict
		if got.Kind != model.VerdictCrash || !strings.HasPrefix(got.Summary, summary) || got.Assertion != message {
			t.Errorf("%s: got %+v, want %q with message %q", path, got, summary, message)
		}
	}
}

func TestJNIFatalError(t *testing.T) {
	s := testbed.Scenario{Dir: "java/misuse", Args: []string{"fatal"}}
	want := fmt.Sprintf("JNI FatalError in Java_Misuse_giveUp (misuse.c:%d), called from Misuse.main", s.Line(t, "fatal"))
	for _, version := range append([]string{"8", "21-stripped", "25"}, testbed.NewestJDKs()...) {
		t.Run(version, func(t *testing.T) {
			wantCrash(t, testbed.JDK(t, version).Crash(t, s).Path, want, "codec table 7 corrupt")
		})
	}
}

func TestJNIMisuse(t *testing.T) {
	jdk, s := testbed.JDK(t, "21"), testbed.Scenario{Dir: "java/misuse", Args: []string{"null"}}
	caller := fmt.Sprintf("Java_Misuse_passNull (misuse.c:%d), called from Misuse.main", s.Line(t, "null"))
	wantCrash(t, jdk.Crash(t, s).Path, "null read in jni_GetMethodID, called from "+caller, "")
	wantCrash(t, jdk.Crash(t, s.WithFlags("-Xcheck:jni")).Path, "failed JNI check in "+caller, "Bad global or local ref passed to JNI")
}

func TestFailFast(t *testing.T) {
	for _, version := range []string{"6.8", "6.12"} {
		for way, want := range map[string]struct{ marker, message string }{"fail": {"fail", "ledger 1 corrupt"}, "fail-with-cause": {"cause", "no ledger"}} {
			s := testbed.Scenario{Dir: "csharp/ledger", Args: []string{way}}
			summary := fmt.Sprintf("Environment.FailFast in Ledger.Main (Ledger.cs:%d)", s.Line(t, want.marker))
			wantCrash(t, testbed.Mono(t, version).Crash(t, s).Path, summary, want.message)
		}
	}
}

func TestAdviceDoesNotNameStdin(t *testing.T) {
	core, err := os.Open(testbed.Native(t).Crash(t, verdictScenario("abort")).Path)
	if err != nil {
		t.Fatal(err)
	}
	defer core.Close()
	result := testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Stdin = core }, "-")
	if !strings.Contains(result.Stdout, "Every thread in full: corewalk stacks FILE\n") {
		t.Errorf("got %+v", result)
	}
}

// Mono's handler ends in abort, and without Mono's binary the walk can't get from there to the fault.
func TestCrashWithoutMonosBinary(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for way, want := range map[string]string{"layers": "crash SIGSEGV null write in poke, called from Acme.Crashes.Confirm", "abort": "unknown "} {
			s := testbed.Scenario{Dir: "csharp/crashes", Args: []string{way}, Script: "cp $RUNTIME_HOME/bin/mono-sgen ."}
			s.Command = []string{"mono-sgen", "crashes.exe"}
			s.Env = []string{"LD_LIBRARY_PATH=" + mono.Home + "/lib", "MONO_PATH=" + mono.Home + "/lib/mono/4.5"}
			core := mono.Crash(t, s)
			// The core is cached with its folder, so the binary is gone after the first run.
			if err := os.RemoveAll(filepath.Join(core.Dir, "mono-sgen")); err != nil {
				t.Fatal(err)
			}
			answer := testbed.JSON[report.Triage](t, "triage", core.Path)
			got := strings.Join([]string{string(answer.Verdict.Kind), answer.Verdict.Signal, answer.Verdict.Summary}, " ")
			if !strings.HasPrefix(got, want) || len(answer.Gaps) == 0 {
				t.Errorf("%s: got %q with gaps %v, want %q", way, got, answer.Gaps, want)
			}
		}
	})
}
