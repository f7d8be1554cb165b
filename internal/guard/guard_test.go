package guard_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"corewalk/internal/guard"
	"corewalk/internal/mem/filemap"
)

func TestFaultInAWorkerReachesTheCaller(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file can't be cut there")
	}
	path := filepath.Join(t.TempDir(), "core")
	if err := os.WriteFile(path, make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := filemap.Open(path)
	if err := errors.Join(err, os.Truncate(path, 0)); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var sum atomic.Int64
	data := file.Data // a worker can outlast Wait, and so the file
	err = guard.Run(func() error {
		guard.Parallel(2, func(int) { guard.Parallel(1, func(int) { sum.Add(int64(data[1<<19])) }) })
		return nil
	})
	if !errors.Is(err, guard.ErrCutShort) {
		t.Errorf("got %v", err)
	}
}

func TestWaitDoesNotWaitForALostLock(t *testing.T) {
	var lock sync.Mutex
	err := guard.Run(func() error {
		guard.Parallel(2, func(int) {
			lock.Lock()
			panic("broken")
		})
		return nil
	})
	if err == nil || !strings.HasPrefix(err.Error(), "internal error: broken") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestShare(t *testing.T) {
	var calls [100]atomic.Int32
	if err := guard.Share(t.Context(), 3, len(calls), func(indexes iter.Seq[int]) error {
		for i := range indexes {
			calls[i].Add(1)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	for i := range calls {
		if n := calls[i].Load(); n != 1 {
			t.Errorf("index %d was given out %d times", i, n)
		}
	}
	last := -1
	err := guard.Share(t.Context(), 1, 100, func(indexes iter.Seq[int]) error {
		for last = range indexes {
			if last == 7 {
				return context.DeadlineExceeded
			}
		}
		return nil
	})
	if last != 7 || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("stopped at %d with %v", last, err)
	}
}
