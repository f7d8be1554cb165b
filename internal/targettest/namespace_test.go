//go:build linux

package targettest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
)

// unshare returns the path of that program, if this machine lets it make namespaces.
func unshare(t *testing.T) string {
	t.Helper()
	program := testbed.Tool(t, "util-linux", "unshare")
	if output, err := exec.Command(program, "-Urmpf", "mount", "-t", "tmpfs", "none", t.TempDir()).CombinedOutput(); err != nil {
		testbed.Skip(t, "user namespaces", string(output))
	}
	return program
}

// elsewhere runs corewalk as on another machine: one that lacks some folders, but has a copy of
// them under the folder that SYSROOT stands for in args.
func elsewhere(t *testing.T, absent []string, args ...string) testbed.Result {
	t.Helper()
	root, script := t.TempDir(), "set -e\n"
	for _, folder := range absent {
		script += fmt.Sprintf("mkdir -p '%[1]s%[2]s'; mount --bind '%[2]s' '%[1]s%[2]s'; mount -t tmpfs none '%[2]s'\n", root, folder)
	}
	if i := slices.Index(args, "SYSROOT"); i >= 0 {
		args[i] = root
	}
	program := unshare(t)
	return testbed.RunWith(t, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = program, append([]string{program, "-Urm", "sh", "-c", script + `exec "$@"`, "sh"}, cmd.Args...)
	}, append(args, "--format=json")...)
}

func TestRuntimeIsMovedOrDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		runtime func(testing.TB, string) *testbed.Runtime
		version string
		// needs is a file that the core can't do without.
		needs string
	}{
		"jdk-8":     {testbed.JDK, "8", "libjvm.so"},
		"jdk-21":    {testbed.JDK, "21", ""},
		"mono-6.12": {testbed.Mono, "6.12", "mono-sgen"},
	} {
		t.Run(name, func(t *testing.T) {
			rt := test.runtime(t, test.version)
			core := rt.Crash(t, vault(rt, "crash")).Path
			here := testbed.Run(t, "stacks", core, "--format=json")
			decode(t, here).requireVault(t)
			home, err := filepath.EvalSymlinks(rt.Home)
			must(t, err)
			sameAnswer(t, "with --sysroot", here, elsewhere(t, []string{home}, "stacks", core, "--sysroot", "SYSROOT"))

			deleted := elsewhere(t, []string{home}, "stacks", core)
			if test.needs == "" {
				if diff := cmp.Diff(decode(t, here).outline(), decode(t, deleted).outline()); diff != "" || deleted.ExitCode != 0 {
					t.Errorf("with no JDK: exit code %d, gaps %v\n%.3000s", deleted.ExitCode, decode(t, deleted).Gaps, diff)
				}
			} else if gaps := fmt.Sprint(decode(t, deleted).Gaps); deleted.ExitCode != 3 || !strings.Contains(gaps, test.needs) || !strings.Contains(gaps, "--sysroot") {
				t.Errorf("with no runtime: exit code %d, gaps %s", deleted.ExitCode, gaps)
			}
		})
	}
}

