package live

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/guard"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

const (
	// traceWait is how long another tracer, such as a second corewalk, gets to finish.
	traceWait = time.Second
	// releaseWait is how long the tracing thread gets to let go, before it is left to the kill switch.
	releaseWait = 2 * runnableTimeout
)

var errVanished = errors.New("the program had gone by the time that the threads stopped")

// Pause implements process.Backend.
func (t *target) Pause(read func([]process.Thread) error) error {
	return t.pause(func(tasks []*task) error { return read(threadsOf(tasks)) }, func(*task) {})
}

// Pauses implements process.Live.
func (t *target) Pauses() model.Pauses { return t.pauses }

func threadsOf(tasks []*task) []process.Thread {
	threads := make([]process.Thread, len(tasks))
	for i, task := range tasks {
		threads[i] = task.Thread
	}
	return threads
}

// pause stops the threads, and runs read. Inspect is called for each thread that has stopped, on the
// one thread of ours that may make ptrace requests about it.
//
// If read stalls, pause lets the process go and returns without it. The target is then of no further use.
func (t *target) pause(read func([]*task) error, inspect func(*task)) error {
	defer t.finder.StayOffline()()
	// Ctrl-Z, or a use of the terminal from the background, would freeze the target along with corewalk.
	for _, signal := range [...]unix.Signal{unix.SIGTSTP, unix.SIGTTOU, unix.SIGTTIN} {
		defer changeAction(signal, func(a *sigaction) { a.handler = sigIgnore })()
	}
	// This spares the pause a SIGCHLD for each thread that stops.
	defer changeAction(unix.SIGCHLD, func(a *sigaction) { a.flags |= noChildStop })()
	for deadline := time.Now().Add(traceWait); ; time.Sleep(20 * time.Millisecond) {
		s := &session{target: t, known: map[int]bool{}, inspect: inspect}
		watch, release, err := s.hold()
		if err == nil {
			done := make(chan error, 1)
			guard.Go(func() { done <- guard.Run(func() error { return s.readStopped(read) }) })
			err = watch.await(done, func() {})
			release()
			if !errors.Is(err, errVanished) {
				return err
			}
			return t.proc.vanished()
		}
		if !errors.Is(err, unix.EPERM) || time.Now().After(deadline) {
			return t.explain(err)
		}
	}
}

// hold stops every thread. Unless it fails, the caller must await its work with the watchdog, and call release.
func (s *session) hold() (watch *watchdog, release func(), err error) {
	first, err := s.prepare()
	if err != nil {
		return nil, nil, err
	}
	watch = startWatchdog(s.target)
	stopped, resume, ended := make(chan error, 1), make(chan struct{}), make(chan int, 1)
	guard.Go(func() {
		ended <- onDisposableThread(func() {
			stopped <- s.stop(first)
			<-resume
			s.detach()
		})
	})
	release = func() {
		close(resume)
		select {
		case tid := <-ended:
			awaitExit(tid)
			watch.stop()
			if s.held > 0 {
				s.pauses = model.Pauses{Count: s.pauses.Count + 1, Total: s.pauses.Total + s.held, Last: s.held}
			}
		case <-time.After(releaseWait):
		}
	}
	if err := watch.await(stopped, s.reapExited); err != nil {
		release()
		return nil, nil, err
	}
	return watch, release, nil
}

// readStopped runs read, and fails if the program was not the one that was opened, from first to last.
func (s *session) readStopped(read func([]*task) error) error {
	if s.space.isGone() {
		return errVanished
	}
	s.space.paused.Store(true)
	defer s.space.paused.Store(false)
	s.process.Time = time.Now()
	if s.anyUnmapped(s.tids) {
		if err := s.readMappings(s.tids); err != nil {
			return errVanished
		}
	}
	err := read(s.tasks)
	if s.Ended() || s.wasKilled() {
		return s.proc.killed()
	}
	return err
}

// wasKilled reports whether a thread that we hold has left its stop.
func (s *session) wasKilled() bool {
	i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.stopped })
	if i < 0 {
		return false
	}
	stat, err := s.proc.stat(s.tasks[i].id)
	return err != nil || stat.state != 't'
}

// awaitExit waits until one of our own threads is gone, and with it its hold on the target.
func awaitExit(tid int) {
	for deadline := time.Now().Add(time.Second); unix.Tgkill(os.Getpid(), tid, 0) == nil && time.Now().Before(deadline); {
		sleepBriefly()
	}
}
