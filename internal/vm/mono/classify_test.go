package mono_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// runAs runs a scenario's assembly with a copy of the runtime that has some name.
func runAs(name string, mono *testbed.Runtime, s testbed.Scenario, assembly string) testbed.Scenario {
	s.Script, s.Command = "mkdir bin; ln -s $RUNTIME_HOME/lib lib; cp $RUNTIME_HOME/bin/mono-sgen bin/"+name, []string{"bin/" + name, assembly}
	s.Env = []string{"LD_LIBRARY_PATH=.:" + mono.Home + "/lib"}
	return s
}

// conclusions spells what triage makes of a target, less what differs between two runs: numbers, and the order of threads.
func conclusions(t *testing.T, target, name string) string {
	t.Helper()
	got := testbed.JSON[answer](t, "triage", target)
	lines := []string{fmt.Sprint(got.Verdict.Kind, " ", got.Verdict.Summary, got.Gaps)}
	for _, thread := range got.Threads {
		var origins []model.Origin
		for _, frame := range thread.Frames {
			origins = append(origins, frame.Origin)
			if frame.Module == name && frame.Origin != model.OriginRuntime {
				t.Errorf("a frame of %s is the %s's: %s", name, frame.Origin, spell(frame))
			}
		}
		lines = append(lines, fmt.Sprint(thread.Name, " ", thread.Duty, " ", slices.Compact(origins)))
	}
	slices.Sort(lines)
	return regexp.MustCompile(`0x\w+|\d+`).ReplaceAllString(strings.ReplaceAll(strings.Join(lines, "\n"), name, "NAME"), "N")
}

func TestRenamedRuntimeGetsTheSameTriage(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for want, coreAs := range map[string]func(name string) *testbed.Core{
			"crash null write": func(name string) *testbed.Core {
				return mono.Crash(t, runAs(name, mono, crashes("layers"), "crashes.exe"))
			},
			"deadlock ": func(name string) *testbed.Core {
				return mono.Idle(t, runAs(name, mono, locks("deadlock"), "locks.exe"))
			},
		} {
			usual, renamed := conclusions(t, coreAs("mono-sgen").Path, "mono-sgen"), coreAs("billing").Path
			wantText(t, "the usual triage", usual, "*"+want+"*")
			wantText(t, "the renamed runtime's triage", conclusions(t, renamed, "billing"), usual)
			wantText(t, "its pack's triage", conclusions(t, packOf(t, renamed), "billing"), usual)
		}
	})
}

// This host exports all that the driver does, mono_main too, but does not run that.
func TestStaticHostKeepsItsOwnFrames(t *testing.T) {
	s := host("-rdynamic " + staticRuntime)
	core := testbed.Mono(t, "6.12").Crash(t, s.With("crash")).Path
	for _, target := range []string{core, packOf(t, core)} {
		got := whole(t, "triage", target)
		wantText(t, "summary", got.Verdict.Summary, "null write in serve, called from Embedded.Main (Embedded.cs:*")
		frames := got.tid(t, got.Verdict.TID).Frames
		for function, want := range map[string]model.Origin{
			"serve": model.OriginApplication, "main": model.OriginApplication, "mono_runtime_invoke": model.OriginRuntime,
		} {
			if i := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function == function }); i < 0 || frames[i].Origin != want {
				t.Errorf("%s is not a frame of the %s: %+v", function, want, frames)
			}
		}
	}
}

// A library whose file is missing shows no exports, and this one's name says nothing either.
func TestRenamedLibraryThatIsMissing(t *testing.T) {
	s := host("-L. -Wl,-rpath-link,$RUNTIME_HOME/lib -Wl,-rpath,$RUNTIME_HOME/lib -l:libmonosgen-2.0.so.1")
	s.Script = "cp $RUNTIME_HOME/lib/libmonosgen-2.0.so.1 libengine.so; ln -s libengine.so libmonosgen-2.0.so.1\n" + s.Script
	s.Env = []string{"LD_PRELOAD=./libengine.so"}
	core := testbed.Mono(t, "6.12").Start(t, s).Core(t)
	if err := os.Remove(filepath.Join(core.Dir, "libengine.so")); err != nil {
		t.Fatal(err)
	}
	got := testbed.JSON[answer](t, "stacks", core.Path)
	wantText(t, "gaps", fmt.Sprint(got.Gaps), "*libengine.so was not found*")
	if !slices.ContainsFunc(got.tid(t, core.Pid).Frames, func(f report.Frame) bool { return f.Name() == "Embedded.Main" }) {
		t.Errorf("no managed frame: %+v", got.Threads)
	}
}
