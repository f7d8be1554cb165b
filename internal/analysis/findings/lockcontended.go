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
		if evidence.isIdleByDesign(c) || evidence.isRuntimesDoing(c) {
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
			if finding.dismissedBy, finding.mayPoll = 1, len(c.untimed) > 0 && !c.hasAwake; len(c.untimed) >= manyWaiters {
				finding.dismissedBy, finding.mayPoll = 2, false
			}
		}
		found = append(found, finding)
	}
	return found
}

// isContended goes by motion if that was watched. Whoever releases a lock wakes a waiter, so waiters that all sleep on
// prove that it was never released, unless the one that it wakes is not among them.
func (e *Evidence) isContended(c *contention) bool {
	if e.Target.Kind == model.TargetHPROF && c.root.State == model.StateTimedWaiting { // a dump does not show the limit, which may be a millisecond
		return false
	}
	endless := e.waitsForGood(c.root) || e.sleepsLong(c.root)
	// Whoever parks several threads may be at any work of its own.
	if len(c.locks) > 1 && c.root.Motion != model.MotionStill && !endless && !e.waitsNativelyForGood(c) && e.areParked(c) {
		return false
	}
	if !anyWatched(append(slices.Clone(c.untimed), c.root)) {
		if c.isInRuntime() { // each wait of the program's takes such a lock for an instant
			return e.sleepsLong(c.root) || e.choseToWait(c.root) && e.Activities.Of(c.root).Wait == model.RoleAwaitsReply
		}
		many := len(c.waiters)+e.queuedBehind(c) >= manyWaitersAtOnce
		return many && (e.waitsLong(c.root) || e.awaitsInput(c)) || len(c.untimed) > 0 && (endless && e.waitsLong(c.root) || e.waitsNativelyForGood(c))
	}
	moved, stood := countMotion(c.untimed, model.MotionMoving), countMotion(c.untimed, model.MotionStill, model.MotionSpinning)
	if c.root.Motion == model.MotionStill || c.root.Motion == model.MotionSpinning {
		return moved == 0 || moved == 1 && stood > 1
	}
	return moved == 0 && stood >= manyWaiters && !c.hasAwake
}

// queuedBehind counts the tasks of a pool whose every worker waits for the lock.
func (e *Evidence) queuedBehind(c *contention) int {
	if pool := e.poolAmong(c.waiters, 1); pool != nil {
		return workerGroup{Pool: *pool}.queued()
	}
	return 0
}

// waitsNativelyForGood reports whether the holder's own native code waits with no time limit on a condition, a semaphore or a barrier.
func (e *Evidence) waitsNativelyForGood(c *contention) bool {
	caller := slices.IndexFunc(c.holder.Frames, func(frame *model.Frame) bool { return frame.Origin != model.OriginSystem })
	return c.holder == c.root && c.hold.Sleep == model.SleepUntilWoken && caller > 0 && c.holder.Frames[caller].InProgram() && e.Activities.Of(c.holder).Waits()
}

// awaitsInput reports whether the holder reads from a pipe, a terminal or a socket on which nothing has come.
func (e *Evidence) awaitsInput(c *contention) bool {
	wait := e.Activities.Of(c.holder).Wait
	return c.hold.Sleep == model.SleepInterruptible && (wait == model.RoleAwaitsResult || wait == model.RoleAwaitsFile) && slices.ContainsFunc(c.holder.Frames, receives)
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
	if pool := e.poolAmong(finding.Threads, 2); pool != nil {
		workers := workerGroup{Pool: *pool}
		finding.Summary += "; that is every worker of their pool" + workers.backlog()
		finding.Evidence = append(finding.Evidence, workers.size())
	} else if pool := e.poolAmong(c.waiters, 1); pool != nil {
		finding.Summary += workerGroup{Pool: *pool}.backlog()
	}
	if anyWatched(finding.Threads) {
		finding.Evidence = append(finding.Evidence, "The lock was not released while the process was watched, for a second")
	} else {
		finding.Evidence = append(finding.Evidence, "One instant does not show for how long: the running process would")
	}
	if awaited := e.unfollowedWait(c.root); awaited != nil {
		return asLikelyDeadlock(finding, c, awaited)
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
		if lock != c.lock || e.unfollowedWait(c.root) != nil { // that summary names two locks
			what = lock.Name() + ", held by " + lock.Holders()[0].User().Label() + ","
		}
		line := fmt.Sprintf("%s %s for %s", title(threads), agreeing(len(threads), "waits", "wait"), what)
		places := e.byPlace(threads)
		if call := e.callThatTakes(lock.Blocked[slices.Index(threads, places[0][0])]); call != "" {
			line += agreeing(len(places), " in ", fmt.Sprintf(" in %d places, such as ", len(places))) + call
		}
		lines = append(lines, line)
	}
	return lines
}

// callThatTakes names the call that asks for a lock and, if that is a dependency's, the application's own. It may be empty.
func (e *Evidence) callThatTakes(wait *model.LockUse) string {
	switch call, own := waits.CallOf(wait), e.ownFrame(wait.Thread); {
	case own == nil:
		return ""
	case call == nil || !call.InProgram() || slices.Index(wait.Thread.Frames, call) >= e.Activities.Of(wait.Thread).Own:
		return own.ShortNameAndLine()
	default:
		return call.ShortNameAndLine() + ", from " + own.ShortNameAndLine()
	}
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
	case status.Waits(), status.Activity == model.ActivityBlocked:
		return "See why the wait of " + c.root.Ref().Label() + " does not end, and release the lock before it."
	default:
		return "See what takes " + c.root.Ref().Label() + " so long, and do that outside the lock."
	}
}

// poolAmong returns a pool of at least so many workers, of which each is one of the threads, or nil.
func (e *Evidence) poolAmong(threads []*model.Thread, fewest int) *model.Pool {
	among := make(map[*model.Thread]bool, len(threads))
	for _, thread := range threads {
		among[thread] = true
	}
	for i, pool := range e.Pools {
		if len(pool.Workers) >= fewest && pool.Idle == 0 && !slices.ContainsFunc(pool.Workers, func(worker *model.Thread) bool { return !among[worker] }) {
			return &e.Pools[i]
		}
	}
	return nil
}
