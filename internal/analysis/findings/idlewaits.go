package findings

import (
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// isIdleByDesign reports whether threads wait for a lock since they have nothing to do. Such waits last, and harm nobody.
func (e *Evidence) isIdleByDesign(c *contention) bool {
	return e.takesTurns(c) || e.standsBy(c) || e.areParked(c) && e.awaitsEvents(c.root)
}

// takesTurns reports whether one thread waits for the next connection or task, and the others to do the same.
func (e *Evidence) takesTurns(c *contention) bool {
	status := e.Activities.Of(c.root)
	idle := status.Wants == "" && (status.Wait == model.RoleAwaitsWork || status.Wait == model.RoleAwaitsItem)
	own := e.ownFrame(c.root)
	once := status.Loop == nil && own != nil && own.Loop == model.LoopNone
	if !idle || once || c.holder != c.root || c.lock.Kind == model.LockClassInit {
		return false
	}
	return !slices.ContainsFunc(c.lock.Blocked, func(wait *model.LockUse) bool {
		call := e.ownFrame(wait.Thread)
		return call != nil && youngestCallOf(c.root, call) < 0
	})
}

// youngestCallOf returns the index of a thread's youngest frame in the same function as a call, or -1.
func youngestCallOf(thread *model.Thread, call *model.Frame) int {
	return slices.IndexFunc(thread.Frames, func(frame *model.Frame) bool { return frame.Function == call.Function && frame.Class == call.Class })
}

// standsBy reports whether the holder is a leader: it took the lock where the others wait, and has gone on into a loop that serves.
func (e *Evidence) standsBy(c *contention) bool {
	leader := e.Activities.Of(c.root)
	if len(c.waiters) >= manyWaiters || len(c.locks) > 1 || c.holder != c.root || c.lock.Kind == model.LockClassInit ||
		leader.Wants != "" || leader.Activity == model.ActivityBlocked {
		return false
	}
	return !slices.ContainsFunc(c.waiters, func(waiter *model.Thread) bool {
		call := e.ownFrame(waiter)
		if call == nil || e.Activities.Of(waiter).Stage == activity.StageInTask || waiter.Duty.ServesProgram() {
			return true
		}
		end := youngestCallOf(c.root, call)
		if call.Loop == model.LoopNone { // or else the holder's loop there is the one that takes the lock
			end++
		}
		return end <= 0 || !slices.ContainsFunc(c.root.Frames[:end], func(frame *model.Frame) bool {
			return frame.InProgram() && (frame.Loop == model.LoopRepeats || frame.Loop == model.LoopDispatches)
		})
	})
}

// areParked reports whether the holder keeps each waiter on a lock of its own, in no task and with nothing behind it.
func (e *Evidence) areParked(c *contention) bool {
	return !slices.ContainsFunc(c.locks, func(lock *waits.Lock) bool {
		return len(lock.Blocked) > 1 || lock.Owner == nil || lock.Owner.Thread != c.root || lock.Kind == model.LockClassInit || !e.isInNoTask(lock.Blocked[0].Thread)
	})
}

// isInNoTask goes by a thread's loop. Those of native code are not known, so there it must be in the function with which it began.
func (e *Evidence) isInNoTask(thread *model.Thread) bool {
	status := e.Activities.Of(thread)
	if slices.ContainsFunc(thread.Frames, (*model.Frame).Managed) {
		return status.Stage == activity.StageBetweenTasks
	}
	return status.Own != model.NoFrame && !slices.ContainsFunc(thread.Frames[status.Own+1:], func(frame *model.Frame) bool { return frame.Origin != model.OriginSystem })
}

// awaitsEvents tells an event loop from a wait on a condition, which may as well be for a result.
func (e *Evidence) awaitsEvents(thread *model.Thread) bool {
	return e.Activities.Of(thread).Wait == model.RoleAwaitsWork && slices.ContainsFunc(thread.Frames, func(frame *model.Frame) bool {
		return frame.Role == model.RoleAwaitsWork && prefix.Any(frame.PublicName(), "epoll", "poll", "select", "accept")
	})
}
