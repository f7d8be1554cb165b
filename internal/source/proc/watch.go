package proc

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

const (
	// stillTime is how long a thread must stay in a wait to count as still.
	stillTime = time.Second
	// longestWatch ends the glances on a machine so loaded that a thread gets next to no processor.
	longestWatch = 5 * time.Second
	// The first glances come quickly, since a healthy thread has mostly moved by then.
	firstInterval, longestInterval = 4 * time.Millisecond, 50 * time.Millisecond
)

// sighting is what Watch needs of a snapshot besides its model.
type sighting struct {
	snapshot *model.Snapshot
	runtime  vm.Snapshot
	threads  []*thread
}

// trial is a claim about a thread that is being tested.
type trial uint8

const (
	refuted trial = iota
	pending
	upheld
)

// watched is a thread under watch. It is still or spinning if either claim is upheld, and has moved if both are refuted.
type watched struct {
	*thread
	sets     []*watchedSet
	mayPoll  bool
	patience time.Duration
	// awaited is its wait to take a lock, or nil.
	awaited *model.LockUse
	wait    waitWatch
	call    callWatch
	// frozen stands for the frames of a virtual thread that is not mounted, of which the kernel knows nothing.
	frozen checksum
	// signalled says that collections wake it, and lost that the kernel tells nothing of it, or does not run it.
	signalled, lost bool
}

type watchedSet struct{ toMove, toStand int }

// inDoubt reports whether the thread's motion is not known yet, and still matters.
func (w *watched) inDoubt() bool {
	return w.Motion == "" && !w.lost && slices.ContainsFunc(w.sets, func(set *watchedSet) bool { return set.toMove > 0 })
}

func (w *watched) isWorthPause() bool {
	return w.inDoubt() && slices.ContainsFunc(w.sets, func(set *watchedSet) bool { return set.toMove > 0 && set.toStand > 0 })
}

func (w *watched) settle(motion model.Motion) {
	w.Motion = motion
	for _, set := range w.sets {
		switch motion {
		case model.MotionMoving:
			set.toMove--
		case model.MotionStill:
			set.toStand--
		}
	}
}

// watch is one call of Watch.
type watch struct {
	*Source
	*sighting
	live    process.Live
	watched []*watched
	began   time.Time
	buffer  []byte
}

// Watch implements source.Source. It glances at the threads through the kernel, and pauses the process again
// only for those that this leaves in doubt.
func (s *Source) Watch(ctx context.Context, snapshot *model.Snapshot, sets []model.WatchSet) error {
	live, running := s.process.Backend.(process.Live)
	if !running || snapshot.Stopped || len(sets) == 0 { // nothing moves in a process that is stopped
		return nil
	}
	if s.latest == nil || s.latest.snapshot != snapshot {
		return errors.New("only the latest snapshot can be watched")
	}
	w := &watch{Source: s, sighting: s.latest, live: live, began: time.Now()}
	w.register(sets)
	for interval := firstInterval; time.Since(w.began) < longestWatch; interval = min(2*interval, longestInterval) {
		start := time.Now()
		if !w.glance() {
			break
		}
		// Thousands of threads take a while, and the target needs the processor more.
		if source.Sleep(ctx, max(interval, 2*time.Since(start))); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	w.lookCloser(ctx)
	return ctx.Err()
}

func (w *watch) register(sets []model.WatchSet) {
	byThread := map[*model.Thread]*watched{}
	for _, set := range sets {
		count := &watchedSet{toMove: set.EnoughMoving, toStand: set.EnoughStill}
		for _, thread := range set.Threads {
			if byThread[thread] == nil {
				byThread[thread] = &watched{}
			}
			byThread[thread].sets = append(byThread[thread].sets, count)
			byThread[thread].patience = max(byThread[thread].patience, set.Patience, stillTime)
			byThread[thread].mayPoll = byThread[thread].mayPoll || set.MayPoll
		}
	}
	for i := range w.snapshot.Locks {
		if use := &w.snapshot.Locks[i]; use.Relation.Acquires() && byThread[use.Thread] != nil {
			byThread[use.Thread].awaited = use
		}
	}
	describer := w.newDescriber()
	for _, th := range w.threads {
		one := byThread[th.Thread]
		if one == nil || th.stack == nil || len(th.stack.Frames) == 0 {
			continue
		}
		one.thread, w.watched = th, append(w.watched, one)
		if one.isUnmounted() {
			one.frozen = w.framesChecksum(th)
			continue
		}
		one.signalled = w.sighting.runtime.IsSignalled(th.stack)
		one.wait, one.call = w.newWaitWatch(one), w.newCallWatch(one, describer)
	}
}

func (w *watched) isUnmounted() bool { return w.stack.Thread.HostTID == 0 }

// glance looks once at each thread that needs it, and reports whether any needs more.
func (w *watch) glance() bool {
	for _, one := range w.watched {
		if !one.inDoubt() || one.isUnmounted() {
			continue
		}
		seen, err := w.live.Glance(one.stack.Thread.HostTID, one.call.trial != refuted || one.wait.since.IsZero())
		if errors.Is(err, fs.ErrNotExist) {
			one.settle(model.MotionMoving)
		}
		if one.lost = err != nil; one.lost {
			continue
		}
		one.wait.see(w, seen)
		one.call.see(w, seen)
		switch {
		case one.wait.trial == upheld:
			one.settle(model.MotionStill)
		case one.wait.trial == refuted && one.call.trial == refuted:
			one.settle(model.MotionMoving)
		}
	}
	return slices.ContainsFunc(w.watched, func(one *watched) bool {
		return one.inDoubt() && (one.wait.trial == pending || one.call.trial == pending || one.isUnmounted() && time.Since(w.began) < one.patience)
	})
}
