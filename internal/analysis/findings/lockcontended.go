package findings

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

const (
	// manyWaiters is how many must stand behind a holder that gets on with something, all through the watch.
	manyWaiters = 3
	// manyWaitersAtOnce is how many must stand behind a holder whose wait will end by itself, if one instant is all there is.
	manyWaitersAtOnce = 4
)

// lockContended finds the threads that keep others from a lock for long, directly or through further locks.
func lockContended(evidence *Evidence) (found []Finding) {
	if evidence.Crash != nil || evidence.Stall != nil && evidence.Stall.Unproven == "" {
		return nil
	}
	for _, c := range evidence.contentions() {
		if evidence.takesTurns(c) || evidence.isRuntimesDoing(c) {
			continue
		}
		if !slices.ContainsFunc(c.waiters, func(waiter *model.Thread) bool { return waiter.Duty != model.DutyFinalizing }) {
			continue // finalizerStuck says that, and what it costs
		}
		finding := Finding{Kind: model.FindingLockContended, unproven: true}
		if evidence.isContended(c) {
			finding = evidence.describeContention(c)
		}
		if len(c.waiters) >= manyWaiters || evidence.Activities.Of(c.root).Activity != model.ActivityRunning || evidence.maySpin(c.root) {
			finding.watch, finding.provedBy = append(slices.Clone(c.untimed), c.root), max(len(c.untimed), manyWaiters)
			// With few waiters the holder must get nowhere either. With many it may be at work, or one be woken by chance.
			if finding.dismissedBy, finding.mayPoll = 1, len(c.untimed) > 0; len(c.untimed) >= manyWaiters {
				finding.dismissedBy, finding.mayPoll = 2, false
			}
		}
		found = append(found, finding)
	}
	return found
}

// isContended goes by motion if that was watched. Whoever releases a lock wakes a waiter, so waiters that all sleep on
// prove that it was never released.
func (e *Evidence) isContended(c *contention) bool {
	if !anyWatched(append(slices.Clone(c.untimed), c.root)) {
		if c.isInRuntime() { // each wait of the program's takes such a lock for an instant
			return e.sleepsLong(c.root) || e.choseToWait(c.root) && e.Activities.Of(c.root).Wait == model.RoleAwaitsReply
		}
		return e.waitsLong(c.root) && (len(c.waiters) >= manyWaitersAtOnce || len(c.untimed) > 0 && (e.waitsForGood(c.root) || e.sleepsLong(c.root)))
	}
	moved, stood := countMotion(c.untimed, model.MotionMoving), countMotion(c.untimed, model.MotionStill, model.MotionSpinning)
	if c.root.Motion == model.MotionStill || c.root.Motion == model.MotionSpinning {
		return moved == 0 || moved == 1 && stood > 1
	}
	return moved == 0 && stood >= manyWaiters
}

// isRuntimesDoing reports whether the holder is a thread of the runtime's own, or is kept from going on by the runtime.
func (e *Evidence) isRuntimesDoing(c *contention) bool {
	root := c.root
	return e.isPaused(root) || c.isInRuntime() && slices.ContainsFunc(root.Frames, isSignal) || e.Activities.Of(root).ForRuntime && root.ID == 0
}

// isInRuntime reports whether the lock is one that the runtime's native code takes for itself.
func (j *contention) isInRuntime() bool {
	return j.lock.Kind == model.LockNative && isHeldByRuntime(j.lock.Blocked[0].Thread)
}

// takesTurns reports whether the threads are idle: one waits for the next connection or task, and the others to do the same.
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
		return call != nil && !slices.ContainsFunc(c.root.Frames, func(frame *model.Frame) bool {
			return frame.Function == call.Function && frame.Class == call.Class
		})
	})
}

// isPaused reports whether the runtime keeps a thread waiting, as for a collection. Its locks then only follow from that.
func (e *Evidence) isPaused(thread *model.Thread) bool {
	return isHeldByRuntime(thread) && !e.Waits.IsBlocked(thread) && !e.choseToWait(thread) && thread.Motion != model.MotionSpinning &&
		e.Activities.Of(thread).Wait == ""
}

