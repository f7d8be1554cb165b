package crashtest

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var monoCrashes = testbed.Scenario{Dir: "csharp/crashes", NoThreadDump: true}

// monoReported wants both threads in the report. Mono leaves out one that is slow to answer.
var monoReported = testbed.Scenario{Dir: monoCrashes.Dir, Env: []string{"REPORTED=1"}, Check: func(core *testbed.Core) error {
	paths, _ := filepath.Glob(filepath.Join(core.Dir, "mono_crash.*.json"))
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil && bytes.Count(data, []byte(`"unmanaged_frames"`)) > 1 {
			return nil
		}
	}
	return errors.New("no report has the stacks of two threads")
}}

// monoReportOf returns the mono_crash file beside a core. Debian's Mono is built without them.
func monoReportOf(t *testing.T, core *testbed.Core) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(core.Dir, "mono_crash.*.json"))
	if len(paths) != 1 {
		t.Fatalf("the crash left the reports %v", paths)
	}
	return paths[0]
}

// methodsAtFault lists the managed frames of the crashed thread that someone wrote.
func methodsAtFault(answer report.Triage) (methods []string) {
	for _, thread := range answer.Threads {
		for _, frame := range thread.Frames {
			if thread.FrameAtFault() >= 0 && frame.Managed() && (frame.Wrapper == "" || frame.NativeMethod) {
				methods = append(methods, frame.Name()+" "+frame.Source())
			}
		}
	}
	return methods
}

func TestMonoReportsAgreeWithTheCore(t *testing.T) {
	t.Parallel()
	const inPoke, main = "poke or a function that it calls", `Acme.Crashes.Main`
	for mode, c := range map[string]struct {
		json, console string
		// named says that the console tells the core's cause.
		named bool
	}{
		"layers": {"bad memory access in " + inPoke + ", called from Acme.Crashes.Confirm", "bad memory access in poke, called from Acme.Crashes.Confirm", false},
		"bus":    {"bad memory access in read_past_file or .*" + main, "bad memory access in read_past_file, called from " + main, false},
		"jump":   {"call through a null pointer in call or .*" + main, "call through a null pointer in native code, called from Acme.Crashes.call", true},
		"abort":  {"fatal signal in give_up or .*" + main, "abort in libcrashes.so, called from give_up, called from " + main, true},
		"fatal":  {"fatal signal in complain or .*" + main, "failed assertion in complain, called from " + main, true},
		"jit":    {"bad memory access in native code, called from " + main, "bad memory access in poke, called from " + main, false},
	} {
		t.Run(mode, func(t *testing.T) {
			core := testbed.Mono(t, "6.12").Crash(t, monoReported.With(mode))
			want, got := testbed.JSON[report.Triage](t, core.Path), testbed.JSON[report.Triage](t, monoReportOf(t, core))
			wantCrash(t, got, c.json+` \(Crashes.cs:\d+\)`)
			if diff := cmp.Diff(methodsAtFault(want), methodsAtFault(got)); diff != "" || len(got.Gaps) > 0 || got.Target.Kind != model.TargetLog {
				t.Errorf("-core +report:\n%s%+v %+v", diff, got.Gaps, got.Target)
			}
			if got.Target.Runtime.Version != want.Target.Runtime.Version || got.Verdict.Signature == "" {
				t.Errorf("%+v %+v", got.Target.Runtime, got.Verdict)
			}
			for version, output := range map[string]string{"6.8": testbed.Mono(t, "6.8").Crash(t, monoCrashes.With(mode)).Output, "6.12": core.Output} {
				printed := testbed.JSON[report.Triage](t, saved(t, "out", output))
				wantCrash(t, printed, c.console)
				if c.named && printed.Verdict.Cause != want.Verdict.Cause || !c.named && printed.Verdict.Signal != "" || len(printed.Gaps) > 0 {
					t.Errorf("%s printed %+v %+v", version, printed.Verdict, printed.Gaps)
				}
			}
		})
	}
}

func TestMonoConsoleGivesOnlyAnAssertionAsTheMessage(t *testing.T) {
	t.Parallel()
	const assertion = "* Assertion at ledger.c:7, condition `total > 0' not met"
	output := testbed.Mono(t, "6.8").Crash(t, monoCrashes.With("fatal")).Output
	for before, want := range map[string]string{assertion: assertion, "the password is hunter2": ""} {
		got := testbed.JSON[report.Triage](t, saved(t, "out", strings.Replace(output, "the ledger is 42 short", before, 1)))
		if got.Verdict.Assertion != want {
			t.Errorf("after %q: %+v", before, got.Verdict)
		}
	}
}

