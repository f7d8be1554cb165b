package hotspot_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/report"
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
		testbed.SkipMiddleJDK(t, jdk, "17")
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

func TestFaultAtAnImplicitCheckKeepsItsLine(t *testing.T) {
	for compiler, versions := range map[string][]string{onlyC2: {"8", "17", "25"}, onlyC1: {"11", "25"}} {
		t.Run(compiler, func(t *testing.T) {
			onJDKs(t, versions, func(t *testing.T, jdk *testbed.Runtime) {
				s := betweenScenario("field", compiler)
				core := jdk.Crash(t, s).Path
				for _, target := range []string{core, testbed.Pack(t, core)} {
					got := askWhole(t, target)
					want := fmt.Sprintf(": bad read in Between.weigh (Between.java:%d)", s.Line(t, "weigh"))
					if summary := got.Verdict.Summary; !strings.HasSuffix(summary, want) || !strings.Contains(summary, "Between$Parcel.inner") {
						t.Errorf("the summary is %q, want the field and %q", summary, want)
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

// dumpedLines returns the line of each method that has a frame in an HPROF file.
func dumpedLines(t *testing.T, path string) map[string]int32 {
	t.Helper()
	const tagString, tagFrame, idSize = 1, 4, 8
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	texts, lines := map[uint64]string{}, map[string]int32{}
	file := mem.NewCursor(data, binary.BigEndian)
	file.Bytes(bytes.IndexByte(data, 0) + 1 + 4 + 8)
	for file.Left() > 0 && file.Err() == nil {
		tag, _, body := file.U8(), file.U32(), file.Bytes(int(file.U32()))
		switch tag {
		case tagString:
			texts[binary.BigEndian.Uint64(body)] = string(body[idSize:])
		case tagFrame:
			lines[texts[binary.BigEndian.Uint64(body[idSize:])]] = int32(binary.BigEndian.Uint32(body[4*idSize+4:]))
		}
	}
	return lines
}

func TestHeapDumpHasNoGuessedFrame(t *testing.T) {
	const unknownLine = -1
	s, dump := betweenScenario("address", onlyC2), filepath.Join(t.TempDir(), "heap.hprof")
	testbed.Run(t, "heap", "dump", testbed.JDK(t, "17").Crash(t, s).Path, "-o", dump)
	lines := dumpedLines(t, dump)
	if _, guessed := lines["bystander"]; guessed || lines["viaAddress"] != unknownLine || int(lines["main"]) != s.Line(t, "main") {
		t.Errorf("the frames are at %v", lines)
	}
}

func TestDataThatReadsAsAHeaderIsNoObject(t *testing.T) {
	core := testbed.JDK(t, "17").Crash(t, betweenScenario("address", onlyC2)).Path
	var array report.Addr
	for _, f := range testbed.JSON[report.Stacks](t, "stacks", core, "--locals", "--thread", "main").Threads[0].Frames {
		if i := slices.IndexFunc(f.Locals, func(v report.Variable) bool { return v.Name == "mimic" }); i >= 0 {
			array = f.Locals[i].Address
		}
	}
	const header, element = 16, 8
	place := testbed.JSON[report.What](t, "what", core, (array + header + 10*element).String()).Places[0]
	if array == 0 || place.Start != array || strings.Contains(place.Summary, "probably") {
		t.Errorf("element 10 of the array at %v is %q at %v", array, place.Summary, place.Start)
	}
}
