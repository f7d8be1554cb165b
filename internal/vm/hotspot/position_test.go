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

// wantPlaced holds that the frames at fault include an inlined call and its caller, each at its line.
func wantPlaced(t *testing.T, jdk *testbed.Runtime, s testbed.Scenario, callee, calleeMark, caller, callerMark string) {
	t.Helper()
	core := jdk.Crash(t, s).Path
	for _, target := range []string{core, packOf(t, core)} {
		got := askWhole(t, target)
		frames := thread{Frames: got.crashed(t).atFault(t)}.find(t, callee, caller)
		inner, outer := frames[0], frames[1]
		if !inner.Inlined || inner.Approximate || outer.Approximate || inner.Line != s.Line(t, calleeMark) || outer.Line != s.Line(t, callerMark) {
			t.Errorf("the frames are %+v", frames)
		}
		if want := fmt.Sprintf("%s (Between.java:%d)", callee, inner.Line); !strings.HasSuffix(got.Verdict.Summary, want) {
			t.Errorf("the summary %q lacks %q", got.Verdict.Summary, want)
		}
	}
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
				wantPlaced(t, jdk, betweenScenario("field", compiler), "Between.weigh", "weigh", "Between.viaField", "via-field")
			})
		})
	}
}

func TestFaultWithARecordOfItsOwnKeepsItsLine(t *testing.T) {
	for compiler, version := range map[string]string{onlyC2: "21", onlyC1: "17"} {
		s := betweenScenario("address", compiler, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
		wantPlaced(t, testbed.JDK(t, version), s, "Between.readRaw", "raw", "Between.viaAddress", "via-address")
	}
}

func TestFaultInCodeThatTheProgramCalledIsNotTheJVMsOwn(t *testing.T) {
	text := testbed.Run(t, testbed.JDK(t, "17").Crash(t, crashScenario("stub")).Path).Stdout
	if !regexp.MustCompile(`SIGSEGV, write to .* in (generated code|the JVM), called from Java\n`).MatchString(text) {
		t.Errorf("the fault is not put down to its caller:\n%s", text)
	}
}
