package testbed

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A Core is what a run of a scenario left.
type Core struct {
	Path   string // the core file
	Dir    string // the program's working folder: sources, binaries, and any hs_err or mono_crash file
	Pid    int
	Output string // stdout and stderr
	ByGDB  bool   // gdb wrote it, on request or because the kernel wouldn't

	// Idle records these oracles just before it takes the core.
	ThreadDump string            // from jstack -l, or Mono's answer to SIGQUIT
	Jcmd       map[string]string // the answer to each of Scenario.Jcmd
}

//go:embed fatal_signal.py
var fatalSignalScript []byte

// Crash returns the core of a scenario that dies by itself.
func (rt *Runtime) Crash(t testing.TB, s Scenario) *Core {
	t.Helper()
	core, err := rt.CrashCore(s)
	check(t, err)
	return core
}

// CrashCore is Crash for a program that is not a test.
func (rt *Runtime) CrashCore(s Scenario) (*Core, error) {
	return rt.cachedCore("crash", s, func(build, dir string) (*Core, error) {
		if s.byGDB() {
			return rt.crashUnderGDB(s, build, dir)
		}
		p, err := rt.launch(s, build, dir, nil)
		if err != nil {
			return nil, err
		}
		defer p.Kill()
		return p.kernelCore()
	})
}

// Idle runs a scenario until it prints READY, records the oracles, and returns a core of it.
// The program should print READY only when its other threads are where the test expects them.
func (rt *Runtime) Idle(t testing.TB, s Scenario) *Core {
	t.Helper()
	core, err := rt.cachedCore("idle", s, func(build, dir string) (*Core, error) {
		p, err := rt.launch(s, build, dir, nil)
		if err != nil {
			return nil, err
		}
		defer p.Kill()
		return p.idleCore()
	})
	check(t, err)
	return core
}

