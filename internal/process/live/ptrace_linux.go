package live

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"corewalk/internal/arch"
	"corewalk/internal/guard"
)

func ptrace(request, tid int, addr uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), addr, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// seize begins to trace a thread. It alone of the requests can block, while the process is in exec, and
// so Go's scheduler must be told of it.
func seize(tid int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(tid), 0, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// reap collects a thread that we trace, if it has died. It looks first, since collecting a stop would lose its signal.
func reap(tid int) {
	const options, lastCodeOfDeath = unix.WEXITED | unix.WNOHANG | unix.WALL, 3 // CLD_EXITED, CLD_KILLED, CLD_DUMPED
	var info unix.Siginfo
	if unix.Waitid(unix.P_PID, tid, &info, options|unix.WNOWAIT, nil) == nil && info.Signo != 0 && info.Code <= lastCodeOfDeath {
		_ = unix.Waitid(unix.P_PID, tid, &info, options, nil)
	}
}

// readRegset fills buffer with one of a stopped thread's register sets.
func readRegset(tid int, kind uintptr, buffer []byte) ([]byte, error) {
	vector := unix.Iovec{Base: &buffer[0]}
	vector.SetLen(len(buffer))
	err := ptrace(unix.PTRACE_GETREGSET, tid, kind, unsafe.Pointer(&vector))
	return buffer[:vector.Len], err
}

// signalMask returns a stopped thread's signal mask, or an empty one before Linux 3.11.
func signalMask(tid int) (mask arch.SignalSet) {
	_ = ptrace(unix.PTRACE_GETSIGMASK, tid, unsafe.Sizeof(mask), unsafe.Pointer(&mask))
	return mask
}

// stopSignal reports whether a thread has stopped, and which signal it was about to take, if any.
//
// This stands in for wait(2) on purpose. Waiting makes the kernel forget the intercepted signal,
// which would then be lost if corewalk were killed before passing it on.
func stopSignal(tid int) (signal int, stopped bool) {
	var info unix.Siginfo
	if ptrace(unix.PTRACE_GETSIGINFO, tid, 0, unsafe.Pointer(&info)) != nil {
		return 0, false
	}
	if info.Code>>8 == unix.PTRACE_EVENT_STOP {
		return 0, true
	}
	return int(info.Signo), true
}

func detach(tid, signal int) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(signal), 0, 0)
}

// onDisposableThread runs trace on a thread that ends afterwards. The kernel then releases whatever
// is still traced, which is the only way to let go of a thread that never stopped.
func onDisposableThread(trace func()) (tid int) {
	done := make(chan int)
	guard.Go(func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // Go never ends its first thread
			defer runtime.UnlockOSThread()
			done <- onDisposableThread(trace)
			return
		}
		trace()
		done <- unix.Gettid()
	})
	return <-done
}

// sigaction is the kernel's structure of that name, as on all CPUs but MIPS.
type sigaction struct {
	handler, flags uintptr
	_              [4]uintptr
}

const sigIgnore, noChildStop = 1, 1 // SIG_IGN, SA_NOCLDSTOP

// changeAction edits how a signal is handled. Package os/signal can neither set flags nor restore
// the default action of SIGTSTP.
func changeAction(signal unix.Signal, change func(*sigaction)) (restore func()) {
	swap := func(next, previous *sigaction) {
		const maskSize = 8
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), maskSize, 0, 0)
	}
	var previous sigaction
	swap(nil, &previous)
	next := previous
	change(&next)
	swap(&next, nil)
	return func() { swap(&previous, nil) }
}
