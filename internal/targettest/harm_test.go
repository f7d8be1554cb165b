//go:build linux

package targettest

import (
	"fmt"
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

func awkward(args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "c/awkward", CFlags: []string{"-pthread"}, Args: args}
}

func startAwkward(t *testing.T, rt *testbed.Runtime, args ...string) (running *testbed.Process, pid string) {
	t.Helper()
	running = rt.Start(t, awkward(args...))
	if _, what, found := strings.Cut(running.Output(), "UNAVAILABLE "); found {
		what, _, _ = strings.Cut(what, "\n")
		testbed.Skip(t, what, "this kernel lacks it, or forbids it to this user")
	}
	return running, strconv.Itoa(running.Pid)
}

// eventually waits for a state. Its patience only has to end a test that hangs.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

// isHeld reports whether a tracer has stopped the process's first thread.
func isHeld(p *testbed.Process) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
	return strings.Contains(string(stat), ") t ")
}

// background is a corewalk that a test signals while it runs.
type background struct {
	*exec.Cmd
	stderr strings.Builder
	exited chan struct{}
}

// startCorewalk gives corewalk that terminal as its stderr, unless it is nil.
func startCorewalk(t *testing.T, terminal *os.File, args ...string) *background {
	t.Helper()
	b := &background{Cmd: exec.Command(testbed.Corewalk(t), args...), exited: make(chan struct{})}
	b.Env, b.Stderr = testbed.CorewalkEnv(), &b.stderr
	if terminal != nil {
		b.Stderr = terminal
	}
	must(t, b.Start())
	go func() { _ = b.Wait(); close(b.exited) }()
	t.Cleanup(func() { _ = b.Process.Kill(); <-b.exited })
	return b
}

func (b *background) hasExited() bool {
	select {
	case <-b.exited:
		return true
	default:
		return false
	}
}

func (b *background) result(t *testing.T) testbed.Result {
	t.Helper()
	eventually(t, "corewalk ends", b.hasExited)
	return testbed.Result{Stderr: b.stderr.String(), ExitCode: b.ProcessState.ExitCode()}
}

// requireRefusal fails unless corewalk ended with code 1 and one line that holds text.
func requireRefusal(t *testing.T, result testbed.Result, text string) {
	t.Helper()
	if result.ExitCode != 1 || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, text) {
		t.Fatalf("want exit code 1 and one line with %q, got %d:\n%.2000s", text, result.ExitCode, result.Stderr)
	}
}

func TestStoppedTerminalDoesNotHoldThePause(t *testing.T) {
	t.Parallel()
	running, pid := startAwkward(t, testbed.Native(t), "hung")
	keyboard, terminal := testbed.Terminal(t)
	_, err := keyboard.WriteString("\x13") // Ctrl-S
	must(t, err)
	corewalk := startCorewalk(t, terminal, "capture", pid, "-o", filepath.Join(t.TempDir(), "core"))
	eventually(t, "the process is paused", func() bool { return isHeld(running) })
	time.Sleep(500 * time.Millisecond) // long enough for a progress bar to be due
	running.Send(t, "")
	eventually(t, "the process runs on", func() bool { return !isHeld(running) })
	if err := corewalk.Process.Signal(syscall.SIGTERM); err == nil {
		eventually(t, "SIGTERM ends corewalk", corewalk.hasExited)
	}
}

func TestHungReadDoesNotHoldThePause(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"stacks", "capture"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			running, pid := startAwkward(t, testbed.Native(t), "hung")
			args, folder := []string{command, pid}, t.TempDir()
			if command == "capture" {
				args = append(args, "-o", filepath.Join(folder, "core"))
			}
			requireRefusal(t, startCorewalk(t, nil, args...).result(t), "let process "+pid+" run on")
			if left, _ := os.ReadDir(folder); isHeld(running) || !running.Alive() || len(left) > 0 {
				t.Errorf("held: %v, alive: %v, files left: %v", isHeld(running), running.Alive(), left)
			}
		})
	}
}