func (rt *Runtime) cachedCore(kind string, s Scenario, take func(build, dir string) (*Core, error)) (*Core, error) {
	build, err := rt.build(s)
	if err != nil {
		return nil, err
	}
	key := digest(build, s.identity(), strconv.FormatBool(s.byGDB()))
	dir := filepath.Join(coresDir, kind, s.name()+"-"+rt.Name+"-"+key)
	record := dir + ".json"
	err = once(dir, func() error {
		evict(filepath.Dir(dir))
		core, err := s.checkedCore(dir, func() (*Core, error) { return take(build, dir) })
		if err != nil {
			return err
		}
		if rt.family == hotspot {
			if err := dropModuleImage(core.Path); err != nil {
				return err
			}
		}
		text, err := json.Marshal(core)
		if err != nil {
			return err
		}
		return os.WriteFile(record, text, 0o644)
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(record)
	if err != nil {
		return nil, err
	}
	core := new(Core)
	return core, json.Unmarshal(text, core)
}

// identity describes a scenario in the same way in every test process, which a function's address does not.
func (s Scenario) identity() string {
	var check string
	if s.Check != nil {
		check = runtime.FuncForPC(reflect.ValueOf(s.Check).Pointer()).Name()
	}
	s.Check = nil
	return fmt.Sprintf("%#v%s", s, check)
}

// checkedCore has take make a core in dir until one passes the scenario's Check.
func (s Scenario) checkedCore(dir string, take func() (*Core, error)) (*Core, error) {
	const mostRuns = 10
	for run := 1; ; run++ {
		core, err := take()
		if err != nil || s.Check == nil {
			return core, err
		}
		lack := s.Check(core)
		if lack == nil {
			return core, nil
		}
		if run == mostRuns {
			return nil, fmt.Errorf("none of %d cores of %s has the state that is needed: %w", run, s.name(), lack)
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
}

func (p *Process) idleCore() (*Core, error) {
	err := p.awaitReady()
	if err != nil {
		return nil, err
	}
	p.settle()
	var dump string
	if p.runtime.family != native && !p.scenario.NoThreadDump {
		if dump, err = p.threadDump(); err != nil {
			return nil, err
		}
	}
	answers := map[string]string{}
	for _, command := range p.scenario.Jcmd {
		if answers[command], err = p.jcmd(command); err != nil {
			return nil, err
		}
	}
	p.settle()
	core, err := p.core()
	if err != nil {
		return nil, err
	}
	core.ThreadDump, core.Jcmd = dump, answers
	return core, nil
}

// Core ends the program at once, and returns its core, which lasts until the test ends.
func (p *Process) Core(t testing.TB) *Core {
	t.Helper()
	core, err := p.core()
	check(t, err)
	return core
}

func (p *Process) core() (*Core, error) {
	if p.scenario.byGDB() {
		defer p.Kill()
		return p.gcore()
	}
	signal := syscall.SIGABRT
	if p.runtime.family == mono {
		signal = monoCoreSignal
	}
	if err := p.cmd.Process.Signal(cmp.Or(p.scenario.Signal, signal)); err != nil {
		return nil, err
	}
	return p.kernelCore()
}

// Gcore has gdb write a core of the program, which goes on running. It replaces any earlier one.
// Set Scenario.Gcore for a JVM, which otherwise reserves gigabytes that gdb writes out.
func (p *Process) Gcore(t testing.TB) *Core {
	t.Helper()
	core, err := p.gcore()
	check(t, err)
	return core
}

// GcoreAt is Gcore at the instant when a thread has entered each of some native functions in turn.
func (p *Process) GcoreAt(t testing.TB, functions ...string) *Core {
	t.Helper()
	commands := []string{"handle SIGSEGV nostop noprint pass"}
	for _, function := range functions {
		commands = append(commands, "tbreak "+function, "continue")
	}
	core, err := p.gcore(commands...)
	check(t, err)
	return core
}

func (p *Process) gcore(commands ...string) (*Core, error) {
	pid := strconv.Itoa(p.Pid)
	args := []string{"-batch", "-nx", "-readnever", "-iex", "set auto-load off", "-p", pid}
	for _, command := range append(commands, "generate-core-file core."+pid) {
		args = append(args, "-ex", command)
	}
	if _, err := p.runtime.run(p.Dir, "gdb", args...); err != nil {
		return nil, err
	}
	return p.gdbCore()
}

func (rt *Runtime) crashUnderGDB(s Scenario, build, dir string) (*Core, error) {
	script := dir + ".py"
	if err := os.WriteFile(script, fatalSignalScript, 0o644); err != nil {
		return nil, err
	}
	gdb := []string{"gdb", "-batch-silent", "-nx", "-readnever", "-iex", "set auto-load off", "-x", script, "--args"}
	p, err := rt.launch(s, build, dir, gdb)
	if err != nil {
		return nil, err
	}
	defer p.Kill()
	if err := p.wait(); err != nil {
		return nil, err
	}
	return p.gdbCore()
}

// gdbCore collects the file core.PID that gdb wrote.
func (p *Process) gdbCore() (*Core, error) {
	files, err := filepath.Glob(filepath.Join(p.Dir, "core.[0-9]*"))
	if err != nil || len(files) != 1 {
		return nil, fmt.Errorf("gdb wrote no core of %s:\n%s", p.scenario.name(), p.Output())
	}
	pid, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(files[0]), "."))
	if err != nil {
		return nil, err
	}
	_ = execute("fallocate", "--dig-holes", files[0]) // it saves disk where the file system can do it
	return &Core{Path: files[0], Dir: p.Dir, Pid: pid, Output: p.Output(), ByGDB: true}, nil
}

// kernelCore waits for the program to die, and collects its core.
func (p *Process) kernelCore() (*Core, error) {
	if err := p.wait(); err != nil {
		return nil, err
	}
	// core_pattern and core_uses_pid decide the name.
	for _, name := range []string{"core", "core." + strconv.Itoa(p.Pid)} {
		if path := filepath.Join(p.Dir, name); exists(path) {
			return &Core{Path: path, Dir: p.Dir, Pid: p.Pid, Output: p.Output()}, nil
		}
	}
	return nil, fmt.Errorf("%s ended (%v) with no core:\n%s", p.scenario.name(), p.cmd.ProcessState, p.Output())
}

func (s Scenario) byGDB() bool { return s.Gcore || !kernelWritesCores() }

// kernelWritesCores reports whether a crash leaves core or core.PID in the program's folder.
// Otherwise the system hands cores to a program such as systemd-coredump, or keeps them elsewhere.
func kernelWritesCores() bool {
	text, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	pattern := strings.TrimSpace(string(text))
	return err == nil && (pattern == "core" || pattern == "core.%p") && coresAllowed() && os.Getenv("COREWALK_GCORE") == ""
}
