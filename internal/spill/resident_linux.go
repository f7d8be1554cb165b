package spill

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/cgroup"
	"corewalk/internal/guard"
	"corewalk/internal/mem/filemap"
)

const interval = 10 * time.Millisecond

// watchResidentSize keeps the resident size near the limit, by unmapping the pages of files. They stay in
// the page cache for as long as the kernel has no better use for them.
func (s *Space) watchResidentSize() (stop func()) {
	var watcher guard.Group
	stopped := make(chan struct{})
	watcher.Go(func() {
		trim := paced(s.trim, cpuTime)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
				trim()
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		watcher.Wait()
	})
}

// paced returns a trim that does nothing until the process has run for an interval since the last. By the
// wall's clock alone, a process on a busy machine would spend all its turns on mapping the same pages again.
func paced(trim func(), ran func() time.Duration) func() {
	var due time.Duration
	return func() {
		if ran() >= due {
			trim()
			due = ran() + interval
		}
	}
}

func cpuTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}

func (s *Space) trim() {
	// Much can be mapped between two looks.
	const margin = 256 << 20
	level := max(s.limit/2, s.limit-margin)
	// The target's pages go first, since it is read in order.
	for _, unmap := range []func(){filemap.UnmapPages, s.unmapFilePages} {
		if status := cgroup.Counters(s.root, "proc/self/status"); status["VmRSS"] > level {
			unmap()
		}
	}
}

func (s *Space) unmapFilePages() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, array := range s.arrays {
		if array.inFile {
			_ = unix.Madvise(array.data, unix.MADV_DONTNEED) // it is only advice
		}
	}
}
