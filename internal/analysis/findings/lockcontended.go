package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	for _, jam := range evidence.jams() {
		if evidence.takesTurns(jam) || evidence.isRuntimesDoing(jam) {
			continue
		}
		if !slices.ContainsFunc(jam.waiters, func(waiter *model.Thread) bool { return waiter.Duty != model.DutyFinalizing }) {
			continue // finalizerStuck says that, and what it costs
		}
		finding := Finding{Kind: model.FindingLockContended, unproven: true}
		if evidence.isJammed(jam) {
			finding = evidence.describeJam(jam)
		}
		if len(jam.waiters) >= manyWaiters || evidence.Activities.Of(jam.root).Activity != model.ActivityRunning || evidence.maySpin(jam.root) {
			finding.watch, finding.provedBy = append(slices.Clone(jam.untimed), jam.root), max(len(jam.untimed), manyWaiters)
			// With few waiters the holder must get nowhere either. With many it may be at work, or one be woken by chance.
			if finding.dismissedBy, finding.mayPoll = 1, len(jam.untimed) > 0; len(jam.untimed) >= manyWaiters {
				finding.dismissedBy, finding.mayPoll = 2, false
			}
		}
		found = append(found, finding)
	}
	return found
}

// isJammed goes by motion if that was watched. Whoever releases a lock wakes a waiter, so waiters that all sleep on
// prove that it was never released.
func (e *Evidence) isJammed(jam *jam) bool {
	if !anyWatched(append(slices.Clone(jam.untimed), jam.root)) {
		if jam.isInRuntime() { // each wait of the program's takes such a lock for an instant
			return e.sleepsLong(jam.root) || e.choseToWait(jam.root) && e.Activities.Of(jam.root).Wait == model.RoleAwaitsReply
		}
		return e.waitsLong(jam.root) && (len(jam.waiters) >= manyWaitersAtOnce || len(jam.untimed) > 0 && (e.waitsForGood(jam.root) || e.sleepsLong(jam.root)))
	}
	moved, stood := countMotion(jam.untimed, model.MotionMoving), countMotion(jam.untimed, model.MotionStill, model.MotionSpinning)
	if jam.root.Motion == model.MotionStill || jam.root.Motion == model.MotionSpinning {
		return moved == 0 || moved == 1 && stood > 1
	}
	return moved == 0 && stood >= manyWaiters
}

// isRuntimesDoing reports whether the holder is a thread of the runtime's own, or is kept from going on by the runtime.
func (e *Evidence) isRuntimesDoing(jam *jam) bool {
	root := jam.root
	return e.isPaused(root) || jam.isInRuntime() && slices.ContainsFunc(root.Frames, isSignal) || e.Activities.Of(root).ForRuntime && root.ID == 0
}

// isInRuntime reports whether the lock is one that the runtime's native code takes for itself.
func (j *jam) isInRuntime() bool {
	return j.lock.Kind == model.LockNative && isHeldByRuntime(j.lock.Blocked[0].Thread)
}

// waitsForGood reports whether only another thread can end a wait.
func (e *Evidence) waitsForGood(thread *model.Thread) bool {
	wait := e.Activities.Of(thread).Wait
	return thread.State == model.StateWaiting && wait != model.RoleSleeps && wait != model.RoleAwaitsReply
}

// sleepsLong reports whether a thread is seen to be in a longer sleep than a healthy task takes.
func (e *Evidence) sleepsLong(thread *model.Thread) bool {
	const long = 2 * time.Second
	return thread.LeastTimeout >= long && e.Activities.Of(thread).Wait == model.RoleSleeps
}

