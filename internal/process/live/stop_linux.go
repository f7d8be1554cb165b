package live

import (
	"debug/elf"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

const (
	// A thread that has not stopped after pollInterval is looked at: it may have exited, or be in
	// uninterruptible sleep, for which the others are held no longer than sleepingTimeout. One that is
	// merely waiting for a processor, as in a throttled container, gets runnableTimeout.
	pollInterval    = 2 * time.Millisecond
	sleepingTimeout = 200 * time.Millisecond
	runnableTimeout = 2 * time.Second
	// staleMappings is the age at which the mappings are read again before a pause.
	staleMappings = 100 * time.Millisecond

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
	// exempt marks a worker of the kernel. It runs none of the process's code, and a stop could break off its I/O.
	exempt bool
	// signal is one that the thread was about to take when it stopped.
	signal              int
	regset, floatRegset []byte
}

func sleepBriefly() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) }

// session is one pause.
type session struct {
	*target
	tasks   []*task
	known   map[int]bool
	inspect func(*task)
	// tids lists all threads once they have stopped.
	tids []int
	// began is when the first thread was asked to stop, and held how long it then was until all ran again.
	began time.Time
	held  time.Duration
}

// prepare does all that can be done while the process still runs.
func (s *session) prepare() ([]*task, error) {
	tids, err := s.proc.tasks()
	if err != nil {
		return nil, err
	}
	tasks := s.newTasks(tids)
	if len(tasks) == 0 || s.space.isGone() {
		return nil, unix.ESRCH
	}
	s.proc.reader = tasks[0].id // the earlier one may have exited
	if time.Since(s.mapsRead) > staleMappings || s.anyUnmapped(tids) {
		if err := s.readMappings(tids); err != nil {
			return nil, err
		}
	}
	s.forget()
	return tasks, nil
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
			if stat.kernelWorker { // as a core has it
				thread.Regs.Set(s.process.CPU.SP, 0)
			}
			tasks = append(tasks, &task{Thread: thread, id: tid, running: stat.state == 'R', exempt: stat.kernelWorker})
		}
	}
	return tasks
}

// stop stops the given threads, and then those that they started meanwhile, until there are no more.
func (s *session) stop(tasks []*task) error {
	for {
		wanted := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.exempt })
		if err := s.interrupt(wanted); err != nil {
			return err
		}
		s.await(wanted)
		s.tasks = append(s.tasks, slices.DeleteFunc(tasks, func(t *task) bool { return t.exited })...)
		if s.hasNewLeader() {
			return unix.ESRCH
		}
		if len(wanted) == 0 {
			break
		}
		var err error
		if s.tids, err = s.proc.tasks(); err != nil {
			return err
		}
		tasks = s.newTasks(s.tids)
	}
	if len(s.tasks) == 0 {
		return unix.ESRCH
	}
	return nil
}

// hasNewLeader reports whether the process's id names a running thread that we don't hold. A thread that
// calls exec ends all others, and takes over that id.
func (s *session) hasNewLeader() bool {
	if slices.ContainsFunc(s.tasks, func(t *task) bool { return t.id == s.proc.pid }) {
		return false
	}
	stat, err := s.proc.stat(s.proc.pid)
	return err == nil && !stat.exited()
}

// reapExited collects the threads that have died while we trace them. Exec waits for that, and
// holds a lock meanwhile on which PTRACE_SEIZE waits in turn.
func (s *session) reapExited() {
	tids, _ := s.proc.tasks()
	for _, tid := range tids {
		if tid != s.proc.pid { // that one is for its parent
			reap(tid)
		}
	}
}

// interrupt asks threads to stop. Unlike SIGSTOP this sends no signal, so that nothing is left
// behind if corewalk dies, and a process that was stopped stays so.
func (s *session) interrupt(tasks []*task) error {
	for _, t := range tasks {
		if err := seize(t.id); err != nil {
			if stat, gone := s.proc.stat(t.id); gone == nil && !stat.exited() {
				return err
			}
			t.exited = true
		}
	}
	if s.began.IsZero() {
		s.began = time.Now()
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
	for waiting, look := slices.Clone(tasks), pollInterval; ; sleepBriefly() {
		waited := time.Since(began)
		waiting = slices.DeleteFunc(waiting, func(t *task) bool {
			return t.exited || s.collect(t) || waited > look && s.giveUp(t, waited)
		})
		if len(waiting) == 0 {
			return
		}
		if waited > look {
			look = waited + pollInterval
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
	case err != nil || stat.exited() || ptrace(unix.PTRACE_INTERRUPT, t.id, 0, nil) != nil: // its id may now be another's
		t.exited = true
	case stat.state == 'D' && waited > sleepingTimeout:
		s.readAsleep(t)
	case waited > runnableTimeout:
		t.Err = model.Because(fmt.Sprintf("the thread did not stop within %v; its container may be frozen", runnableTimeout), model.FixOtherInstant)
	default:
		return false
	}
	return true
}

// readAsleep takes the pc and stack pointer of a thread that is blocked in the kernel. Its stack
// can't change during the pause: should it wake, it stops before it runs any code of its own.
func (s *session) readAsleep(t *task) {
	call, err := s.proc.blockedCall(t.id)
	if err != nil || call == nil || call.pc == 0 {
		t.Err = model.Because("the thread is in uninterruptible sleep in the kernel, usually waiting for a disk or a network file system", model.FixOtherInstant)
		return
	}
	t.Regs.PC = call.pc
	t.Regs.Set(s.process.CPU.SP, call.sp)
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
	if !s.began.IsZero() {
		s.held = time.Since(s.began)
	}
}
