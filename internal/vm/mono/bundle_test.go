package mono_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/testbed"
)

const makeBundle = `mkbundle --simple --no-machine-config --no-config --nodeps -o bundled --runtime $RUNTIME_HOME/bin/mono-sgen \
	-L $RUNTIME_HOME/lib/mono/4.5 crashes.exe $RUNTIME_HOME/lib/mono/4.5/mscorlib.dll; mv crashes.exe loose`

// bundled is the scenario crashes as one file, which is the runtime with the assemblies appended.
func bundled(mono *testbed.Runtime, args ...string) testbed.Scenario {
	s := crashes(args...)
	s.Script, s.Command, s.Env = makeBundle, []string{"bundled"}, []string{"LD_LIBRARY_PATH=.:" + mono.Home + "/lib"}
	return s
}

// withoutFileList returns a copy of a core as the kernel writes it when NT_FILE would be too long.
func withoutFileList(t *testing.T, core *testbed.Core) string {
	t.Helper()
	if core.ByGDB {
		t.Skip("gdb leaves out the segments that the list stands in for")
	}
	data, path := ciltest.Read(t, core.Path), filepath.Join(t.TempDir(), "core")
	note := bytes.Index(data, []byte("ELIFCORE\x00"))
	if note < 0 {
		t.Fatal("the core has no NT_FILE")
	}
	copy(data[note:], "NONE")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantWaiting checks that a target of crashes("filter"), and its pack, have their names.
func wantWaiting(t *testing.T, pid int, args ...string) {
	t.Helper()
	for _, target := range [][]string{args, {packOf(t, args...)}} {
		got := whole(t, append([]string{"triage"}, target...)...)
		wantFrames(t, got.tid(t, pid), "* System.Console.ReadLine()*", at(t, crashes(), "jit Acme.Crashes.Wait()", "wait"))
		got.thread(t, "Finalizer")
	}
}

func TestBundledProgram(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		crash := whole(t, "triage", mono.Crash(t, bundled(mono, "layers")).Path).Verdict
		wantText(t, "summary", crash.Summary, at(t, crashes(), "null write in poke, called from Acme.Crashes.Confirm (Crashes.cs", "confirm")+")")

		process := mono.Start(t, bundled(mono, "filter"))
		wantWaiting(t, process.Pid, strconv.Itoa(process.Pid))
		captured := filepath.Join(t.TempDir(), "captured")
		testbed.Run(t, "capture", strconv.Itoa(process.Pid), "-o", captured)
		wantWaiting(t, process.Pid, captured)
		core := process.Core(t)
		wantWaiting(t, core.Pid, core.Path)
		wantWaiting(t, core.Pid, withoutFileList(t, core))
	})
}

// The next build of a bundle has the same build id, and the same mscorlib.
func TestAnotherBundleIsRefused(t *testing.T) {
	mono := testbed.Mono(t, "6.8")
	s := bundled(mono, "filter")
	core, saved := mono.Start(t, s).Core(t), t.TempDir()
	s.Script = "sed -i s/Wait\\(/Rest\\(/ Crashes.cs; mcs -debug -unsafe -out:crashes.exe Crashes.cs; " + s.Script
	program := filepath.Join(core.Dir, "bundled")
	copyFile(t, program, filepath.Join(saved, "bundled"))
	copyFile(t, filepath.Join(mono.Build(t, s), "bundled"), program)
	for _, target := range []string{core.Path, withoutFileList(t, core)} {
		got := testbed.JSON[answer](t, "stacks", target)
		wantText(t, "gaps", fmt.Sprint(got.Gaps),
			"*bundled was refused: it is another build: it lacks the target's crashes.exe*--symbols with a folder that holds the build of bundled into which*")
		for _, frame := range got.tid(t, core.Pid).Frames {
			if frame.Function == "Rest" {
				t.Errorf("a name is from the other build: %s", spell(frame))
			}
		}
		wantWaiting(t, core.Pid, target, "--symbols", saved)
	}
}

func TestCoreWithNoFileList(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core, saved := mono.Start(t, crashes("filter")).Core(t), t.TempDir()
		unlisted := withoutFileList(t, core)
		wantWaiting(t, core.Pid, unlisted)

		if err := os.Rename(filepath.Join(core.Dir, "crashes.exe"), filepath.Join(saved, "crashes.exe")); err != nil {
			t.Fatal(err)
		}
		wantText(t, "gaps", fmt.Sprint(testbed.JSON[answer](t, "stacks", unlisted).Gaps),
			"*/crashes.exe was not found*--symbols with a folder that holds the build of crashes.exe with MVID*")
		wantWaiting(t, core.Pid, unlisted, "--symbols", saved)
	})
}
