package testbed

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	monoCoreSignal = syscall.SIGXFSZ
	readCall       = syscall.SYS_READ
)

// dieWithParent ends a scenario even when the test's process is killed or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// awaitExit blocks until a child has ended. Unlike wait(2), it takes no ptrace stop away from a test
// that traces the child from this process.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// coresAllowed reports whether a child may raise its core size limit as far as it likes.
func coresAllowed() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_CORE, &limit) == nil && limit.Max == unix.RLIM_INFINITY
}

func ownedByUser(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && int(stat.Uid) == unix.Getuid()
}

// punchHole frees a part of a file, if its file system can.
func punchHole(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
