package mono

import (
	"context"
	"slices"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/mono/counters"
)

const (
	// A process is watched only once its major collections have taken leastWatched, and then for up to longestWatch.
	leastWatched, longestWatch = time.Second, 3 * time.Second
	watchInterval              = 5 * time.Millisecond
	// enoughCollections in a row show how much of the time they take.
	enoughCollections = 3
)

// look is the collector's tallies at one time.
type look struct {
	minor, major counters.Tally
	time         time.Time
}

func (rt *Runtime) lookAtCollector() (_ look, ok bool) {
	collections, err := rt.collections()
	if err != nil {
		return look{}, false
	}
	minor, major, ok := collections.Read(rt.engine.Process.Fresh())
	return look{minor, major, time.Now()}, ok
}

// Pressure implements vm.StateReader. Mono keeps no account of its last collections, only their totals. So a running
// process is watched, and a file can show no more than their share of the whole run.
func (s *stateReader) Pressure(ctx context.Context, threads []*model.Thread) *model.Pressure {
	now, ok := s.lookAtCollector()
	if !ok || now.major.Paused < leastWatched {
		return nil
	}
	pressure := &model.Pressure{
		Allocating: inCollector(threads, "_gc_alloc", "array_new", "object_new", "AllocateStr"), Requesting: inCollector(threads, "InternalCollect"),
		RequestCall: "GC.Collect", HeapOption: "max-heap-size if MONO_GC_PARAMS sets it",
	}
	collecting := len(pressure.Allocating)+len(pressure.Requesting) > 0
	if p := s.engine.Process; p.IsLive() && !p.Stopped {
		// The threads' use of the CPU has been sampled since the first look, which mostly settles it.
		elapsed, minor, major := now.time.Sub(s.firstLook.time), now.minor.Since(s.firstLook.minor), now.major.Since(s.firstLook.major)
		if 4*major.Paused < elapsed && (!collecting || minor.Count+major.Count >= enoughCollections) {
			return nil
		}
		if pressure.Fulls = s.watchCollector(ctx, now); pressure.Fulls != nil {
			return pressure
		}
	}
	if _, uptime := s.uptime(); collecting && uptime > 0 && now.major.Paused >= longestWatch {
		pressure.Fulls = &model.Stretch{Count: now.major.Count, Paused: now.major.Paused, Span: uptime}
	}
	return pressure
}

// inCollector lists the threads that have called the runtime by a method whose name has one of the words.
func inCollector(threads []*model.Thread, words ...string) []*model.Thread {
	return model.Filter(threads, func(thread *model.Thread) bool {
		caller := slices.IndexFunc(thread.Frames, (*model.Frame).Managed)
		return caller > 0 && thread.Frames[caller].Wrapper != "" &&
			slices.ContainsFunc(words, func(word string) bool { return strings.Contains(thread.Frames[caller].Function, word) })
	})
}

// watchCollector measures from the end of one major collection to that of a later one, since only ends add to the
// time. It returns nil if they take too long for that.
func (s *stateReader) watchCollector(ctx context.Context, start look) *model.Stretch {
	var first *look
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for last := start; ctx.Err() == nil && time.Since(start.time) < longestWatch; <-ticker.C {
		now, ok := s.lookAtCollector()
		switch {
		case !ok:
			return nil
		case now.major.Paused == last.major.Paused:
			// While the program runs and collects its young objects, it is not in one long collection.
			if now.minor.Since(last.minor).Count >= enoughCollections && now.time.Sub(last.time) > leastWatched/4 {
				return &model.Stretch{}
			}
			continue
		case first == nil:
			first = &now
		}
		last = now
		major, span := now.major.Since(first.major), now.time.Sub(first.time)
		if major.Count >= enoughCollections && (span >= leastWatched || 4*major.Paused < span) {
			return &model.Stretch{Count: major.Count, Paused: major.Paused, Span: span}
		}
	}
	return nil
}
