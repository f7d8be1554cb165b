package findings

import (
	"fmt"
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// leakedLocks finds threads that wait for a lock which a worker still has from a task that is over.
func (e *Evidence) leakedLocks() (found []Finding) {
	for _, lock := range e.Waits.Locks {
		stuck := lock.Stuck()
		if len(stuck) == 0 || lock.EndedHolder() != nil {
			continue
		}
		leak := slices.IndexFunc(lock.Holders(), e.isLeaked)
		if leak < 0 || !slices.ContainsFunc(lock.Blocked, func(wait *model.LockUse) bool {
			return wait.Relation != model.LockAcquiringTimed && slices.Contains(lock.InWayOf(wait), lock.Holders()[leak])
		}) {
			continue
		}
		finding := e.describeLeak(lock, lock.Holders()[leak])
		// A worker may keep a lock from one task to the next, for a moment.
		finding.watch, finding.unproven = stuck, motionOf(stuck) == model.MotionMoving
		found = append(found, finding)
	}
	return mostThreadsFirst(found)
}

// isLeaked reports whether a holder is a worker that waits for its next task, and none of whose calls took the lock.
func (e *Evidence) isLeaked(hold *model.LockUse) bool {
	worker := hold.Thread
	if worker == nil || worker.ID == 0 || hold.Frame != model.NoFrame || hold.Lock.Kind == model.LockNative || hold.Lock.Kind == model.LockClassInit || hold.Lock.Kind.IsThread() {
		return false
	}
	if worker.Duty == model.DutyIdle {
		return true
	}
	status := e.Activities.Of(worker)
	switch {
	case status.Wants != "", worker.State != model.StateWaiting && worker.State != model.StateTimedWaiting:
		return false
	case status.Own == model.NoFrame:
		return status.Wait == model.RoleAwaitsWork && slices.ContainsFunc(worker.Frames, func(frame *model.Frame) bool { return frame.Role == model.RoleRunsTasks })
	default:
		// The program's own loop may hold a lock on purpose. Only of a synchronizer is it known that the loop did not take it.
		return status.Stage == activity.StageBetweenTasks && status.Wait == model.RoleAwaitsItem && hold.Lock.Kind == model.LockSynchronizer && e.hasPeer(worker)
	}
}

// hasPeer reports whether another thread runs the same loop, and does not wait there for its turn.
func (e *Evidence) hasPeer(worker *model.Thread) bool {
	loop := e.Activities.Of(worker).Loop
	return slices.ContainsFunc(e.Threads, func(thread *model.Thread) bool {
		status := e.Activities.Of(thread)
		takesTurn := status.Activity == model.ActivityBlocked && status.Stage == activity.StageBetweenTasks
		return thread != worker && !takesTurn && status.Loop != nil && status.Loop.Class == loop.Class && status.Loop.Function == loop.Function
	})
}

func (e *Evidence) describeLeak(lock *waits.Lock, hold *model.LockUse) Finding {
	stuck, worker, how := lock.Stuck(), hold.User().Label(), ""
	if hold.Shared {
		how = " for reading"
	}
	finding := Finding{
		Kind: model.FindingLockAbandoned, Threads: append(slices.Clone(stuck), hold.Thread), Culprits: stuck[:1:1], Next: nextForAbandoned,
		Summary: fmt.Sprintf("%s %s stuck on %s, since a task of %s ended without releasing it",
			model.Counted(len(stuck), "thread"), agreeing(len(stuck), "is", "are"), lock.Name(), worker),
		Evidence: []string{worker + " is between tasks, and still holds it" + how, e.describeStuck(lock)},
	}
	if hold.MayBeHeir {
		finding.Evidence = append(finding.Evidence, "Or a thread ended while it held the lock, and that worker was given its number")
	}
	return finding
}
