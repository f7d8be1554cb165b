package inspect

import (
	"context"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// StacksOptions say what Stacks shows.
type StacksOptions struct {
	// Threads, if not empty, chooses threads by name, tid, or "#" and the runtime's id.
	Threads []string
	// Samples, if above one, is how often to look at a live process, to tell which threads do not move.
	Samples int
	// Locals adds the variables of managed frames.
	Locals bool
}

// Stacks returns the threads with their native and managed frames.
func (t *Target) Stacks(ctx context.Context, options StacksOptions) (*report.Stacks, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{Threads: options.Threads, Samples: options.Samples, Locals: options.Locals})
	if err != nil {
		return nil, withFix(err)
	}
	locks := waits.New(snapshot.Locks)
	return &report.Stacks{
		Header: report.NewHeader(snapshot.Gaps, verdict.Gaps(snapshot, locks)), Target: t.info(), Notes: snapshot.Notes,
		Threads: report.Each(snapshot.Chosen, newThreadReporter(snapshot, locks, activity.NewTable(locks)).thread), Deadlocks: report.Each(locks.Deadlocks, reportDeadlock),
		Time: snapshot.Time, TimeFromFile: snapshot.TimeFromFile,
	}, nil
}

// threadReporter turns threads into those of a report, with their locks and activities. Threads that share
// their frames and wait for the same lock, as those of a pool do, go on sharing them.
type threadReporter struct {
	locks      *waits.Graph
	activities *activity.Table
	unlisted   map[*model.Thread][]int
	shared     map[stackKey][]report.Frame
}

// stackKey is equal for threads whose reported frames are.
type stackKey struct {
	frames    **model.Frame
	lock      *waits.Lock
	relation  model.LockRelation
	lockFrame int
	access    model.LockAccess
}

func newThreadReporter(snapshot *model.Snapshot, locks *waits.Graph, activities *activity.Table) *threadReporter {
	r := &threadReporter{locks, activities, map[*model.Thread][]int{}, map[stackKey][]report.Frame{}}
	for _, call := range snapshot.UnlistedLocks {
		if call.Frame != model.NoFrame {
			r.unlisted[call.Thread] = append(r.unlisted[call.Thread], call.Frame)
		}
	}
	return r
}

func (r *threadReporter) thread(thread *model.Thread) report.Thread {
	index := func(frame int) *int {
		if frame == model.NoFrame {
			return nil
		}
		return &frame
	}
	reported, status := report.NewThread(thread), r.activities.Of(thread)
	reported.Activity, reported.ForRuntime = status.Activity, status.ForRuntime
	reported.OwnFrame, reported.LibraryFrame = index(status.Own), index(status.Library)
	uses := r.locks.UsesOf(thread)
	if len(thread.Frames) == 0 || thread.AtFault != nil || thread.Locals != nil || r.unlisted[thread] != nil || len(uses) > 1 ||
		len(uses) == 1 && r.locks.LockOf(uses[0]) == nil {
		reported.Frames = r.frames(thread)
		return reported
	}
	key := stackKey{frames: &thread.Frames[0]}
	if len(uses) == 1 {
		key.lock, key.relation, key.lockFrame, key.access = r.locks.LockOf(uses[0]), uses[0].Relation, uses[0].Frame, uses[0].LockAccess
	}
	if reported.Frames = r.shared[key]; reported.Frames == nil {
		reported.Frames = r.frames(thread)
		r.shared[key] = reported.Frames
	}
	return reported
}

func (r *threadReporter) frames(thread *model.Thread) []report.Frame {
	frames := report.Each(thread.Frames, report.NewFrame)
	if thread.AtFault != nil {
		frames[*thread.AtFault].AtFault = true
	}
	for i, variables := range thread.Locals {
		frames[i].Locals = report.Each(variables, report.NewVariable)
	}
	for _, i := range r.unlisted[thread] {
		frames[i].LocksUnknown = true
	}
	for _, use := range r.locks.UsesOf(thread) {
		if use.Frame == model.NoFrame {
			continue
		}
		mark := report.FrameLock{LockID: report.LockID(use.Lock), Relation: use.Relation, Shared: use.Shared}
		switch lock := r.locks.LockOf(use); {
		case use.Relation == model.LockHeld:
			mark.Blocked = len(lock.Blocked)
		case use.Relation.Acquires() && lock.Owner != nil:
			mark.Owner = new(report.ThreadRef(lock.Owner.User()))
		case use.Relation.Acquires():
			mark.Readers = report.Each(lock.InWayOf(use), func(reader *model.LockUse) report.ThreadRef { return report.ThreadRef(reader.User()) })
		}
		frames[use.Frame].Locks = append(frames[use.Frame].Locks, mark)
	}
	return frames
}