func (e *Evidence) describeContention(c *contention) Finding {
	finding := Finding{
		Kind: model.FindingLockContended, Threads: append([]*model.Thread{c.root}, c.waiters...), Culprits: []*model.Thread{c.root},
		follows: []*model.Thread{c.root, c.holder}, followsCollector: !e.choseToWait(c.root), Next: e.nextForContention(c),
	}
	held, count := c.lock.Name(), len(c.waiters)
	if c.lock.Owner == nil {
		held += " for reading"
	}
	who := title(c.waiters)
	holder, doing := c.holder.Ref().Label(), e.holderDoing(c.holder)
	finding.Summary = fmt.Sprintf("%s %s blocked behind %s, which holds %s while it %s", who, agreeing(count, "is", "are"), holder, held, doing)
	if c.lock.Kind == model.LockClassInit {
		finding.Summary = fmt.Sprintf("%s %s blocked behind %s, which runs %s and %s", who, agreeing(count, "is", "are"), holder, c.lock.Name(), doing)
	} else if call := waits.CallOf(c.hold); call != nil && c.lock.Kind == model.LockMonitor {
		finding.Evidence = append(finding.Evidence, holder+" took the lock in "+call.ShortNameAndLine())
	} else if len(c.lock.Readers) > 1 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s is one of its %d readers", holder, len(c.lock.Readers)))
	}
	if c.root != c.holder {
		finding.Culprits = append(finding.Culprits, c.holder)
		finding.Evidence = append(finding.Evidence, "That wait leads to "+c.root.Ref().Label()+", which "+e.holderDoing(c.root))
	}
	finding.Evidence = append(finding.Evidence, e.describeWaiters(c)...)
	if pool := e.poolAmong(finding.Threads); pool != nil {
		workers := workerGroup{Pool: *pool}
		finding.Summary += "; that is every worker of their pool" + workers.backlog()
		finding.Evidence = append(finding.Evidence, workers.size())
	}
	if anyWatched(finding.Threads) {
		finding.Evidence = append(finding.Evidence, "The lock was not released while the process was watched, for a second")
	} else {
		finding.Evidence = append(finding.Evidence, "One instant does not show for how long: the running process would")
	}
	return finding
}

// describeWaiters has a line for each of the locks with the most waiters.
func (e *Evidence) describeWaiters(c *contention) (lines []string) {
	const mostLines = 3
	locks := slices.Clone(c.locks)
	slices.SortStableFunc(locks, func(a, b *waits.Lock) int { return cmp.Compare(len(b.Blocked), len(a.Blocked)) })
	for _, lock := range locks[:min(len(locks), mostLines)] {
		threads := make([]*model.Thread, len(lock.Blocked))
		for i, wait := range lock.Blocked {
			threads[i] = wait.Thread
		}
		what := "it"
		if lock != c.lock {
			what = lock.Name() + ", held by " + lock.Holders()[0].User().Label() + ","
		}
		line := fmt.Sprintf("%s %s for %s", title(threads), agreeing(len(threads), "waits", "wait"), what)
		places := e.byPlace(threads)
		if call := e.ownFrame(places[0][0]); call != nil {
			line += agreeing(len(places), " in ", fmt.Sprintf(" in %d places, such as ", len(places))) + call.ShortNameAndLine()
		}
		lines = append(lines, line)
	}
	return lines
}

func (e *Evidence) holderDoing(thread *model.Thread) string {
	if thread.Motion == model.MotionSpinning {
		return "spins in " + nearLine(spinFrame(thread, e.Activities.Of(thread)))
	}
	if isReady(thread) {
		return "has no carrier to go on from " + e.where(thread)
	}
	return e.doing(thread)
}

func (e *Evidence) nextForContention(c *contention) string {
	switch status := e.Activities.Of(c.root); {
	case c.lock.Kind == model.LockClassInit:
		return "Move that work out of the class's initialiser, or give it a time limit."
	case status.Wants == activity.ResourceReply:
		return "Check the service that " + c.root.Ref().Label() + " calls. Give that call a time limit, and make it outside the lock."
	case status.Waits():
		return "See why the wait of " + c.root.Ref().Label() + " does not end, and release the lock before it."
	default:
		return "See what takes " + c.root.Ref().Label() + " so long, and do that outside the lock."
	}
}

// poolAmong returns a pool of which every worker is one of the threads, or nil.
func (e *Evidence) poolAmong(threads []*model.Thread) *model.Pool {
	among := make(map[*model.Thread]bool, len(threads))
	for _, thread := range threads {
		among[thread] = true
	}
	for i, pool := range e.Pools {
		if len(pool.Workers) > 1 && pool.Idle == 0 && !slices.ContainsFunc(pool.Workers, func(worker *model.Thread) bool { return !among[worker] }) {
			return &e.Pools[i]
		}
	}
	return nil
}
