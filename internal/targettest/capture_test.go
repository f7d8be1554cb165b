//go:build linux

package targettest

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

func TestCaptureIsReadByOtherTools(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	running := jdk.Start(t, vault(jdk, "wait"))
	core := filepath.Join(t.TempDir(), "core")
	succeed(t, "capture", strconv.Itoa(running.Pid), "-o", core)
	triage := ask(t, "triage", core)
	if triage.requireVault(t); triage.Verdict.Kind == "crash" {
		t.Error("a capture is called a crash")
	}
	if stacks := jdk.Run(t, running.Dir, "jhsdb", "jstack", "--exe", jdk.Bin("java"), "--core", core); strings.Count(stacks, "Vault.serve") != 25 {
		t.Errorf("jhsdb says:\n%.3000s", stacks)
	}
	gdb := testbed.Tool(t, "gdb", "gdb")
	if stacks := jdk.Run(t, running.Dir, gdb, "-nx", "-batch", "-ex", "thread apply all bt 8", jdk.Bin("java"), core); strings.Count(stacks, "pthread_cond_") < 20 {
		t.Errorf("gdb says:\n%.3000s", stacks)
	}
}

func tracedScenario() testbed.Scenario {
	return testbed.Scenario{Dir: "c/traced", CFlags: []string{"-pthread"}}
}

func TestCaptureSkipsUntouchedPages(t *testing.T) {
	native := testbed.Native(t)
	running := native.Start(t, tracedScenario())
	core := filepath.Join(t.TempDir(), "core")
	succeed(t, "capture", strconv.Itoa(running.Pid), "-o", core)
	info, err := os.Stat(core)
	must(t, err)
	if used := info.Sys().(*syscall.Stat_t).Blocks * 512; info.Size() < 1<<30 || used > 32<<20 || info.Mode().Perm() != 0o600 {
		t.Errorf("the core has %d bytes, takes %d, and has mode %v", info.Size(), used, info.Mode())
	}
	values := native.Run(t, running.Dir, testbed.Tool(t, "gdb", "gdb"), "-nx", "-batch",
		"-ex", `printf "<%d %d %d>", block[8000000], block[500000000], block[(1 << 30) - 1]`, "traced", core)
	if want := "<" + strconv.Itoa(8000000%251) + " 0 77>"; !strings.Contains(values, want) {
		t.Errorf("want %s, gdb says:\n%s", want, values)
	}
}

// interrupted runs corewalk, signals it after a while, and reports whether it had succeeded by then.
func interrupted(t *testing.T, after time.Duration, signal os.Signal, args ...string) (succeeded bool) {
	t.Helper()
	cmd := exec.Command(testbed.Corewalk(t), args...)
	cmd.Env = testbed.CorewalkEnv()
	must(t, cmd.Start())
	defer time.AfterFunc(after, func() { _ = cmd.Process.Signal(signal) }).Stop()
	return cmd.Wait() == nil
}

func TestInterruptLeavesNoPartialFile(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	running := jdk.Start(t, vault(jdk, "wait"))
	for _, command := range []string{"capture", "pack"} {
		// Ever later, until a run is no longer cut short.
		for after, done := time.Millisecond, false; !done; after += after / 2 {
			dir := t.TempDir()
			done = interrupted(t, after, os.Interrupt, command, strconv.Itoa(running.Pid), "-o", dir+"/out")
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				ask(t, "stacks", dir+"/out").requireVault(t)
				done = true
			}
			must(t, os.RemoveAll(dir))
			if after > time.Minute {
				t.Fatalf("%s never succeeds", command)
			}
		}
	}
	running.Send(t, "")
	if state := running.Wait(t); !state.Success() {
		t.Errorf("the program ended with %v", state)
	}
}

func TestManyAttachesDoNoHarm(t *testing.T) {
	attaches := 20
	if testbed.Thorough() {
		attaches = 1000
	}
	bothRuntimes(t, func(t *testing.T, rt *testbed.Runtime) {
		s := testbed.Scenario{Dir: "csharp/worker"}
		if isJDK(rt) {
			s.Dir = "java/worker"
		}
		running, random := rt.Start(t, s), rand.New(rand.NewPCG(7, 7))
		pid, usual := strconv.Itoa(running.Pid), time.Duration(0)
		for i := range attaches {
			if i%3 == 2 {
				interrupted(t, time.Duration(random.Int64N(int64(usual))), os.Kill, "stacks", pid)
				continue
			}
			began := time.Now()
			if result := testbed.Run(t, "stacks", pid); result.ExitCode != 0 && result.ExitCode != 3 {
				t.Fatalf("attach %d: %s", i, result.Stderr)
			}
			usual = time.Since(began)
		}
		running.Send(t, "")
		if line := running.WaitFor(t, "DONE"); !strings.Contains(line, "right") || !running.Wait(t).Success() {
			t.Errorf("the program says %q", running.Output())
		}
	})
}
