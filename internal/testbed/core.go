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
	"time"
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

// Logs lists the crash logs that the runtime wrote beside the core.
func (c *Core) Logs() (logs []string) {
	for _, pattern := range []string{"hs_err_pid*.log", "mono_crash.*.json"} {
		found, _ := filepath.Glob(filepath.Join(c.Dir, pattern)) // the patterns are well formed
		logs = append(logs, found...)
	}
	return logs
}

//go:embed fatal_signal.py
var fatalSignalScript []byte

// Crash returns the core of a scenario that dies by itself. It checks that any log of the crash agrees with the core.
func (rt *Runtime) Crash(t testing.TB, s Scenario) *Core {
	t.Helper()
	core, err := rt.cachedCore(t, "crash", s, func(build, dir string) *Core {
		if s.byGDB() {
			return rt.crashUnderGDB(t, s, build, dir)
		}
		p := rt.launch(t, s, build, dir, nil)
		defer p.Kill()
		return p.kernelCore(t)
	})
	check(t, err)
	checkLogs(t, core)
	return core
}

// Idle runs a scenario until it prints READY, records the oracles, and returns a core of it.
// The program should print READY only when its other threads are where the test expects them.
func (rt *Runtime) Idle(t testing.TB, s Scenario) *Core {
	t.Helper()
	core, err := rt.cachedCore(t, "idle", s, func(build, dir string) *Core {
		p := rt.launch(t, s, build, dir, nil)
		defer p.Kill()
		p.awaitReady(t)
		p.settle()
		var dump string
		if rt.family != native && !s.NoThreadDump {
			dump = p.ThreadDump(t)
		}
		answers := map[string]string{}
		for _, command := range s.Jcmd {
			answers[command] = p.Jcmd(t, command)
		}
		p.settle()
		core := p.dump(t)
		core.ThreadDump, core.Jcmd = dump, answers
		return core
	})
	check(t, err)
	return core
}

// cachedCore returns an error if no run gives a core that passes the scenario's Check.
func (rt *Runtime) cachedCore(t testing.TB, kind string, s Scenario, take func(build, dir string) *Core) (*Core, error) {
	t.Helper()
	build := rt.Build(t, s)
	key := digest(build, s.identity(), strconv.FormatBool(s.byGDB()))
	dir := filepath.Join(coresDir, kind, s.name()+"-"+rt.Name+"-"+key)
	record := dir + ".json"
	err := once(dir, func() error {
		evict(filepath.Dir(dir))
		core, err := s.checkedCore(dir, func() *Core { return take(build, dir) })
		if err != nil {
			return err
		}
		if rt.family == hotspot {
			dropModuleImage(t, core.Path)
		}
		text, err := json.Marshal(core)
		check(t, err)
		return os.WriteFile(record, text, 0o644)
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(record)
	check(t, err)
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
func (s Scenario) checkedCore(dir string, take func() *Core) (*Core, error) {
	const mostRuns = 10
	for run := 1; ; run++ {
		core := take()
		if s.Check == nil {
			return core, nil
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

// Core ends the program, and returns its core, which lasts until the test ends. Threads that are still
// starting, or on their way into a wait, get there first.
func (p *Process) Core(t testing.TB) *Core {
	t.Helper()
	p.settleWithin(100 * time.Millisecond)
	return p.dump(t)
}

func (p *Process) dump(t testing.TB) *Core {
	t.Helper()
	if p.scenario.byGDB() {
		defer p.Kill()
		return p.Gcore(t)
	}
	signal := syscall.SIGABRT
	if p.runtime.family == mono {
		signal = monoCoreSignal
	}
	p.Signal(t, cmp.Or(p.scenario.Signal, signal))
	return p.kernelCore(t)
}

// Gcore has gdb write a core of the program, which goes on running. It replaces any earlier one.
// Set Scenario.Gcore for a JVM, which otherwise reserves gigabytes that gdb writes out.
func (p *Process) Gcore(t testing.TB) *Core {
	t.Helper()
	return p.GcoreAt(t)
}

// GcoreAt is Gcore at the instant when a thread has entered each of some native functions in turn.
func (p *Process) GcoreAt(t testing.TB, functions ...string) *Core {
	t.Helper()
	pid := strconv.Itoa(p.Pid)
	args := []string{"-batch", "-nx", "-readnever", "-iex", "set auto-load off", "-p", pid, "-ex", "handle SIGSEGV nostop noprint pass"}
	for _, function := range functions {
		args = append(args, "-ex", "tbreak "+function, "-ex", "continue")
	}
	p.runtime.Run(t, p.Dir, "gdb", append(args, "-ex", "generate-core-file core."+pid)...)
	return p.gdbCore(t)
}

func (rt *Runtime) crashUnderGDB(t testing.TB, s Scenario, build, dir string) *Core {
	script := dir + ".py"
	check(t, os.WriteFile(script, fatalSignalScript, 0o644))
	p := rt.launch(t, s, build, dir, []string{"gdb", "-batch-silent", "-nx", "-readnever", "-iex", "set auto-load off", "-x", script, "--args"})
	defer p.Kill()
	p.Wait(t)
	return p.gdbCore(t)
}

// gdbCore collects the file core.PID that gdb wrote.
func (p *Process) gdbCore(t testing.TB) *Core {
	files, err := filepath.Glob(filepath.Join(p.Dir, "core.[0-9]*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("gdb wrote no core of %s:\n%s", p.scenario.name(), p.Output())
	}
	pid, err := strconv.Atoi(strings.TrimPrefix(filepath.Ext(files[0]), "."))
	check(t, err)
	_ = execute("fallocate", "--dig-holes", files[0]) // it saves disk where the file system can do it
	return &Core{Path: files[0], Dir: p.Dir, Pid: pid, Output: p.Output(), ByGDB: true}
}

// kernelCore waits for the program to die, and collects its core.
func (p *Process) kernelCore(t testing.TB) *Core {
	state := p.Wait(t)
	// core_pattern and core_uses_pid decide the name.
	for _, name := range []string{"core", "core." + strconv.Itoa(p.Pid)} {
		if path := filepath.Join(p.Dir, name); exists(path) {
			return &Core{Path: path, Dir: p.Dir, Pid: p.Pid, Output: p.Output()}
		}
	}
	t.Fatalf("%s ended (%v) with no core:\n%s", p.scenario.name(), state, p.Output())
	return nil
}

func (s Scenario) byGDB() bool { return s.Gcore || !KernelWritesCores() }

// KernelWritesCores reports whether a crash leaves core or core.PID in the program's folder.
// Otherwise the system hands cores to a program such as systemd-coredump, or keeps them elsewhere.
func KernelWritesCores() bool {
	text, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	pattern := strings.TrimSpace(string(text))
	return err == nil && (pattern == "core" || pattern == "core.%p") && coresAllowed() && os.Getenv("COREWALK_GCORE") == ""
}
