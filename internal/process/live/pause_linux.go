package live

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	// A thread that has not stopped after patience is looked at: it may have exited, or be in
	// uninterruptible sleep, for which the others are held no longer than sleepPatience. One that is
	// merely waiting for a processor, as in a throttled container, gets runPatience.
	patience      = 2 * time.Millisecond
	sleepPatience = 200 * time.Millisecond
	runPatience   = 2 * time.Second
	// staleMappings is the age at which the mappings are read again before a pause.
	staleMappings = 100 * time.Millisecond
	// traceWait is how long another tracer, such as a second corewalk, gets to finish.
	traceWait = time.Second

	noteARMTLS = 0x401
)

// task is a thread during a pause.
type task struct {
	process.Thread
	// id is the thread's id in corewalk's namespace.
	id int
	// running says that the thread was on a processor, or waiting for one, before the pause.
	running         bool
	stopped, exited bool
	// signal is one that the thread was about to take when it stopped.
	signal              int
	regset, floatRegset []byte
}

// Pause implements process.Backend.
func (t *target) Pause(read func([]process.Thread) error) error {
	return t.pause(func(tasks []*task) error { return read(threadsOf(tasks)) }, func(*task) {})
}

func threadsOf(tasks []*task) []process.Thread {
	threads := make([]process.Thread, len(tasks))
	for i, task := range tasks {
		threads[i] = task.Thread
	}
	return threads
}

// pause stops the threads, and runs read on the caller's goroutine. Inspect is called for each
// thread that has stopped, on the one thread of ours that may make ptrace requests about it.
func (t *target) pause(read func([]*task) error, inspect func(*task)) error {
	defer t.finder.StayOffline()()
	defer ignoreSuspend()()
	defer ignoreStops()()
	for deadline := time.Now().Add(traceWait); ; time.Sleep(20 * time.Millisecond) {
		tasks, release, err := t.stopAll(inspect)
		if err == nil {
			defer release()
			return read(tasks)
		}
		if !errors.Is(err, unix.EPERM) || time.Now().After(deadline) {
			return t.proc.explain(err)
		}
	}
}

// stopAll stops every thread. Unless it fails, the caller must call release.
func (t *target) stopAll(inspect func(*task)) (tasks []*task, release func(), err error) {
	s := &session{target: t, known: map[int]bool{}, inspect: inspect}
	first, err := s.prepare()
	if err != nil {
		return nil, nil, err
	}
	stopped, resume, ended := make(chan error), make(chan struct{}), make(chan int)
	guard.Go(func() {
		ended <- onDisposableThread(func() {
			stopped <- s.stop(first)
			<-resume
			s.detach()
		})
	})
	release = func() {
		close(resume)
		awaitExit(<-ended)
	}
	if err := <-stopped; err != nil {
		release()
		return nil, nil, err
	}
	return s.tasks, release, nil
}

// awaitExit waits until one of our own threads is gone, and with it its hold on the target.
func awaitExit(tid int) {
	for deadline := time.Now().Add(time.Second); unix.Tgkill(os.Getpid(), tid, 0) == nil && time.Now().Before(deadline); {
		nap()
	}
}

func nap() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) }

// session is one pause.
type session struct {
	*target
	tasks   []*task
	known   map[int]bool
	inspect func(*task)
}

// prepare does all that can be done while the process still runs.
func (s *session) prepare() ([]*task, error) {
	tids, err := s.proc.tasks()
	if err != nil {
		return nil, err
	}
	if time.Since(s.mapsRead) > staleMappings || s.anyUnmapped(tids) {
		if err := s.readMappings(tids); err != nil {
			return nil, err
		}
	}
	s.forget()
	return s.newTasks(tids), nil
}

func (s *session) anyUnmapped(tids []int) bool {
	return slices.ContainsFunc(tids, func(tid int) bool { return !s.mappedTasks[tid] })
}

func (s *session) newTasks(tids []int) []*task {
	var tasks []*task
	for _, tid := range tids {
		if s.known[tid] {
			continue
		}
		s.known[tid] = true
		if stat, err := s.proc.stat(tid); err == nil && !stat.exited() {
			thread := process.Thread{TID: s.ownID(tid), HostTID: tid, Name: stat.name}
			tasks = append(tasks, &task{Thread: thread, id: tid, running: stat.state == 'R'})
		}
	}
	return tasks
}

