package unwind_test

import (
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
)

// uncached reads a traced process's memory as it is now.
type uncached struct{ *os.File }

func (u uncached) View(addr mem.Addr, size int) ([]byte, error) {
	data := make([]byte, min(size, 1<<16))
	if n, _ := u.ReadAt(data, int64(addr)); n > 0 {
		return data[:n], nil
	}
	return nil, &mem.Fault{Addr: addr}
}

// stepper runs threads one instruction at a time, and walks the stack after each.
type stepper struct {
	*testing.T
	p       *process.Process
	walker  *unwind.Walker
	tables  bool
	checked map[mem.Addr]bool
	lost    int
	// children and signals count the threads that began, and the stacks with a signal frame.
	children, signals int
}

func (s *stepper) must(err error) {
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stepper) wait(tid int) (status unix.WaitStatus) {
	_, err := unix.Wait4(tid, &status, unix.WALL, nil)
	s.must(err)
	return status
}

func (s *stepper) thread(tid int) *process.Thread {
	regset := make([]byte, 512)
	vector := unix.Iovec{Base: &regset[0], Len: 512}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(tid), uintptr(elf.NT_PRSTATUS), uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		s.Fatal(errno)
	}
	regs, _, err := s.p.CPU.LinuxThread(regset)
	s.must(err)
	return &process.Thread{TID: tid, Regs: regs}
}

// check walks a thread, whose return addresses must be the wanted ones unless those are nil.
// It returns what they must be after the next instruction.
func (s *stepper) check(thread *process.Thread, want []mem.Addr) []mem.Addr {
	pc := thread.Regs.PC
	if want == nil || !s.checked[pc] {
		stack := walked{Stack: s.walker.Walk(thread, nil)}
		got := []mem.Addr{}
		for _, frame := range stack.Frames[1:] {
			got = append(got, frame.Regs.PC)
		}
		s.checked[pc] = true
		s.signals += len(stack.signals())
		stack.calls = s.walker.Describe(stack.Stack)
		switch {
		case stack.Err != nil && !s.tables && (want == nil || slices.Equal(got, want[:min(len(got), len(want))])):
			s.Logf("at %v: %q: %v", pc, stack, stack.Err)
			s.lost++
		case stack.Err != nil || want != nil && !slices.Equal(got, want) || !ownFunctions(stack).matches("("+busyStacks+")"):
			s.Errorf("at %v: %q, returning to %v, error %v; want %v", pc, stack, got, stack.Err, want)
		default:
			want = got
		}
		if stack.Frames[0].Signal != nil {
			return nil
		}
	}
	switch in, _ := s.p.CPU.InstructionAt(s.p.Memory, pc); {
	case want != nil && in.Flow == arch.FlowCall:
		return slices.Concat([]mem.Addr{pc.Add(in.Len)}, want)
	case len(want) > 0 && in.Flow == arch.FlowReturn:
		if s.p.CPU.IsSignalReturn(s.p.Memory, want[0]) {
			return nil
		}
		return want[1:]
	}
	return want
}

// run steps a thread until it ends, or until done says so.
func (s *stepper) run(tid int, want []mem.Addr, done func(steps int) bool) {
	var signal unix.Signal
	var last mem.Addr
	for steps := 0; !done(steps) && !s.Failed(); steps++ {
		if thread := s.thread(tid); thread.Regs.PC != last { // arm64 can stop twice after a system call
			want, last = s.check(thread, want), thread.Regs.PC
		}
		if signal != 0 {
			want = nil
		}
		status := s.step(tid, signal)
		if status.TrapCause() == unix.PTRACE_EVENT_CLONE {
			child, err := unix.PtraceGetEventMsg(tid)
			s.must(err)
			s.wait(int(child))
			s.children++
			// Further on, it could wait for a lock that its parent holds.
			s.run(int(child), []mem.Addr{}, func(steps int) bool { return steps == 50 })
			_ = unix.PtraceDetach(int(child))
			status = s.step(tid, 0)
		}
		if !status.Stopped() {
			return
		}
		if signal = status.StopSignal(); signal == unix.SIGTRAP {
			signal = 0
		} else {
			want = nil
		}
	}
}

func (s *stepper) step(tid int, signal unix.Signal) unix.WaitStatus {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SINGLESTEP, uintptr(tid), 0, uintptr(signal), 0, 0); errno != 0 {
		s.Fatal(errno)
	}
	return s.wait(tid)
}

// A record of the calls and returns that were executed is the truth here.
func TestEveryInstruction(t *testing.T) {
	for name, compiler := range busyBuilds() {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(compiler, "musl") {
				testbed.Tool(t, "musl-tools", "musl-gcc")
			}
			running := testbed.Native(t).Start(t, builtBy(busy, compiler).With("wait"))
			p, err := live.Open(running.Pid, process.Options{})
			s := stepper{T: t, p: p, tables: name == "tables", checked: map[mem.Addr]bool{}}
			s.must(err)
			defer p.Close()
			file, err := os.Open(fmt.Sprintf("/proc/%d/mem", running.Pid))
			s.must(err)
			defer file.Close()
			p.Memory = &mem.Memory{Source: uncached{file}, Order: p.CPU.Order, WordSize: p.CPU.WordSize}
			s.walker = unwind.New(p, nil)

			runtime.LockOSThread() // a tracer is a thread
			defer runtime.UnlockOSThread()
			s.must(unix.PtraceSeize(running.Pid))
			s.must(unix.PtraceInterrupt(running.Pid))
			s.wait(running.Pid)
			defer unix.PtraceDetach(running.Pid) //nolint:errcheck // the program is killed next
			s.must(unix.PtraceSetOptions(running.Pid, unix.PTRACE_O_TRACECLONE))
			running.Send(t, "go")
			s.run(running.Pid, nil, func(steps int) bool { return s.children == 2 || steps > 200000 })
			t.Logf("%d places, at %d of which the stack ended early", len(s.checked), s.lost)
			if s.children == 0 || s.signals == 0 || s.lost > len(s.checked)/100 {
				t.Errorf("%d threads, %d signal frames, %d stacks that ended early", s.children, s.signals, s.lost)
			}
		})
	}
}
