package mono_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func assembly(t *testing.T, domain report.Domain, name string) report.Assembly {
	t.Helper()
	i := slices.IndexFunc(domain.Assemblies, func(a report.Assembly) bool { return a.Name == name })
	if i < 0 {
		t.Fatalf("no %s in %+v", name, domain)
	}
	return domain.Assemblies[i]
}

func TestModules(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, frames(testbed.MDB))
		got := testbed.JSON[report.Modules](t, "modules", core.Path)
		if len(got.Gaps) > 0 || len(got.Domains) != 2 || *got.DebugEnabled {
			t.Fatalf("want two domains, the third being unloaded, no gaps and no --debug: %+v, %+v", got.Loaded, got.Gaps)
		}
		root, kept := got.Domains[0], got.Domains[1]
		if root.Name != "frames.exe" || kept.Name != "kept" || kept.ID != 2 {
			t.Errorf("domains: %+v", got.Domains)
		}
		mvid, _ := ciltest.Open(t, filepath.Join(core.Dir, "frames.exe")).MVID()
		program, plugin := assembly(t, kept, "frames.exe"), assembly(t, root, "plugin.dll")
		wantText(t, "MVID", program.MVID, mvid.String())
		wantText(t, "symbol file", program.SymbolFile, "*/frames.exe.mdb")
		wantText(t, "AOT image", assembly(t, root, "mscorlib.dll").AOTImage, "*/mscorlib.dll.so")
		if plugin.Origin != model.FromBytes || !plugin.SymbolsInTarget || plugin.Symbols != "mdb" || program.AOTImage != "" {
			t.Errorf("plugin: %+v; program: %+v", plugin, program)
		}
		wantText(t, "text", testbed.Run(t, "modules", core.Path).Stdout, "*Domain 2, kept*"+mvid.String()+"*is not enabled*")

		debug := frames(testbed.MDB).WithFlags("--debug")
		debug.NoThreadDump = false
		if !*testbed.JSON[report.Modules](t, "modules", mono.Idle(t, debug).Path).DebugEnabled {
			t.Error("--debug was not noticed")
		}
	})
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	_ = os.Remove(to) // a new file, as a deployment makes
	if err := os.WriteFile(to, ciltest.Read(t, from), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnotherBuildIsRefused(t *testing.T) {
	mono, s := testbed.Mono(t, "6.8"), crashes("filter")
	core, saved := mono.Start(t, s).Core(t), t.TempDir()
	other := mono.Build(t, testbed.Scenario{Dir: s.Dir, Script: "sed -i 's/Wait(/Rest(/' Crashes.cs && mcs -debug -out:crashes.exe Crashes.cs"})
	caller := func(args ...string) (report.Frame, string) {
		got := testbed.JSON[answer](t, append([]string{"stacks", core.Path}, args...)...)
		var gaps []string
		for _, gap := range got.Gaps {
			gaps = append(gaps, gap.Why)
		}
		thread := got.tid(t, core.Pid)
		wantFrames(t, thread, "aot System.Console.ReadLine()")
		return thread.Frames[slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Function == "ReadLine" && f.Class == "System.Console" })+1],
			strings.Join(gaps, "\n")
	}
	replace := func(name string) {
		copyFile(t, filepath.Join(core.Dir, name), filepath.Join(saved, name))
		copyFile(t, filepath.Join(other, name), filepath.Join(core.Dir, name))
	}

	replace("crashes.exe.mdb")
	frame, gaps := caller()
	wantText(t, "with other symbols, the frame", spell(frame), "jit Acme.Crashes.Wait()")
	wantText(t, "the gap", gaps, "*crashes.exe.mdb was refused*MVID*")

	replace("crashes.exe")
	frame, gaps = caller()
	if frame.Line != 0 || frame.Function != "" && frame.Function != "Wait" { // a core may hold the first page of the true one
		t.Errorf("with another assembly, the frame is %s", spell(frame))
	}
	wantText(t, "the gap", gaps, "*crashes.exe was refused*another build*")

	frame, gaps = caller("--symbols", saved)
	wantText(t, "with --symbols, the frame", spell(frame), at(t, s, "jit Acme.Crashes.Wait()", "wait"))
	wantText(t, "the gaps", gaps, "")
}

// Without the runtime and the AOT image, a stack goes on from where managed code last called out.
func TestRuntimeFilesAreMissing(t *testing.T) {
	mono, s := testbed.Mono(t, "6.12"), crashes("filter")
	s.Script = "cp $RUNTIME_HOME/bin/mono-sgen .; mono --aot crashes.exe"
	s.Command = []string{"mono-sgen", "crashes.exe"}
	s.Env = []string{"LD_LIBRARY_PATH=" + mono.Home + "/lib", "MONO_PATH=" + mono.Home + "/lib/mono/4.5"}
	core := mono.Start(t, s).Core(t)
	for _, name := range []string{"mono-sgen", "crashes.exe.so"} {
		if err := os.Remove(filepath.Join(core.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	got := testbed.JSON[answer](t, "stacks", core.Path)
	main := got.tid(t, core.Pid)
	if main.Complete || len(got.Gaps) == 0 || main.ID != 1 {
		t.Errorf("nothing is said to be lost: %+v", got.Gaps)
	}
	main.Complete = true
	wantFrames(t, main, "jit (managed-to-native) System.IO.MonoIO.Read*", "aot System.Console.ReadLine()*", "aot 0x*")
}

func TestUnknownLayoutGivesNativeStacks(t *testing.T) {
	core := testbed.Native(t).Idle(t, testbed.Scenario{Dir: "c/impostor", CFlags: []string{"-rdynamic"}})
	got := testbed.JSON[answer](t, "stacks", core.Path)
	wantFrames(t, got.tid(t, core.Pid), "native main:*")
	if len(got.Gaps) != 1 {
		t.Fatalf("gaps: %+v", got.Gaps)
	}
	wantText(t, "the gap", got.Gaps[0].Why, "the layout of Mono in impostor could not be established: no root domain was found")
}
