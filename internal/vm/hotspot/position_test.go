package hotspot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

const onlyC1, onlyC2 = "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"

func betweenScenario(way string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/between", Args: []string{way}, Flags: append(flags,
		"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Between::outOfLine", "-XX:CompileCommand=exclude,Between::main")}
}

// atFault returns the frames from the one at fault on.
func (th thread) atFault(t *testing.T) []frame {
	t.Helper()
	i := slices.IndexFunc(th.Frames, func(f frame) bool { return f.AtFault })
	if i < 0 {
		t.Fatalf("no frame is at fault in %v", th)
	}
	return th.Frames[i:]
}

func TestCrashBetweenRecordsBlamesOnlyTheCompiledMethod(t *testing.T) {
	s := betweenScenario("address", onlyC2)
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Crash(t, s).Path
		got := askWhole(t, core)
		if want := "null read in Between.viaAddress (Between.java)"; got.Verdict.Summary != want {
			t.Errorf("the summary is %q, want %q", got.Verdict.Summary, want)
		}
		frames := got.crashed(t).atFault(t)
		f := frames[0]
		if f.name() != "Between.viaAddress" || f.Inlined || !f.Approximate || f.Line != 0 || f.Offset != nil || f.NearestLine != s.Line(t, "later") {
			t.Errorf("the frame at fault is %+v", f)
		}
		if frames[1].name() != "Between.main" || frames[1].Line != s.Line(t, "main") || frames[1].Approximate {
			t.Errorf("its caller is %+v", frames[1])
		}
		page := filepath.Join(t.TempDir(), "page.html")
		testbed.Run(t, "report", core, "-o", page)
		html, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		guess := regexp.MustCompile(fmt.Sprintf(`bystander|Between.java:%d\b`, s.Line(t, "later")))
		for _, shown := range []struct{ text, want string }{
			{testbed.Run(t, core).Stdout, "that method's, or that of a call inlined into it"},
			{testbed.Run(t, "stacks", core, "--locals").Stdout, "position unknown, perhaps near line"},
			{testbed.Run(t, "stacks", core, "--format", "jstack").Stdout, "\tat Between.viaAddress(Between.java)\n\tat Between.main("},
			{testbed.Run(t, "stacks", core, "--format", "folded").Stdout, "Between.main;Between.viaAddress;SIGSEGV"},
			{testbed.Run(t, "what", core, f.PC).Stdout, "position unknown"},
			{string(html), "position unknown"},
		} {
			if !strings.Contains(shown.text, shown.want) || guess.MatchString(shown.text) {
				t.Errorf("want %q, and no %q, in:\n%.3000s", shown.want, guess.FindString(shown.text), shown.text)
			}
		}
	})
}

func packOf(t *testing.T, core string) string {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "pack")
	if result := testbed.Run(t, "pack", core, "-o", pack); result.ExitCode != 0 {
		t.Fatalf("pack: %+v", result)
	}
	return pack
}

func TestFaultAtAnImplicitCheckKeepsItsLine(t *testing.T) {
	for compiler, versions := range map[string][]string{onlyC2: {"8", "17", "25"}, onlyC1: {"11", "25"}} {
		t.Run(compiler, func(t *testing.T) {
			onJDKs(t, versions, func(t *testing.T, jdk *testbed.Runtime) {
				s := betweenScenario("field", compiler)
				core := jdk.Crash(t, s).Path
				for _, target := range []string{core, packOf(t, core)} {
					got := askWhole(t, target)
					if want := fmt.Sprintf("bad read in Between.weigh (Between.java:%d)", s.Line(t, "weigh")); got.Verdict.Summary != want {
						t.Errorf("the summary is %q, want %q", got.Verdict.Summary, want)
					}
					frames := got.crashed(t).atFault(t)
					if inner, outer := frames[0], frames[1]; !inner.Inlined || inner.Approximate || outer.Approximate || outer.Line != s.Line(t, "via-field") {
						t.Errorf("the frames are %+v", frames[:2])
					}
				}
			})
		})
	}
}

// C1 counts the read to the record of the line after it.
func TestRecordsBetweenSafepointsAreNoProof(t *testing.T) {
	s := betweenScenario("address", onlyC1, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
	got := askWhole(t, testbed.JDK(t, "17").Crash(t, s).Path)
	if f := got.crashed(t).atFault(t)[0]; f.name() != "Between.viaAddress" || f.Line != 0 || !f.Approximate {
		t.Errorf("the frame at fault is %+v", f)
	}
}

func TestFaultInCodeThatTheProgramCalledIsNotTheJVMsOwn(t *testing.T) {
	text := testbed.Run(t, testbed.JDK(t, "17").Crash(t, crashScenario("stub")).Path).Stdout
	if !regexp.MustCompile(`SIGSEGV, write to .* in (generated code|the JVM), called from Java\n`).MatchString(text) {
		t.Errorf("the fault is not put down to its caller:\n%s", text)
	}
}
