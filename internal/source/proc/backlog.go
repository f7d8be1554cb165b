package proc

import (
	"context"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

const (
	// backlogWatch is how long one finalizer must take to count as stuck.
	backlogWatch    = 500 * time.Millisecond
	backlogInterval = 2 * time.Millisecond
)

// resolveBacklogs gives each thread its backlog. Those of a running process are watched, with no pause, until they
// shrink: a stack can't tell one finalizer that never returns from many of the same class.
func (s *Source) resolveBacklogs(ctx context.Context, read *reading) {
	live, running := s.process.Backend.(process.Live)
	var watches []*backlogWatcher
	for _, backlog := range read.backlogs {
		resolved := &model.Backlog{Count: backlog.Count}
		read.locks.threads[backlog.Stack].Backlog = resolved
		if running && !s.process.Stopped && backlog.Count > 0 {
			watch := &backlogWatcher{backlog: backlog, result: resolved, live: live, memory: s.process.Memory}
			watch.header, _ = watch.read(backlog.Header)
			resolved.Motion, watches = model.MotionStill, append(watches, watch)
		}
	}
	for end := time.Now().Add(backlogWatch); len(watches) > 0 && ctx.Err() == nil && time.Now().Before(end); {
		sleep(ctx, backlogInterval)
		watches = slices.DeleteFunc(watches, (*backlogWatcher).look)
	}
}

type backlogWatcher struct {
	// backlog has the count of the last look.
	backlog vm.Backlog
	header  uint64
	result  *model.Backlog
	live    process.Live
	memory  *mem.Memory
}

// look reports whether there is no need to look again.
func (w *backlogWatcher) look() (done bool) {
	count, known := 0, true
	for _, counter := range w.backlog.Counters {
		value, ok := w.read(counter)
		count, known = count+int(value), known && ok
	}
	switch header, _ := w.read(w.backlog.Header); {
	case !known || header != w.header:
		w.result.Motion = ""
	case count < w.backlog.Count:
		w.result.Motion = model.MotionMoving
	}
	w.backlog.Count = count
	return w.result.Motion != model.MotionStill
}

func (w *backlogWatcher) read(addr mem.Addr) (value uint64, ok bool) {
	var data [8]byte
	_, err := w.live.ReadAt(data[:], addr)
	return w.memory.Order.Uint64(data[:]), err == nil
}
