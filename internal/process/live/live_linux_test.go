package live

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

// TestMain lets the test binary serve as a tracer that can be killed.
func TestMain(m *testing.M) {
	if pid, err := strconv.Atoi(os.Getenv("PAUSE_FOREVER")); err == nil {
		p, err := Open(pid, process.Options{})
		fmt.Println("opened")
		for err == nil {
			err = p.Pause(func([]process.Thread) error { time.Sleep(time.Millisecond); return nil })
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func start(t *testing.T, mode string) (*testbed.Process, *process.Process) {
	t.Helper()
	running := testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/traced", CFlags: []string{"-pthread"}, Args: []string{mode}})
	return running, open(t, running.Pid)
}

func open(t *testing.T, pid int) *process.Process {
	t.Helper()
	p, err := Open(pid, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func pause(t *testing.T, p *process.Process, during func([]process.Thread)) {
	t.Helper()
	if err := p.Pause(func(threads []process.Thread) error { during(threads); return nil }); err != nil {
		t.Fatal(err)
	}
}

func variable(t *testing.T, p *process.Process, name string) mem.Addr {
	t.Helper()
	addr, ok := p.Executable.Lookup(name)
	if !ok {
		t.Fatalf("no symbol %s", name)
	}
	return addr
}

// states returns the state letter of each thread.
func states(pid int) string {
	proc := procfs{pid: pid}
	tids, _ := proc.tasks()
	var letters []byte
	for _, tid := range tids {
		if stat, err := proc.stat(tid); err == nil && !stat.exited() {
			letters = append(letters, stat.state)
		}
	}
	return string(letters)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func TestPauseShowsOneInstant(t *testing.T) {
	running, p := start(t, "")
	counter, now := variable(t, p, "counter"), make([]byte, 8)
	current := func() mem.Addr {
		_, _ = p.ReadBulk(counter, now)
		return mem.Addr(p.CPU.Order.Uint64(now))
	}
	var paused mem.Addr
	pause(t, p, func(threads []process.Thread) {
		if len(threads) != 5 || threads[0].TID != running.Pid || threads[1].Name != "spin) (ner" {
			t.Fatalf("threads = %+v", threads)
		}
		if symbol, _ := p.ModuleAt(threads[0].Regs.PC).SymbolAt(threads[0].Regs.PC); threads[0].ThreadPointer == 0 || symbol.Name == "" {
			t.Errorf("the first thread is in %q, with thread pointer %v", symbol.Name, threads[0].ThreadPointer)
		}
		paused, _ = p.Memory.Ptr(counter)
		if time.Sleep(10 * time.Millisecond); current() != paused {
			t.Error("the process ran during the pause")
		}
	})
	eventually(t, "the process runs on", func() bool { return current() != paused })
	if kept, _ := p.Memory.Ptr(counter); kept != paused {
		t.Error("a page that was read in the pause changed after it")
	}
	pause(t, p, func(threads []process.Thread) {
		if later, _ := p.Memory.Ptr(counter); later <= paused {
			t.Error("the second pause shows the first one's memory")
		}
		if times := p.CPUTimes(); times[threads[1].TID] <= times[threads[2].TID] {
			t.Errorf("the spinning thread is not the busier one: %v", times)
		}
	})
	if age := time.Since(p.Started); age < 0 || age > time.Minute {
		t.Errorf("the process is said to be %v old", age)
	}
}

func TestLargeReadsBypassTheCache(t *testing.T) {
	_, p := start(t, "")
	block, _ := p.Memory.Ptr(variable(t, p, "block"))
	cache := p.Backend.(*target).pages
	before := len(cache.cache)
	data, err := p.Memory.Bytes(block+5, 8<<20-5)
	if err != nil || len(cache.cache) != before {
		t.Fatalf("error %v; the cache grew from %d to %d pages", err, before, len(cache.cache))
	}
	for i, b := range data {
		if b != byte((i+5)%251) {
			t.Fatalf("byte %d is %d", i, b)
		}
	}
	if _, err := p.Memory.Ptr(0x10); err == nil || err.Error() != "address 0x10 is not mapped" {
		t.Errorf("reading a null pointer: %v", err)
	}
}

func TestStoppedProcessStaysStopped(t *testing.T) {
	running, p := start(t, "")
	running.Signal(t, syscall.SIGSTOP)
	eventually(t, "stopped", func() bool { return states(running.Pid) == "TTTTT" })
	pause(t, p, func(threads []process.Thread) {
		if len(threads) != 5 || threads[1].Regs.PC == 0 {
			t.Errorf("threads = %+v", threads)
		}
	})
	eventually(t, "stopped again", func() bool { return states(running.Pid) == "TTTTT" })
	running.Signal(t, syscall.SIGCONT)
	eventually(t, "continued", func() bool { return !strings.ContainsAny(states(running.Pid), "Tt") })
}

func TestThreadsThatComeAndGo(t *testing.T) {
	running, p := start(t, "churn")
	for range 100 {
		pause(t, p, func(threads []process.Thread) {
			if all := states(running.Pid); all != strings.Repeat("t", len(threads)) {
				t.Fatalf("%d threads were reported, and their states are %s", len(threads), all)
			}
			for _, thread := range threads {
				sp, _ := thread.Regs.Get(p.CPU.SP)
				if _, ok := p.MappingAt(sp); !ok || thread.Err != nil {
					t.Fatalf("the stack of %+v is not mapped", thread)
				}
			}
		})
	}
}

func TestUninterruptibleSleep(t *testing.T) {
	running, p := start(t, "stuck")
	eventually(t, "stuck", func() bool { return strings.Contains(running.Output(), "STUCK") })
	pause(t, p, func(threads []process.Thread) {
		i := slices.IndexFunc(threads, func(t process.Thread) bool { return t.Name == "stuck" })
		pc := threads[i].Regs.PC
		if symbol, _ := p.ModuleAt(pc).SymbolAt(pc); symbol.Bare() != "vfork" {
			t.Errorf("the sleeping thread is in %q, error %v", symbol.Name, threads[i].Err)
		}
	})
	running.Send(t, "")
	running.WaitFor(t, "FREED")
}

func TestFirstThreadHasExited(t *testing.T) {
	running, _ := start(t, "")
	running.Kill()
	if _, err := Open(running.Pid, process.Options{}); err == nil {
		t.Error("a dead process was opened")
	}
	running = testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/traced", CFlags: []string{"-pthread"}, Args: []string{"leaderless"}})
	eventually(t, "the first thread exits", func() bool { return len(states(running.Pid)) == 4 })
	p := open(t, running.Pid)
	pause(t, p, func(threads []process.Thread) {
		if value, err := p.Memory.Ptr(variable(t, p, "counter")); len(threads) != 4 || value == 0 {
			t.Errorf("%d threads, counter %v, error %v", len(threads), value, err)
		}
	})
}

func TestNoSignalIsLostEvenIfTheTracerIsKilled(t *testing.T) {
	running, p := start(t, "signals")
	for range 200 {
		pause(t, p, func([]process.Thread) {})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		tracer := exec.Command(os.Args[0])
		tracer.Env = []string{"PAUSE_FOREVER=" + strconv.Itoa(running.Pid)}
		output, _ := tracer.StdoutPipe()
		if err := tracer.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = output.Read(make([]byte, 1))
		time.Sleep(time.Duration(random.IntN(10000)) * time.Microsecond)
		_ = tracer.Process.Kill()
		if _ = tracer.Wait(); tracer.ProcessState.Exited() {
			t.Fatal("the tracer gave up by itself")
		}
	}
	running.Send(t, "")
	if line := running.WaitFor(t, "LOST"); strings.TrimSpace(line) != "LOST 0" {
		t.Error(line)
	}
}

func TestAlreadyTraced(t *testing.T) {
	running, p := start(t, "")
	pause(t, p, func([]process.Thread) {
		err := open(t, running.Pid).Pause(func([]process.Thread) error { return errors.New("paused twice") })
		if !strings.Contains(err.Error(), "is tracing it") {
			t.Error(err)
		}
	})
}

func TestMemoryOfAnEndedProcessIsNotCalledUnmapped(t *testing.T) {
	running, p := start(t, "")
	block, _ := p.Memory.Ptr(variable(t, p, "block"))
	running.Kill()
	if _, err := p.Memory.Ptr(block); err == nil || !strings.Contains(err.Error(), "the process ended") || !p.Backend.(process.Live).Ended() {
		t.Errorf("got %v", err)
	}
	if err := p.Pause(func([]process.Thread) error { return nil }); err == nil || !strings.Contains(err.Error(), "has exited") {
		t.Errorf("got %v", err)
	}
}

func TestGuardPagesOfEachKernel(t *testing.T) {
	for _, c := range []struct {
		entry   pageEntry
		release string
		want    bool
	}{
		{pageSwapped | pageGuard, "6.15.0", true},
		{pageSwapped, "6.14.0-23-generic", true},
		{pageSwapped, "6.15.0", false},
		{pageSwapped, "6.1.140", false},
		{pagePresent, "6.13.2", false},
	} {
		if got := isGuard(c.entry, c.release); got != c.want {
			t.Errorf("isGuard(%#x, %s) = %v", c.entry, c.release, got)
		}
	}
}

func TestRemedies(t *testing.T) {
	user := func(id int) status { return status{uids: [3]int{id, id, id}} }
	for want, r := range map[string]refusal{
		"belongs to user app":         {ours: user(1000), theirs: user(1001), owner: "app", yamaScope: "1"},
		"kernel.yama.ptrace_scope=0":  {ours: user(1000), theirs: user(1000), yamaScope: "1"},
		"--cap-add=SYS_PTRACE":        {ours: user(0), theirs: user(1000)},
		"until a reboot":              {ours: user(0), theirs: user(0), yamaScope: "3"},
		`"gdb" (pid 7) is tracing it`: {theirs: status{tracer: 7}, tracerName: "gdb"},
	} {
		if got := r.remedy(); !strings.Contains(got, want) {
			t.Errorf("remedy %q lacks %q", got, want)
		}
	}
}

func TestParseMaps(t *testing.T) {
	got := parseMaps("1000-3000 r-xp 00002000 fe:01 47    /opt/my app/lib.so (deleted)\n2000-3000 rw-p 00000000 00:00 0 \n5000-6000 rw-p 00000000 00:00 0  [stack]\n")
	want := []process.Mapping{
		{Range: mem.Span(0x1000, 0x2000), Read: true, Execute: true, Path: "/opt/my app/lib.so", FileOffset: 0x2000, Deleted: true, Device: 0xfe01, Inode: 47},
		{Range: mem.Span(0x5000, 0x1000), Read: true, Write: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
