package testbed_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"corewalk/internal/testbed"
)

func wantCore(t *testing.T, core *testbed.Core) {
	t.Helper()
	file, err := elf.Open(core.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Type != elf.ET_CORE {
		t.Errorf("%s is of type %v", core.Path, file.Type)
	}
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}

func TestJava(t *testing.T) {
	hello := testbed.Scenario{Dir: "java/hello"}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		idle := jdk.Idle(t, hello)
		wantCore(t, idle)
		wantText(t, "jstack", idle.ThreadDump, fmt.Sprintf("Hello.main(Hello.java:%d)", hello.Line(t, "read")))

		crash := jdk.Crash(t, hello.With("crash"))
		wantCore(t, crash)
		wantText(t, "the output", crash.Output, "libhello.so")
		if _, err := os.Stat(jdk.Binary); err != nil {
			t.Error(err)
		}
	})
}

func TestMono(t *testing.T) {
	hello := testbed.Scenario{Dir: "csharp/hello"}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		idle := mono.Idle(t, hello)
		wantCore(t, idle)
		wantText(t, "the thread dump", idle.ThreadDump, "Hello.Main")

		crash := mono.Crash(t, hello.With("crash"))
		wantCore(t, crash)
		wantText(t, "the output", crash.Output, "SIGSEGV")

		if hasSection(t, mono.Binary, ".symtab") || !hasSection(t, mono.DebugFile(t), ".debug_info") {
			t.Error("the symbols belong in the debug file alone")
		}
	})
}

func hasSection(t *testing.T, path, name string) bool {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	return file.Section(name) != nil
}

func TestPortablePDB(t *testing.T) {
	dir := testbed.Mono(t, "6.8").Build(t, testbed.Scenario{Dir: "csharp/hello", Symbols: testbed.PortablePDB})
	pdb, err := os.ReadFile(filepath.Join(dir, "hello.pdb"))
	if err != nil || !strings.HasPrefix(string(pdb), "BSJB") {
		t.Errorf("no portable PDB in %s: %v", dir, err)
	}
}

func TestCSharpLibraries(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "parts")
	err := os.CopyFS(dir, fstest.MapFS{
		"Main.cs":        {Data: []byte(`class P { static void Main() { System.Console.WriteLine(Part.Six * Raw.Seven()); } }`)},
		"Plugin/Part.cs": {Data: []byte(`public class Part { public static int Six = 6; }`)},
		"Raw.il": {Data: []byte(`.assembly extern mscorlib {} .assembly Raw {}
			.class public Raw extends [mscorlib]System.Object { .method public static int32 Seven() { ldc.i4.7 ret } }`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		scenario := testbed.Scenario{Dir: dir, Script: "mv parts.exe moved.exe", Command: []string{"mono", "moved.exe"}, NoReady: true}
		process := mono.Start(t, scenario)
		if state := process.Wait(t); !state.Success() || process.Output() != "42\n" {
			t.Errorf("%v: %s", state, process.Output())
		}
	})
}

// TestMissingRuntime runs another of these tests as on a machine that has no micromamba.
func TestMissingRuntime(t *testing.T) {
	testbed.Native(t)
	dir := t.TempDir()
	for _, tool := range []string{"gcc", "gdb"} {
		if err := os.Symlink(testbed.Tool(t, tool, tool), filepath.Join(dir, tool)); err != nil {
			t.Fatal(err)
		}
	}
	skips := filepath.Join(dir, "skips")
	run := func(ci string) error {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestJava$/^jdk-8$")
		cmd.Env = []string{"PATH=" + dir, "COREWALK_CACHE=" + dir, "COREWALK_CORES=" + dir, "COREWALK_SKIPS=" + skips, "CI=" + ci}
		return cmd.Run()
	}
	if run("true") == nil {
		t.Error("the test passed in CI")
	}
	if err := run(""); err != nil {
		t.Errorf("the test failed outside CI: %v", err)
	}
	if named, err := os.ReadFile(skips); string(named) != "jdk-8: micromamba is not installed\n" {
		t.Errorf("the skips are %q, %v", named, err)
	}
}

func TestCoreIsTakenOnce(t *testing.T) {
	native, hello := testbed.Native(t), testbed.Scenario{Dir: "c/hello"}
	first, again, other := native.Idle(t, hello), native.Idle(t, hello), native.Crash(t, hello.With("crash"))
	if first.Pid != again.Pid || first.Pid == other.Pid {
		t.Errorf("pids %d, %d and %d: want only the first two equal", first.Pid, again.Pid, other.Pid)
	}
}

func TestCoresByGDB(t *testing.T) {
	native, hello := testbed.Native(t), testbed.Scenario{Dir: "c/hello", Gcore: true}
	crash := native.Crash(t, hello.With("crash"))
	stack := native.Run(t, crash.Dir, "gdb", "-batch", "-nx", "-ex", "bt", "hello", crash.Path)
	wantText(t, "the stack", stack, fmt.Sprintf("hello.c:%d", hello.Line(t, "fault")))
	wantCore(t, native.Idle(t, hello))
}

func TestLiveProcess(t *testing.T) {
	var process *testbed.Process
	t.Run("running", func(t *testing.T) {
		process = testbed.JDK(t, "17").Start(t, testbed.Scenario{Dir: "java/hello", Env: []string{"ONLY=this"}})
		process.Send(t, "again")
		if got := process.WaitFor(t, "hello"); got != "hello again" {
			t.Errorf("the program answered %q", got)
		}
		wantText(t, "jcmd", process.Jcmd(t, "VM.version"), "JDK 17")
		env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", process.Pid))
		if err != nil || strings.TrimPrefix(string(env), "MALLOC_ARENA_MAX=2\x00") != "ONLY=this\x00" {
			t.Errorf("the environment is %q, %v", env, err)
		}
	})
	if process != nil && process.Alive() {
		t.Error("the program outlived its test")
	}
}

func TestUnstableRunsOnItsOwnLibc(t *testing.T) {
	programs := map[string]func(*testing.T) *testbed.Process{
		"native": func(t *testing.T) *testbed.Process {
			return testbed.NativeNewGlibc(t).Start(t, testbed.Scenario{Dir: "c/hello"})
		},
		"jdk-27": func(t *testing.T) *testbed.Process {
			return testbed.JDK(t, "27").Start(t, testbed.Scenario{Dir: "java/hello"})
		},
	}
	for name, start := range programs {
		t.Run(name, func(t *testing.T) {
			maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", start(t).Pid))
			if err != nil {
				t.Fatal(err)
			}
			wantText(t, "the map", string(maps), "/libc.so.6")
			for line := range strings.Lines(string(maps)) {
				if strings.Contains(line, "-linux-gnu/") && !strings.Contains(line, "/unstable/") {
					t.Errorf("a library of the system is mapped: %s", line)
				}
			}
		})
	}
}
