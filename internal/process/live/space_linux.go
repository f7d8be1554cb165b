package live

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
)

// addressSpace reads the memory of the program that was opened. Its process may end, or exec another
// program, at any time; what is then at an address is not that program's.
type addressSpace struct {
	proc procfs
	// handle is the process's mem file, which stays with the address space that it was opened on.
	handle *os.File
	// reader is the thread through which memory is read.
	reader atomic.Int64
	// paused says that the process can't exec now.
	paused atomic.Bool
	// readAfterExit says that a read came too late.
	readAfterExit atomic.Bool
	bytesRead     atomic.Int64
}

func openAddressSpace(proc procfs) (*addressSpace, error) {
	handle, err := os.Open(proc.path("mem"))
	if err != nil {
		return nil, err
	}
	space := &addressSpace{proc: proc, handle: handle}
	space.reader.Store(int64(proc.reader))
	return space, nil
}

// isGone reports whether the program has exited, or given way to another.
func (s *addressSpace) isGone() bool {
	// As long as it exists, reading address 0 gives a byte or EIO.
	_, err := s.handle.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, io.EOF)
}

// read reads up to the first page that can't be read.
func (s *addressSpace) read(buffer []byte, addr mem.Addr) (int, error) {
	if s.readAfterExit.Load() {
		return 0, unix.ESRCH
	}
	n, err := readMemory(int(s.reader.Load()), buffer, addr)
	if errors.Is(err, unix.ESRCH) { // the thread has exited, but others may go on
		tids, _ := s.proc.tasks()
		for i := 0; i < len(tids) && errors.Is(err, unix.ESRCH); i++ {
			s.reader.Store(int64(tids[i]))
			n, err = readMemory(tids[i], buffer, addr)
		}
	}
	if errors.Is(err, unix.ESRCH) || !s.paused.Load() && s.isGone() {
		s.readAfterExit.Store(true)
		return 0, unix.ESRCH
	}
	s.bytesRead.Add(int64(n))
	return n, err
}

func readMemory(tid int, buffer []byte, addr mem.Addr) (int, error) {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	n, err := unix.ProcessVMReadv(tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(buffer)}}, 0)
	return max(n, 0), err
}

// explain turns a failure to open or stop the process into what happened, or what the user can do about it.
func (t *target) explain(err error) error {
	if _, stalled := errors.AsType[stalledError](err); stalled {
		return err
	}
	if t.space.isGone() {
		err = unix.ESRCH
	}
	return t.proc.explain(err)
}

func isMissing(err error) bool { return errors.Is(err, unix.ESRCH) || errors.Is(err, fs.ErrNotExist) }

// vanished is the error for a process whose threads or memory have gone. Exit and exec both do that, and
// only what is left once they are through tells them apart.
func (p procfs) vanished() error {
	for deadline := time.Now().Add(runnableTimeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		leader, err := p.stat(p.pid)
		if err == nil && !leader.dying {
			return fmt.Errorf("process %d started another program (exec) while corewalk was attaching: ask again to read that one", p.pid)
		}
		if errors.Is(unix.Kill(p.pid, 0), unix.ESRCH) || leader.threads == 1 {
			break
		}
	}
	return fmt.Errorf("process %d has exited", p.pid)
}

// killed is the error for a process that ended in a pause. Only SIGKILL ends a thread that is stopped.
func (p procfs) killed() error {
	return fmt.Errorf("process %d was killed while it was paused, and not by corewalk: look for a supervisor, a health check or, in dmesg, a lack of memory", p.pid)
}
