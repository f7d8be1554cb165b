package testbed

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestOnceRedoesOnlyInterruptedWork(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "entry")
	if once(dir, func() error { return errors.Join(os.Mkdir(dir, 0o755), errors.New("interrupted")) }) == nil {
		t.Fatal("the error was lost")
	}
	var made atomic.Int32
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() {
			if err := once(dir, func() error { made.Add(1); return os.Mkdir(dir, 0o755) }); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
	if made.Load() != 1 {
		t.Errorf("made %d times", made.Load())
	}
}

func TestEvictKeepsWhatWasUsedLast(t *testing.T) {
	parent := t.TempDir()
	use := func(hoursAgo int) string {
		dir := filepath.Join(parent, strconv.Itoa(hoursAgo))
		check(t, once(dir, func() error { return os.Mkdir(dir, 0o755) }))
		return dir
	}
	for hours := 1; hours <= 100; hours++ {
		check(t, os.Chtimes(use(hours)+".done", time.Time{}, time.Now().Add(-time.Duration(hours)*time.Hour)))
	}
	use(100)
	evict(parent)
	for name, want := range map[string]bool{"1": true, "79": true, "80": false, "99": false, "100": true} {
		if got := exists(filepath.Join(parent, name)); got != want {
			t.Errorf("entry %s exists: %v", name, got)
		}
	}
}
