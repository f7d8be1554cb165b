//go:build linux

package targettest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// functions returns each stack as one line.
func (a answer) functions() (stacks []string) {
	for _, th := range a.Threads {
		var names []string
		for _, f := range th.Frames {
			names = append(names, strings.TrimSuffix(f.Function, ".abi0"))
		}
		stacks = append(stacks, strings.Join(names, " "))
	}
	return stacks
}

// requireHealthy checks that a program at rest has whole stacks, among them one for each pattern: live, in a core and in a pack.
func requireHealthy(t *testing.T, running *testbed.Process, patterns ...string) {
	t.Helper()
	check := func(target string) {
		t.Helper()
		stacks := ask(t, "stacks", target).functions()
		for _, pattern := range patterns {
			if !slices.ContainsFunc(stacks, regexp.MustCompile(pattern).MatchString) {
				t.Fatalf("no stack of %s matches %s:\n%s", target, pattern, strings.Join(stacks, "\n"))
			}
		}
		succeed(t, "stacks", target)
		succeed(t, "triage", target)
	}
	awaitRest(t, running.Pid)
	check(strconv.Itoa(running.Pid))
	awaitRest(t, running.Pid)
	core, pack := running.Core(t).Path, filepath.Join(t.TempDir(), "pack")
	check(core)
	succeed(t, "pack", core, "-o", pack)
	check(pack)
}

// awaitRest returns once every thread of a process sleeps.
func awaitRest(t *testing.T, pid int) {
	t.Helper()
	tasks, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	must(t, err)
	for _, task := range tasks {
		for stat, _ := os.ReadFile(task); strings.Contains(string(stat), ") R "); stat, _ = os.ReadFile(task) {
			runtime.Gosched()
		}
	}
}

func TestGoLibrary(t *testing.T) {
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	if err != nil || runtime.GOARCH != "amd64" {
		testbed.Skip(t, "Go for x86-64", fmt.Sprint(err))
	}
	root, cache, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	test := func(t *testing.T, rt *testbed.Runtime, linkerFlags string) {
		const callback = ` main\.Enter .*cgocallback crosscall2 Enter `
		script := fmt.Sprintf("cd lib; GO111MODULE=off CGO_ENABLED=1 GOCACHE='%s' '%s/bin/go' build -trimpath -buildmode=c-shared -ldflags='%s' -o ../libguest.so",
			cache, root, linkerFlags)
		running := rt.Start(t, testbed.Scenario{Dir: "mixed/guest", Script: script})
		awaitRest(t, running.Pid)
		if triage := testbed.Run(t, strconv.Itoa(running.Pid)).Stdout; !strings.Contains(triage, "main.waitForever") {
			t.Errorf("the thread that waits in Go is not told from Go's own:\n%s", triage)
		}
		requireHealthy(t, running,
			`runtime\.mcall runtime\.gopark .*main\.waitForever`+callback+`.*host`,
			`pause rest runtime\.asmcgocall runtime\.cgocall main\._Cfunc_rest`+callback+`(Java_Guest_Enter )?(Enter )?host`,
			`rest .*`+callback+`(visit )?runtime\.asmcgocall runtime\.cgocall main\._Cfunc_visit`+callback+`.*host`,
			`rest .*`+callback+`.*main\.worker runtime\.goexit$`)
	}
	t.Run("native", func(t *testing.T) { test(t, testbed.Native(t), "") })
	t.Run("jdk stripped", func(t *testing.T) { test(t, testbed.JDK(t, "17"), "-s -w") })
	t.Run("mono", func(t *testing.T) { test(t, testbed.Mono(t, "6.8"), "") })
}

func TestThreadsOfARawClone(t *testing.T) {
	for flags, native := range map[string]func(testing.TB) *testbed.Runtime{"-O0": testbed.Native, "-O1": testbed.NativeNewGlibc, "-O2 -static": testbed.Native} {
		t.Run(flags, func(t *testing.T) {
			running := native(t).Start(t, testbed.Scenario{Dir: "c/rawthreads", CFlags: strings.Fields(flags)})
			requireHealthy(t, running,
				`^rest by_wrapper (_*clone)?$`, `^rest by_call start$`, `^rest with_own_storage start$`, `^stays_inside$`, `^rest by_return$`)
		})
	}
}