// stop stops the given threads, and then those that they started meanwhile, until there are no more.
func (s *session) stop(tasks []*task) error {
	var tids []int
	s.stoppedAt = time.Now()
	for len(tasks) > 0 {
		if err := s.interrupt(tasks); err != nil {
			return err
		}
		s.await(tasks)
		s.tasks = append(s.tasks, slices.DeleteFunc(tasks, func(t *task) bool { return t.exited })...)
		var err error
		if tids, err = s.proc.tasks(); err != nil {
			return err
		}
		tasks = s.newTasks(tids)
	}
	if len(s.tasks) == 0 {
		return unix.ESRCH
	}
	s.process.Time = time.Now()
	if s.anyUnmapped(tids) {
		return s.readMappings(tids)
	}
	return nil
}

// interrupt asks threads to stop. Unlike SIGSTOP this sends no signal, so that nothing is left
// behind if corewalk dies, and a process that was stopped stays so.
func (s *session) interrupt(tasks []*task) error {
	for _, t := range tasks {
		if err := ptrace(unix.PTRACE_SEIZE, t.id, 0, nil); err != nil {
			if stat, gone := s.proc.stat(t.id); gone == nil && !stat.exited() {
				return err
			}
			t.exited = true
		}
	}
	// Running threads go first, to free the processors on which the sleeping ones must wake to stop.
	for _, running := range [...]bool{true, false} {
		for _, t := range tasks {
			if !t.exited && t.running == running {
				_ = ptrace(unix.PTRACE_INTERRUPT, t.id, 0, nil) // if it has exited, await finds out
			}
		}
	}
	return nil
}

func (s *session) await(tasks []*task) {
	began := time.Now()
	for waiting, look := slices.Clone(tasks), patience; ; nap() {
		waited := time.Since(began)
		waiting = slices.DeleteFunc(waiting, func(t *task) bool {
			return t.exited || s.collect(t) || waited > look && s.giveUp(t, waited)
		})
		if len(waiting) == 0 {
			return
		}
		if waited > look {
			look = waited + patience
		}
	}
}

// collect reads a thread's registers, if it has stopped.
func (s *session) collect(t *task) bool {
	if t.signal, t.stopped = stopSignal(t.id); !t.stopped {
		return false
	}
	const largestRegset = 512
	if t.regset, t.Err = readRegset(t.id, uintptr(elf.NT_PRSTATUS), make([]byte, largestRegset)); t.Err != nil {
		return true
	}
	t.Blocked = signalMask(t.id)
	s.inspect(t)
	cpu := s.process.CPU
	t.Regs, t.ThreadPointer, t.Err = cpu.LinuxThread(t.regset)
	if cpu.Name == "arm64" {
		if tls, err := readRegset(t.id, noteARMTLS, make([]byte, cpu.WordSize)); err == nil {
			t.ThreadPointer = mem.Addr(cpu.Order.Uint64(tls))
		}
	}
	return true
}

// giveUp reports whether there is no use in waiting longer for a thread.
func (s *session) giveUp(t *task, waited time.Duration) bool {
	stat, err := s.proc.stat(t.id)
	switch {
	case err != nil || stat.exited():
		t.exited = true
	case stat.state == 'D' && waited > sleepPatience:
		s.readAsleep(t)
	case waited > runPatience:
		t.Err = fmt.Errorf("the thread did not stop within %v; its container may be frozen", runPatience)
	default:
		return false
	}
	return true
}

// readAsleep takes the pc and stack pointer of a thread that is blocked in the kernel. Its stack
// can't change during the pause: should it wake, it stops before it runs any code of its own.
func (s *session) readAsleep(t *task) {
	var pc, sp uint64
	text, _ := s.proc.readSmall(t.id, "syscall")
	if fields := strings.Fields(text); len(fields) >= 3 {
		sp, _ = strconv.ParseUint(fields[len(fields)-2], 0, 64)
		pc, _ = strconv.ParseUint(fields[len(fields)-1], 0, 64)
	}
	if pc == 0 {
		t.Err = errors.New("the thread is in uninterruptible sleep in the kernel, usually waiting for a disk or a network file system")
		return
	}
	t.Regs.PC = mem.Addr(pc)
	t.Regs.Set(s.process.CPU.SP, mem.Addr(sp))
}

// detach lets the threads go. Running ones go last, since they would take the processor from us.
func (s *session) detach() {
	for _, running := range [...]bool{false, true} {
		for _, t := range s.tasks {
			if t.stopped && t.running == running {
				detach(t.id, t.signal)
			}
		}
	}
}
