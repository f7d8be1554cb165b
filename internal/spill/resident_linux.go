package spill

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/cgroup"
	"corewalk/internal/guard"
	"corewalk/internal/mem/filemap"
)

// watchResidentSize keeps the resident size near the limit, by unmapping the pages of files. They stay in
// the page cache for as long as the kernel has no better use for them.
func (s *Space) watchResidentSize() (stop func()) {
	const interval = 10 * time.Millisecond
	var watcher guard.Group
	stopped := make(chan struct{})
	watcher.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
				s.trim()
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		watcher.Wait()
	})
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
