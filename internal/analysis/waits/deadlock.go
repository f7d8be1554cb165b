package waits

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// Deadlock is a cycle: each thread waits for the lock at its index, which the next thread owns.
type Deadlock struct {
	Threads []*model.Thread
	Locks   []*Lock
}

// blocker returns the thread that must release a lock before this one can go on, or nil.
func (g *Graph) blocker(thread *model.Thread) *model.Thread {
	lock := g.blockedOn[thread]
	// A thread that joins itself means to wait for ever.
	if owner := lock.ownerThread(); owner != thread || lock.Kind != model.LockThread {
		return owner
	}
	return nil
}

// findDeadlocks finds the cycles of threads that wait for each other's locks with no time limit.
// A thread waits for one lock at most, so following the owners visits each thread once.
func (g *Graph) findDeadlocks() (deadlocks []Deadlock) {
	visitedFrom := map[*model.Thread]*Lock{}
	for _, start := range slices.Concat(g.Locks, g.joins) {
		thread := start.ownerThread()
		for ; thread != nil && visitedFrom[thread] == nil; thread = g.blocker(thread) {
			visitedFrom[thread] = start
		}
		if thread != nil && visitedFrom[thread] == start {
			deadlocks = append(deadlocks, g.cycleThrough(thread))
		}
	}
	slices.SortFunc(deadlocks, func(a, b Deadlock) int { return compareThreads(a.Threads[0], b.Threads[0]) })
	return deadlocks
}

func compareThreads(a, b *model.Thread) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.TID-b.TID) }

// cycleThrough lists a cycle, starting at the thread with the lowest id.
func (g *Graph) cycleThrough(member *model.Thread) (cycle Deadlock) {
	first := member
	for thread := g.blocker(member); thread != member; thread = g.blocker(thread) {
		if compareThreads(thread, first) < 0 {
			first = thread
		}
	}
	for thread := first; thread != first || cycle.Threads == nil; thread = g.blocker(thread) {
		cycle.Threads, cycle.Locks = append(cycle.Threads, thread), append(cycle.Locks, g.blockedOn[thread])
	}
	return cycle
}

// UnownedWaits is the threads that wait with no time limit for locks of one class whose owners are not known.
type UnownedWaits struct {
	// Lock has no address if there are several.
	Lock    model.LockID
	Why     error
	Threads []*model.Thread
}

var errOwnerNotRecorded = errors.New("such a lock does not record who holds it")

func (g *Graph) findUnowned() (found []*UnownedWaits) {
	byClass := map[[2]string]*UnownedWaits{}
	for _, lock := range slices.Concat(g.Locks, g.unownedJoins()) {
		for _, use := range lock.Blocked {
			if lock.Owner != nil || use.Free || g.blockedOn[use.Thread] != lock {
				continue
			}
			why := cmp.Or(use.NoOwner, errOwnerNotRecorded)
			key := [2]string{lock.Class, why.Error()}
			waits := byClass[key]
			if waits == nil {
				waits = &UnownedWaits{Lock: lock.LockID, Why: why}
				byClass[key], found = waits, append(found, waits)
			}
			waits.Threads = append(waits.Threads, use.Thread)
			if waits.Lock != lock.LockID {
				waits.Lock.Address = 0
			}
		}
	}
	return found
}

// unownedJoins returns the waits for threads that can't be named, unless nobody waits for their waiters.
func (g *Graph) unownedJoins() (unowned []*Lock) {
	waiters := 0
	for _, join := range g.joins {
		if stuck := len(join.Stuck()); join.Owner == nil && stuck > 0 {
			unowned, waiters = append(unowned, join), waiters+stuck
		}
	}
	awaited := func(lock *Lock) bool { return g.blockedOn[lock.ownerThread()] == unowned[0] && len(lock.Stuck()) > 0 }
	if waiters == 1 && !slices.ContainsFunc(slices.Concat(g.Locks, g.joins), awaited) {
		return nil
	}
	return unowned
}

// UnownedGaps has a gap for each of Unowned.
func (g *Graph) UnownedGaps() (gaps []model.Gap) {
	for _, waits := range g.Unowned {
		what, who := "the owner of "+waits.Lock.Name(), waits.Threads[0].Label()+" waits"
		if waits.Lock.Kind.IsThread() {
			what = "which thread is awaited"
		}
		if len(waits.Threads) > 1 {
			who = fmt.Sprintf("%d threads (%s) wait", len(waits.Threads), model.SomeLabels(waits.Threads))
		}
		why := fmt.Errorf("%s for it with no time limit, and %w", who, waits.Why)
		if _, known := model.FixOf(why); !known {
			why = model.WithFix(why, "look for the holder in the other stacks; on a running process, `corewalk stacks PID --samples 5` tells whether the wait lasts")
		}
		gaps = append(gaps, model.Gap{What: what + ", which may hide a deadlock", Why: why})
	}
	return gaps
}
