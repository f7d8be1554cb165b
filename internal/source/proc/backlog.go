package proc

import (
	"context"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/source"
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
	var watches []*backlogWatcher
	for _, backlog := range read.backlogs {
		resolved := &model.Backlog{Count: backlog.Count}
		read.locks.threads[backlog.Stack].Backlog = resolved
		if s.process.IsLive() && !s.process.Stopped && backlog.Count > 0 {
			watch := &backlogWatcher{backlog: backlog, result: resolved, memory: s.process.Fresh()}
			watch.header, _ = watch.memory.Ptr(backlog.Header)
			resolved.Motion, watches = model.MotionStill, append(watches, watch)
		}
	}
	// No finalizer runs during a collection, so that time proves nothing.
	var ran time.Duration
	for end := time.Now().Add(longestWatch); len(watches) > 0 && ran < backlogWatch && ctx.Err() == nil && time.Now().Before(end); {
		start, collecting := time.Now(), s.runtime.IsCollecting()
		source.Sleep(ctx, backlogInterval)
		if !collecting && !s.runtime.IsCollecting() {
			ran += time.Since(start)
		}
		watches = slices.DeleteFunc(watches, (*backlogWatcher).look)
	}
	if ran < backlogWatch {
		for _, watch := range watches {
			watch.result.Motion = ""
		}
	}
}

type backlogWatcher struct {
	// backlog has the count of the last look.
	backlog vm.Backlog
	header  mem.Addr
	result  *model.Backlog
	memory  *mem.Memory
}

// look reports whether there is no need to look again.
func (w *backlogWatcher) look() (done bool) {
	r, count := w.memory.Reader(), 0
	for _, counter := range w.backlog.Counters {
		count += int(r.I64(counter))
	}
	switch header, _ := w.memory.Ptr(w.backlog.Header); {
	case r.Err() != nil || header != w.header:
		w.result.Motion = ""
	case count < w.backlog.Count:
		w.result.Motion = model.MotionMoving
	}
	w.backlog.Count = count
	return w.result.Motion != model.MotionStill
}