// takesTurns reports whether the threads are idle: one waits for the next connection or task, and the others to do the same.
func (e *Evidence) takesTurns(jam *jam) bool {
	status := e.Activities.Of(jam.root)
	idle := status.Wants == "" && (status.Wait == model.RoleAwaitsWork || status.Wait == model.RoleAwaitsItem)
	own := e.ownFrame(jam.root)
	once := status.Loop == nil && own != nil && own.Loop == model.LoopNone
	if !idle || once || jam.holder != jam.root || jam.lock.Kind == model.LockClassInit {
		return false
	}
	return !slices.ContainsFunc(jam.lock.Blocked, func(wait *model.LockUse) bool {
		call := e.ownFrame(wait.Thread)
		return call != nil && !slices.ContainsFunc(jam.root.Frames, func(frame *model.Frame) bool {
			return frame.Function == call.Function && frame.Class == call.Class
		})
	})
}

// isPaused reports whether the runtime keeps a thread waiting, as for a collection. Its locks then only follow from that.
func (e *Evidence) isPaused(thread *model.Thread) bool {
	return isHeldByRuntime(thread) && !e.Waits.IsBlocked(thread) && !e.choseToWait(thread) && thread.Motion != model.MotionSpinning &&
		e.Activities.Of(thread).Wait == ""
}

func (e *Evidence) describeJam(jam *jam) Finding {
	finding := Finding{
		Kind: model.FindingLockContended, Threads: append([]*model.Thread{jam.root}, jam.waiters...), Culprits: []*model.Thread{jam.root},
		follows: []*model.Thread{jam.root, jam.holder}, followsCollector: !e.choseToWait(jam.root), Next: e.nextForJam(jam),
	}
	held, count := jam.lock.Name(), len(jam.waiters)
	if jam.lock.Owner == nil {
		held += " for reading"
	}
	who := title(jam.waiters)
	holder, doing := jam.holder.Ref().Label(), e.holderDoing(jam.holder)
	finding.Summary = fmt.Sprintf("%s %s blocked behind %s, which holds %s while it %s", who, agreeing(count, "is", "are"), holder, held, doing)
	if jam.lock.Kind == model.LockClassInit {
		finding.Summary = fmt.Sprintf("%s %s blocked behind %s, which runs %s and %s", who, agreeing(count, "is", "are"), holder, jam.lock.Name(), doing)
	} else if call := waits.CallOf(jam.hold); call != nil && jam.lock.Kind == model.LockMonitor {
		finding.Evidence = append(finding.Evidence, holder+" took the lock in "+call.ShortNameAndLine())
	} else if len(jam.lock.Readers) > 1 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s is one of its %d readers", holder, len(jam.lock.Readers)))
	}
	if jam.root != jam.holder {
		finding.Culprits = append(finding.Culprits, jam.holder)
		finding.Evidence = append(finding.Evidence, "That wait leads to "+jam.root.Ref().Label()+", which "+e.holderDoing(jam.root))
	}
	finding.Evidence = append(finding.Evidence, e.describeWaiters(jam)...)
	if pool := e.poolAmong(finding.Threads); pool != nil {
		workers := crew{Pool: *pool}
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
func (e *Evidence) describeWaiters(jam *jam) (lines []string) {
	const mostLines = 3
	locks := slices.Clone(jam.locks)
	slices.SortStableFunc(locks, func(a, b *waits.Lock) int { return cmp.Compare(len(b.Blocked), len(a.Blocked)) })
	for _, lock := range locks[:min(len(locks), mostLines)] {
		threads := make([]*model.Thread, len(lock.Blocked))
		for i, wait := range lock.Blocked {
			threads[i] = wait.Thread
		}
		what := "it"
		if lock != jam.lock {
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

func (e *Evidence) nextForJam(jam *jam) string {
	switch status := e.Activities.Of(jam.root); {
	case jam.lock.Kind == model.LockClassInit:
		return "Move that work out of the class's initialiser, or give it a time limit."
	case status.Wants == activity.ResourceReply:
		return "Check the service that " + jam.root.Ref().Label() + " calls. Give that call a time limit, and make it outside the lock."
	case status.Waits():
		return "See why the wait of " + jam.root.Ref().Label() + " does not end, and release the lock before it."
	default:
		return "See what takes " + jam.root.Ref().Label() + " so long, and do that outside the lock."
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
