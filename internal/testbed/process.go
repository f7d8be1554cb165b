package testbed

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// waitLimit bounds each wait. It only has to end a hung test, and is long enough for a crowded machine.
const waitLimit = 5 * time.Minute

// A Process is a running scenario.
type Process struct {
	Pid   int
	Dir   string // its working folder, a private copy of the scenario's build
	Stdin io.WriteCloser

	runtime  *Runtime
	scenario Scenario
	cmd      *exec.Cmd
	exited   chan struct{}
	seen     int  // how much of the output WaitFor has consumed
	spins    bool // settle has found that some thread never blocks
}

// Start runs a scenario, and returns once it has printed READY. It is killed, and its folder removed,
// when the test ends. The test's own process may trace it.
func (rt *Runtime) Start(t testing.TB, s Scenario) *Process {
	t.Helper()
	build := rt.Build(t, s)
	live := filepath.Join(coresDir, "live")
	check(t, os.MkdirAll(live, 0o755))
	dir, err := os.MkdirTemp(live, s.name()+"-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	p := rt.launch(t, s, build, dir, nil)
	t.Cleanup(p.Kill)
	p.awaitReady(t)
	return p
}

// launch starts a scenario in dir, under a wrapper command if there is one.
func (rt *Runtime) launch(t testing.TB, s Scenario, build, dir string, wrapper []string) *Process {
	t.Helper()
	check(t, os.CopyFS(dir, os.DirFS(build)))
	command := rt.commandLine(t, s, dir)
	p := &Process{Dir: dir, runtime: rt, scenario: s, exited: make(chan struct{})}
	log, err := os.Create(p.outputPath())
	check(t, err)
	defer func() { _ = log.Close() }() // only the child writes to it

	limit := `"$(ulimit -Hc)"`
	if !KernelWritesCores() {
		limit = "0"
	}
	shell := []string{"-c", "ulimit -Sc " + limit + `; exec "$@"`, "sh"}
	env := append([]string{"/usr/bin/env", "-i"}, rt.environment(s)...)
	p.cmd = exec.CommandContext(context.Background(), "/bin/sh", slices.Concat(shell, wrapper, env, command)...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, []string{}, log, log
	p.cmd.SysProcAttr = dieWithParent()
	p.Stdin, err = p.cmd.StdinPipe()
	check(t, err)
	started := make(chan error)
	go p.supervise(started)
	check(t, <-started)
	return p
}

// supervise starts the process and reaps it.
func (p *Process) supervise(started chan<- error) {
	runtime.LockOSThread() // the child dies with the thread that started it
	defer runtime.UnlockOSThread()
	if err := p.cmd.Start(); err != nil {
		started <- err
		return
	}
	p.Pid = p.cmd.Process.Pid
	started <- nil
	awaitExit(p.Pid)
	_ = p.cmd.Wait() // ProcessState tells how it ended
	if p.runtime.family == hotspot {
		_ = os.Remove("/tmp/.java_pid" + strconv.Itoa(p.Pid)) // a killed JVM leaves its attach socket, if it had one
	}
	close(p.exited)
}

func (p *Process) awaitReady(t testing.TB) {
	t.Helper()
	if p.scenario.NoReady {
		// The shell and env that launch it have given way once the command line no longer names them.
		p.poll(t, "it to start", func() bool {
			words, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Pid))
			return !p.Alive() || (err == nil && len(words) > 0 && !strings.Contains(string(words), "/usr/bin/env\x00-i"))
		})
		return
	}
	// The thread that says so can't also say that it has got to where it waits.
	switch line := p.WaitFor(t, "READY"); {
	case strings.Contains(line, "READY for input"):
		p.poll(t, "it to read its input", p.readsInput)
	case strings.Contains(line, "READY to block"):
		p.settle()
	}
}

func (p *Process) outputPath() string { return filepath.Join(p.Dir, "output.txt") }

// Output returns what the program has written to stdout and stderr so far.
func (p *Process) Output() string {
	text, err := os.ReadFile(p.outputPath())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Send writes a line to the program's stdin.
func (p *Process) Send(t testing.TB, line string) {
	t.Helper()
	_, err := io.WriteString(p.Stdin, line+"\n")
	check(t, err)
}

// WaitFor returns the next line of output that holds text. Each call goes on from where the last one ended.
func (p *Process) WaitFor(t testing.TB, text string) (found string) {
	t.Helper()
	p.poll(t, strconv.Quote(text), func() bool {
		all := p.Output()
		for line := range strings.Lines(all[min(p.seen, len(all)):]) {
			if !strings.HasSuffix(line, "\n") {
				break
			}
			p.seen += len(line)
			if strings.Contains(line, text) {
				found = strings.TrimSuffix(line, "\n")
				return true
			}
		}
		return false
	})
	return found
}

// poll waits until done, and fails the test if the program ends first.
func (p *Process) poll(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		alive := p.Alive()
		if done() {
			return
		}
		if !alive {
			t.Fatalf("%s ended (%v) during the wait for %s:\n%s", p.scenario.name(), p.cmd.ProcessState, what, p.Output())
		}
	}
	t.Fatalf("%s: gave up waiting for %s:\n%s", p.scenario.name(), what, p.Output())
}

// Alive reports whether the program has not ended.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends the program a signal.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	check(t, p.cmd.Process.Signal(signal))
}

// Wait waits for the program to end by itself.
func (p *Process) Wait(t testing.TB) *os.ProcessState {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		t.Fatalf("%s did not end:\n%s", p.scenario.name(), p.Output())
	}
	return p.cmd.ProcessState
}

// Kill ends the program, with no core.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(10 * time.Second): // a tracer that never detached keeps it from being reaped
	}
}

// ThreadDump returns the runtime's own account of its threads: that of jstack -l, or what Mono prints on SIGQUIT.
func (p *Process) ThreadDump(t testing.TB) string {
	t.Helper()
	switch p.runtime.family {
	case native:
		t.Fatal("a native program has no thread dump")
	case hotspot:
		return p.runtime.Run(t, p.Dir, "jstack", append(quickJVM(), "-l", strconv.Itoa(p.Pid))...)
	}
	start := len(p.Output())
	p.Signal(t, syscall.SIGQUIT)
	p.WaitFor(t, "Full thread dump")
	// Nothing marks the end of Mono's dump.
	for size := -1; size != len(p.Output()); {
		size = len(p.Output())
		time.Sleep(100 * time.Millisecond)
		p.settle()
	}
	return p.Output()[start:]
}

// Jcmd returns a JVM's answer to a command, such as "GC.class_histogram -all".
func (p *Process) Jcmd(t testing.TB, command string) string {
	t.Helper()
	return p.runtime.Run(t, p.Dir, "jcmd", append(quickJVM(), strconv.Itoa(p.Pid), command)...)
}