// contain starts the vault as pid 1 of new namespaces, in a folder that exists only there. It returns
// the vault's pid as seen from outside.
func contain(t *testing.T, rt *testbed.Runtime) (running *testbed.Process, pid string) {
	t.Helper()
	s, start := vault(rt, "wait"), rt.Bin("mono")+" vault.exe"
	if isJDK(rt) {
		start = rt.Bin("java") + " -Xmx64m -XX:-UsePerfData -Djava.library.path=. Vault"
	}
	s.Args, s.Flags = nil, nil
	s.Command = []string{unshare(t), "-Urmpf", "--kill-child", "/bin/sh", "-c", `
		PATH=/usr/bin:/bin; set -e
		mkdir app small; mount -t tmpfs none app; mount -t tmpfs -o size=16k none small
		cp *.* app; cd app; exec ` + start}
	running = rt.Start(t, s)
	return running, strings.TrimSpace(string(read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", running.Pid))))
}

func TestContainer(t *testing.T) {
	bothRuntimes(t, func(t *testing.T, rt *testbed.Runtime) {
		running, pid := contain(t, rt)
		live := ask(t, "stacks", pid)
		live.requireVault(t)
		if !slices.ContainsFunc(live.Threads, func(th thread) bool { return th.TID == 1 }) {
			t.Error("no thread has the id 1")
		}
		if chosen := ask(t, "stacks", pid, "--thread", pid).Threads; len(chosen) != 1 || chosen[0].TID != 1 {
			t.Errorf("the host's id of the first thread chooses %+v", chosen)
		}
		core := filepath.Join(t.TempDir(), "core")
		succeed(t, "capture", pid, "-o", core)
		ask(t, "stacks", core, "--sysroot", "/proc/"+pid+"/root").requireVault(t)
		if alone := ask(t, "stacks", core); len(alone.Gaps) > 0 {
			t.Errorf("without the container's files, the capture has gaps %v", alone.Gaps)
		}

		small := "/proc/" + pid + "/root" + running.Dir + "/small"
		for _, command := range []string{"capture", "pack"} {
			result := testbed.Run(t, command, pid, "-o", small+"/out")
			if left, _ := filepath.Glob(small + "/*"); result.ExitCode != 1 || !strings.Contains(result.Stderr, "no space") || len(left) > 0 {
				t.Errorf("%s on a full disk: exit code %d, %q, leaving %v", command, result.ExitCode, result.Stderr, left)
			}
		}
		running.Send(t, "")
		if state := running.Wait(t); !state.Success() {
			t.Errorf("the program ended with %v", state)
		}
	})
}

func TestLibraryWasUpgraded(t *testing.T) {
	native := testbed.Native(t)
	s := testbed.Scenario{Dir: "c/modules", CFlags: []string{"-Wl,--build-id=none"}}
	running := native.Start(t, s)
	s.CFlags = append(s.CFlags, "-DLONGER")
	native.Run(t, running.Dir, "install", native.Build(t, s)+"/libpart.so", "libpart.so")
	native.Run(t, running.Dir, "rm", "modules")

	pid := strconv.Itoa(running.Pid)
	stacks := ask(t, "stacks", pid)
	if !slices.ContainsFunc(stacks.Threads[0].Frames, func(f frame) bool { return f.Function == "main" && f.Line > 0 }) || len(stacks.Gaps) > 0 {
		t.Errorf("the deleted program has stack %+v", stacks)
	}
	type module struct{ Name, File string }
	for _, m := range testbed.JSON[struct{ Modules []module }](t, "modules", pid).Modules {
		if m.Name == "libpart.so" && strings.HasSuffix(m.File, "libpart.so") {
			t.Errorf("the new build %s was taken for the loaded one", m.File)
		}
	}
}

// JDK 8 leaves the read-only part of its class data, which has the names of classes, out of a core.
func TestClassDataArchiveIsIdentified(t *testing.T) {
	jdk := testbed.JDK(t, "8")
	const flags = "-XX:+UnlockDiagnosticVMOptions -XX:SharedArchiveFile="
	s := vault(jdk, "wait").WithFlags(strings.Fields(flags + "classes.jsa -Xshare:on")...)
	s.Script = "java -Xshare:dump " + flags + "classes.jsa && java -Xshare:dump -XX:SharedReadOnlySize=20m " + flags + "other.jsa"
	core := jdk.Start(t, s).Core(t)
	ask(t, "stacks", core.Path).requireVault(t)
	jdk.Run(t, core.Dir, "mv", "-f", "other.jsa", "classes.jsa")
	if gaps := fmt.Sprint(ask(t, "stacks", core.Path).Gaps); !core.ByGDB && !strings.Contains(gaps, "classes.jsa") {
		t.Errorf("with another archive, the gaps are %s", gaps)
	}
}