func TestFrozenCorewalkDoesNotHoldThePause(t *testing.T) {
	t.Parallel()
	running, pid := startAwkward(t, testbed.Native(t), "hung")
	corewalk := startCorewalk(t, nil, "stacks", pid)
	eventually(t, "the process is paused", func() bool { return isHeld(running) })
	if score := read(t, fmt.Sprintf("/proc/%d/oom_score_adj", corewalk.Process.Pid)); string(score) != "1000\n" {
		t.Errorf("with a score of %s, a lack of memory would kill the target and not corewalk", score)
	}
	must(t, corewalk.Process.Signal(syscall.SIGSTOP))
	eventually(t, "the process runs on", func() bool { return !isHeld(running) && running.Alive() })
}

func TestDeathInThePauseIsNamed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"stacks"}, {"capture", "-o", filepath.Join(t.TempDir(), "core")}} {
		running, pid := startAwkward(t, testbed.Native(t), "hung")
		corewalk := startCorewalk(t, nil, append(args, pid)...)
		eventually(t, "corewalk waits for the stack", func() bool {
			calls, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", corewalk.Process.Pid))
			for _, path := range calls {
				if call, _ := os.ReadFile(path); string(call) == "handle_userfault" {
					return true
				}
			}
			return false
		})
		running.Signal(t, syscall.SIGKILL)
		requireRefusal(t, corewalk.result(t), "process "+pid+" was killed while it was paused")
	}
}

func TestExecDuringTheAttach(t *testing.T) {
	t.Parallel()
	running, pid := startAwkward(t, testbed.Native(t), "exec")
	for refused, attaches := 0, 0; attaches < 100 || refused == 0; attaches++ {
		if result := startCorewalk(t, nil, "stacks", pid).result(t); result.ExitCode != 0 && result.ExitCode != 3 {
			requireRefusal(t, result, "started another program")
			refused++
		}
		if attaches == 5000 {
			t.Fatal("no attach met an exec")
		}
	}
	execs := strings.Count(running.Output(), "READY")
	eventually(t, "the process goes on", func() bool { return strings.Count(running.Output(), "READY") > execs })
}

func TestEveryLiveAnswerTellsItsPause(t *testing.T) {
	jdk, out := testbed.JDK(t, "17"), t.TempDir()
	pid := strconv.Itoa(jdk.Start(t, vault(jdk, "wait")).Pid)
	type paused struct {
		PausedMS *float64 `json:"paused_ms"`
		Pauses   int
	}
	for command, least := range map[string]int{
		"triage PID": 1, "stacks PID --samples 3": 3, "locks PID": 1, "modules PID": 0, "methods PID": 1, "vm PID": 1, "class PID Vault": 1, "frame PID main 0": 1, "what PID 0x10": 1,
		"heap classes PID": 1, "heap leaks PID": 1, "heap path PID java.lang.Thread": 1, "heap diff PID PID": 2,
		"heap dump PID -o OUT": 1, "capture PID -o OUT": 1, "pack PID -o OUT": 1,
	} {
		args := strings.Fields(strings.NewReplacer("PID", pid, "OUT", out+"/file --force").Replace(command))
		if got := testbed.JSON[paused](t, args...); got.PausedMS == nil || got.Pauses < least || (*got.PausedMS > 0) != (least > 0) {
			t.Errorf("%s: %+v", command, got)
		}
	}
	const sentence = "The process was paused for "
	if succeed(t, "report", pid, "-o", out+"/page"); !strings.Contains(string(read(t, out+"/page")), sentence) {
		t.Error("the page does not tell the pause")
	}
	if text := testbed.Run(t, pid).Stdout; !strings.Contains(text, sentence) {
		t.Errorf("triage says:\n%s", text)
	}
	if result := testbed.Run(t, "stacks", pid, "--format=folded"); !strings.HasPrefix(result.Stderr, sentence) || strings.Contains(result.Stdout, sentence) {
		t.Errorf("folded stacks end with %q", result.Stderr)
	}
	if got := testbed.JSON[paused](t, "triage", jdk.Idle(t, vault(jdk, "wait")).Path); got.PausedMS != nil {
		t.Error("a core is said to have been paused")
	}
}
