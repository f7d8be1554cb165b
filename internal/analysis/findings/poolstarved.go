package findings

import (
	"slices"

	"corewalk/internal/model"
)

// poolStarved finds a pool whose workers wait for tasks that are queued behind them.
func poolStarved(evidence *Evidence) (found []Finding) {
	for _, pool := range evidence.Pools {
		if !evidence.isStarved(pool) {
			continue
		}
		workers, waiting := workerGroup{Pool: pool}, evidence.starvedIn(pool)
		finding := Finding{
			Kind: model.FindingPoolStarved, Threads: waiting, watch: waiting,
			Summary: someOf(waiting, len(pool.Workers)) + agreeing(len(waiting), " waits", " wait") + evidence.inOwnCall(waiting[0]) +
				agreeing(len(waiting), " for a task that only its", " for tasks that only their") + " own pool can run" + workers.backlog(),
			Next: "Don't block a task on another of the same pool: chain or await it, or give the inner tasks a pool of their own.",
		}
		finding.Evidence, finding.Culprits = evidence.places(waiting)
		finding.Evidence = append(finding.Evidence, workers.size())
		if motionOf(waiting) != model.MotionMoving {
			found = append(found, finding)
		}
	}
	return mostThreadsFirst(found)
}

// isStarved holds if half the workers or more wait for queued tasks, and none of the others is about to come free.
func (e *Evidence) isStarved(pool model.Pool) bool {
	starved := e.starvedIn(pool)
	// A pool that grows slowly past its minimum has been starved for seconds, even if it will catch up.
	const fewestAdded = 4
	hasLasted := len(starved) >= max(2*fewestWaiters, pool.Least+fewestAdded)
	return e.Crash == nil && len(starved) > 0 && 2*len(starved) >= len(pool.Workers) && (hasLasted || !pool.CatchesUp(len(pool.Workers))) &&
		!slices.ContainsFunc(pool.Workers, func(worker *model.Thread) bool {
			status := e.Activities.Of(worker)
			return status.Activity == model.ActivityRunning || worker.Woken || status.Wait == model.RoleSleeps || status.Wait == model.RoleRetriesDatabase ||
				status.Wait == model.RoleAwaitsReply && !slices.Contains(starved, worker)
		})
}

// starvedIn leaves out the workers whose tasks turn out to be held up by another thread, or by a deadlock. A task that
// brings a reply or a connection needs a worker too, but that is the cause only if the pool can get no more.
func (e *Evidence) starvedIn(pool model.Pool) []*model.Thread {
	return model.Filter(pool.AwaitQueued, func(worker *model.Thread) bool {
		if wait := e.Activities.Of(worker).Wait; (wait == model.RoleAwaitsReply || wait == model.RoleAwaitsConnection) && len(pool.Workers) != pool.Limit {
			return false
		}
		last, explained := e.lastInLine(worker)
		return !explained && (last == worker || slices.Contains(pool.AwaitQueued, last))
	})
}
