package waits

import (
	"cmp"
	"slices"

	"corewalk/internal/model"
)

// Deadlock is a cycle: each thread waits for the lock at its index, which the next thread holds.
type Deadlock struct {
	Threads []*model.Thread
	Locks   []*Lock
}

// blockers lists the holders that must let go of a lock before a thread can go on.
func (g *Graph) blockers(thread *model.Thread) (holders []*model.LockUse) {
	if several := g.several[thread]; several != nil {
		for _, wait := range several {
			holders = append(holders, g.byID[wait.Lock].InWayOf(wait)...)
		}
		return holders
	}
	lock := g.AwaitedBy(thread)
	// A thread that joins itself means to wait for ever.
	if lock == nil || lock.Kind == model.LockThread && lock.Owner != nil && lock.Owner.Thread == thread {
		return nil
	}
	// A reader that asks for the write lock needs no other thread to be stuck, and that is the plainest cycle.
	if index, reads := lock.readerIndex[thread]; reads && lock.Owner == nil {
		if wait := g.stuck[thread]; !wait.Shared && !wait.Upgrades && !wait.Free {
			return lock.Readers[index : index+1]
		}
	}
	return lock.InWayOf(g.stuck[thread])
}

// findDeadlocks finds cycles of threads that wait for each other's locks with no time limit. No two share a thread,
// and any other cycle shares one with them. A wait needs every holder to let go, so one cycle through any is enough.
func (g *Graph) findDeadlocks() (deadlocks []Deadlock) {
	const done = -1
	type step struct {
		thread  *model.Thread
		untried []*model.LockUse
	}
	// The search is depth first, with a stack of its own, since a chain can be as long as there are threads.
	var path []step
	depthOf := map[*model.Thread]int{nil: done}
	visit := func(thread *model.Thread) {
		switch depth, seen := depthOf[thread]; {
		case !seen:
			depthOf[thread], path = len(path), append(path, step{thread, g.blockers(thread)})
		case depth != done:
			var members []*model.Thread
			for _, step := range path[depth:] {
				members, depthOf[step.thread] = append(members, step.thread), done
			}
			deadlocks, path = append(deadlocks, g.cycleOf(members)), path[:depth]
		}
	}
	for _, lock := range slices.Concat(g.Locks, g.joins) {
		for _, holder := range lock.Holders() {
			if g.stuck[holder.Thread] == nil {
				continue
			}
			for visit(holder.Thread); len(path) > 0; {
				last := &path[len(path)-1]
				if len(last.untried) == 0 {
					depthOf[last.thread], path = done, path[:len(path)-1]
					continue
				}
				next := last.untried[0].Thread
				last.untried = last.untried[1:]
				visit(next)
			}
		}
	}
	slices.SortFunc(deadlocks, func(a, b Deadlock) int { return compareThreads(a.Threads[0], b.Threads[0]) })
	return deadlocks
}

func compareThreads(a, b *model.Thread) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.TID-b.TID) }

// cycleOf starts a cycle at the thread with the lowest id.
func (g *Graph) cycleOf(members []*model.Thread) Deadlock {
	first := slices.Index(members, slices.MinFunc(members, compareThreads))
	cycle := Deadlock{Threads: slices.Concat(members[first:], members[:first])}
	for i, thread := range cycle.Threads {
		next := cycle.Threads[(i+1)%len(members)]
		for _, wait := range g.several[thread] {
			if slices.ContainsFunc(g.byID[wait.Lock].InWayOf(wait), func(holder *model.LockUse) bool { return holder.Thread == next }) {
				g.stuck[thread] = wait
			}
		}
		cycle.Locks = append(cycle.Locks, g.AwaitedBy(thread))
	}
	return cycle
}