func TestMonoReportFindsItsAssemblies(t *testing.T) {
	t.Parallel()
	core := testbed.Mono(t, "6.12").Crash(t, monoReported.With("layers"))
	file := func(name string) string { return readText(t, filepath.Join(core.Dir, name)) }
	alone := saved(t, "report.json", readText(t, monoReportOf(t, core)))
	bare := testbed.JSON[report.Triage](t, alone)
	wantCrash(t, bare, `bad memory access in native code, called from crashes.exe!0x06\w+`)
	if len(bare.Gaps) != 1 || !strings.Contains(bare.Gaps[0].What, "crashes.exe") || !strings.Contains(string(bare.Gaps[0].Fix), "--symbols") {
		t.Errorf("%+v", bare.Gaps)
	}
	root := filepath.Dir(saved(t, "x", "", "opt/shop/crashes.exe", file("crashes.exe"), "opt/shop/crashes.exe.mdb", file("crashes.exe.mdb")))
	for _, option := range []string{"--symbols", "--sysroot"} {
		wantCrash(t, testbed.JSON[report.Triage](t, alone, option, root), fmt.Sprintf(`.*Acme.Crashes.Confirm \(Crashes.cs:%d\)`, monoCrashes.Line(t, "confirm")))
		found := testbed.JSON[report.Modules](t, "modules", alone, option, root).Domains[0].Assemblies
		if len(found) != 1 || !strings.HasSuffix(found[0].SymbolFile, "opt/shop/crashes.exe.mdb") {
			t.Errorf("%+v", found)
		}
	}
	page := filepath.Join(t.TempDir(), "page.html")
	if result := testbed.Run(t, "report", alone, "--symbols", root, "-o", page); result.ExitCode != 0 || strings.Contains(readText(t, page), "pid 0") {
		t.Errorf("%+v", result)
	}
	other := monoReportOf(t, testbed.Mono(t, "6.12").Crash(t, monoReported.With("bus")))
	groups := testbed.JSON[report.Groups](t, "group", alone, monoReportOf(t, core), other, "--symbols", root).Groups
	if counts := report.Each(groups, func(g report.Group) int { return g.Count }); !slices.Equal(counts, []int{2, 1}) {
		t.Errorf("%+v", groups)
	}
}

func TestMonoReportsAsPeopleSendThem(t *testing.T) {
	t.Parallel()
	core := testbed.Mono(t, "6.12").Crash(t, monoReported.With("layers"))
	read := func(text string) report.Triage {
		return testbed.JSON[report.Triage](t, saved(t, "pasted", text), "--symbols", core.Dir)
	}
	prefixed := func(prefix string) func(string) string {
		return func(text string) string { return regexp.MustCompile(`(?m)^`).ReplaceAllString(text, prefix) }
	}
	json := readText(t, monoReportOf(t, core))
	for _, text := range []string{json, core.Output} {
		want := read(text)
		for name, vary := range map[string]func(string) string{
			"CRLF":       func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
			"CR":         func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
			"fenced":     func(text string) string { return "It said {this}:\n```json\n" + text + "\n```\nAny idea?" },
			"timestamps": prefixed("[2031-01-02 03:04:05] shop[7]: "),
			"quoted":     prefixed("> "),
			"odd name":   func(text string) string { return strings.Replace(text, `"Finalizer"`, `"a "b" {c} \"`, 1) },
			"from a page": func(text string) string {
				return strings.ReplaceAll(html.EscapeString(text), "&#34;", "&quot;")
			},
			"UTF-16": func(text string) string {
				wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
				return wide
			},
		} {
			got := read(vary(text))
			if got.Verdict.Summary != want.Verdict.Summary || !slices.Equal(methodsAtFault(got), methodsAtFault(want)) || len(got.Threads) != len(want.Threads) || len(got.Gaps) > 0 {
				t.Errorf("%s: got %+v %+v, want %+v", name, got.Verdict, got.Gaps, want.Verdict)
			}
		}
	}
	whole := methodsAtFault(read(json))
	crashed := strings.Index(json, `"crashed" : true`)
	for _, end := range []int{crashed, crashed + 1200, len(json) - 20} {
		cut := read(json[:end])
		if got := methodsAtFault(cut); len(cut.Gaps) == 0 || cut.Verdict.Kind != model.VerdictCrash || !slices.Equal(got, whole[:len(got)]) {
			t.Errorf("cut at %d: %+v %v %+v", end, cut.Verdict, got, cut.Gaps)
		}
	}
}
