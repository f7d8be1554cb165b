package findings

import (
	"cmp"
	"slices"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// contention is all the threads whose waits for locks lead to one thread.
type contention struct {
	// root waits for no thread that is known. Holder has the last lock on the way there: it is the root, or waits
	// for a task or the end of a thread. Hold is its use of that lock.
	root, holder *model.Thread
	hold         *model.LockUse
	lock         *waits.Lock
	// locks are all that the waiters wait for. Untimed has those waiters that will never give up.
	locks            []*waits.Lock
	waiters, untimed []*model.Thread
	// hasAwake says that a further thread is trying for a lock where these wait. It may be the first in their line,
	// and so the only one that a release wakes.
	hasAwake bool
}

// lead is where a thread's wait leads. It has no root if that is a deadlock, or an owner that has ended.
type lead struct {
	root *model.Thread
	// hold and lock are nil if there is no lock on the way.
	hold *model.LockUse
	lock *waits.Lock
}

// contentions lists the longest first.
func (e *Evidence) contentions() (contentions []*contention) {
	leads, byRoot := map[*model.Thread]lead{}, map[*model.Thread]*contention{}
	for _, lock := range e.Waits.Locks {
		for _, wait := range lock.Blocked {
			if awaited, _ := e.obstacleOf(wait.Thread); awaited != lock || lock.Kind.IsThread() {
				continue
			}
			to := e.follow(wait.Thread, leads)
			if to.root == nil || to.root == wait.Thread || to.lock == nil {
				continue
			}
			if e.Activities.Of(to.root).Wait == model.RoleAwaitsPool { // the pool is then what is slow, if anything is
				continue
			}
			one := byRoot[to.root]
			if one == nil {
				one = &contention{root: to.root}
				byRoot[to.root], contentions = one, append(contentions, one)
			}
			if one.lock == nil || len(to.lock.Blocked) > len(one.lock.Blocked) {
				one.holder, one.hold, one.lock = to.hold.Thread, to.hold, to.lock
			}
			if len(one.locks) == 0 || one.locks[len(one.locks)-1] != lock {
				one.locks = append(one.locks, lock)
			}
			if one.waiters = append(one.waiters, wait.Thread); wait.Relation != model.LockAcquiringTimed {
				one.untimed = append(one.untimed, wait.Thread)
			}
		}
	}
	slices.SortStableFunc(contentions, func(a, b *contention) int { return cmp.Compare(len(b.waiters), len(a.waiters)) })
	if len(contentions) > 0 {
		e.markAwake(contentions)
	}
	return contentions
}

// markAwake goes by the application's function, since a thread that runs names no lock and perhaps no line.
func (e *Evidence) markAwake(contentions []*contention) {
	tries := map[string]bool{}
	for _, thread := range e.Threads {
		if own := e.ownFrame(thread); own != nil && (e.Activities.Of(thread).Activity == model.ActivityRunning || isHeldByRuntime(thread)) &&
			isTakingLock(thread) && !slices.ContainsFunc(e.Waits.UsesOf(thread), func(use *model.LockUse) bool { return use.Relation.Acquires() }) {
			tries[own.Name()] = true
		}
	}
	for _, c := range contentions {
		c.hasAwake = len(tries) > 0 && slices.ContainsFunc(c.waiters, func(waiter *model.Thread) bool {
			own := e.ownFrame(waiter)
			return own != nil && tries[own.Name()]
		})
	}
}

// follow notes in leads what it learns of each thread on the way, so that all waits together take linear time.
func (e *Evidence) follow(thread *model.Thread, leads map[*model.Thread]lead) lead {
	type step struct {
		thread *model.Thread
		lead
	}
	var path []step
	to, known := leads[thread]
	for !known {
		lock, hold := e.obstacleOf(thread)
		if hold == nil {
			to = lead{root: thread}
			break
		}
		leads[thread] = lead{} // to meet it again is to have gone round
		path, thread = append(path, step{thread, lead{hold: hold, lock: lock}}), hold.Thread
		if to, known = leads[thread]; thread == nil {
			break
		}
	}
	for _, step := range slices.Backward(path) {
		if to.root != nil && to.lock == nil && !step.lock.Kind.IsThread() {
			to.hold, to.lock = step.hold, step.lock
		}
		leads[step.thread] = to
	}
	return to
}

// obstacleOf returns the lock that a thread waits for, and the holder that is least likely to let go of it soon.
// The holder is nil if none is known.
func (e *Evidence) obstacleOf(thread *model.Thread) (*waits.Lock, *model.LockUse) {
	lock := e.Waits.AwaitedBy(thread)
	var holders []*model.LockUse
	if lock != nil {
		holders = lock.Holders()
	}
	for _, use := range e.Waits.UsesOf(thread) {
		if use.Relation.Acquires() && (lock == nil || use.Lock == lock.LockID) {
			lock = e.Waits.LockOf(use)
			holders = lock.InWayOf(use)
			break
		}
	}
	if len(holders) == 0 || lock.Kind == model.LockThread && holders[0].Thread == thread {
		return lock, nil
	}
	return lock, e.slowestOf(holders)
}

// slowestOf looks at no more than a few, since each of many writers may wait for many readers.
func (e *Evidence) slowestOf(holders []*model.LockUse) *model.LockUse {
	const most = 64
	rank := func(hold *model.LockUse) int {
		switch {
		case hold.Thread == nil, e.isLeaked(hold):
			return 4
		case e.Waits.AwaitedBy(hold.Thread) != nil:
			return 3
		case e.waitsForGood(hold.Thread):
			return 2
		case e.Activities.Of(hold.Thread).Waits():
			return 1
		default:
			return 0
		}
	}
	return slices.MaxFunc(holders[:min(len(holders), most)], func(a, b *model.LockUse) int { return cmp.Compare(rank(a), rank(b)) })
}

// isReady reports whether a virtual thread could run, if it had a carrier.
func isReady(thread *model.Thread) bool {
	return thread.Virtual && thread.TID == 0 && (thread.State == model.StateRunning || thread.State == model.StateNew)
}
