package waits

import (
	"cmp"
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
