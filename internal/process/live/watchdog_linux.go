package live

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
)

const (
	// A pause has stalled if in stallTime corewalk has neither used leastCPU nor read leastRead of the process.
	stallTime             = 5 * time.Second
	leastCPU              = stallTime / 50
	leastRead  mem.Offset = 4 << 20
	watchEvery            = 50 * time.Millisecond
	// killTime is how long the watchdog itself may be kept from running.
	killTime = 2 * stallTime
)

// watchdog ends a pause that gets nowhere, whatever the reason: a hung disk, a page that never arrives, a lost lock.
type watchdog struct {
	target *target
	kill   killSwitch
	// last is the work that had been done when the pause was last seen to advance.
	last work
}

// work is what corewalk has done up to a time.
type work struct {
	at   time.Time
	cpu  time.Duration
	read mem.Offset
}

func startWatchdog(t *target) *watchdog {
	w := &watchdog{target: t, kill: newKillSwitch()}
	w.last = w.workDone()
	w.kill.set(killTime)
	return w
}

func (w *watchdog) stop() { w.kill.remove() }

func (w *watchdog) workDone() work {
	var cpu unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &cpu) // every kernel has this clock
	return work{time.Now(), time.Duration(cpu.Nano()), mem.Offset(w.target.space.bytesRead.Load())}
}

// await returns the result that comes from done, unless the pause stalls first. It calls meanwhile now and then.
func (w *watchdog) await(done <-chan error, meanwhile func()) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
		}
		w.kill.set(killTime)
		meanwhile()
		if now := w.workDone(); now.cpu-w.last.cpu >= leastCPU || now.read-w.last.read >= leastRead {
			w.last = now
		} else if now.at.Sub(w.last.at) >= stallTime {
			return stalledError{w.target.proc.pid}
		}
	}
}

type stalledError struct{ pid int }

func (e stalledError) Error() string {
	return fmt.Sprintf("gave up, and let process %d run on: corewalk was blocked for %v while it was paused. "+
		"The usual cause is a disk or network file system that hangs, under the output file or the process's own files", e.pid, stallTime)
}

// killSwitch is a timer with which the kernel kills corewalk, and so frees the target. It works when no
// code of ours can run: under SIGSTOP, or when Go has stopped the world for a thread that is in a hung page fault.
type killSwitch struct {
	id int32
	// exists is false where a sandbox forbids timers.
	exists bool
}

func newKillSwitch() (k killSwitch) {
	const bySignal = 0 // SIGEV_SIGNAL
	event := struct {
		value          uintptr
		signal, notify int32
		_              [56]byte
	}{signal: int32(unix.SIGKILL), notify: bySignal}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&k.id)))
	k.exists = errno == 0
	return k
}

func (k killSwitch) set(after time.Duration) {
	if k.exists {
		when := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
		_, _, _ = unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(k.id), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	}
}

func (k killSwitch) remove() {
	if k.exists {
		_, _, _ = unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(k.id), 0, 0)
	}
}
