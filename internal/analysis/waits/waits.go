// Package waits builds the graph of who waits for whom, and finds its cycles and its loose ends.
package waits

import (
	"slices"

	"corewalk/internal/model"
)

// Graph is every lock that a thread holds or waits for.
type Graph struct {
	// Locks is in the order in which they were met.
	Locks     []*Lock
	Deadlocks []Deadlock
	// Unowned lists the waits that may be part of a cycle, since the search could not follow them.
	Unowned []*UnownedWaits

	// joins has the threads that others wait for. Every program has some, so only those of a cycle are also in Locks.
	joins []*Lock
	byID  map[model.LockID]*Lock
	uses  map[*model.Thread][]*model.LockUse
	// stuck is a thread's wait to take a lock with no time limit.
	stuck map[*model.Thread]*model.LockUse
	// several has all such waits of a thread that needs several locks at once. Its entry in stuck is the one in a cycle, if any.
	several map[*model.Thread][]*model.LockUse
}

// Lock is a lock with the threads around it.
type Lock struct {
	model.LockID
	// Owner is nil if no thread is known to hold it alone. Readers has one use for each thread that shares it.
	Owner   *model.LockUse
	Readers []*model.LockUse
	// Blocked has the waits to take the lock; Waiting, those for a signal.
	Blocked, Waiting []*model.LockUse

	readerIndex map[*model.Thread]int
	// writerStuck says that a thread waits with no time limit to hold it alone.
	writerStuck bool
}

// New builds the graph of a snapshot's locks.
func New(uses []model.LockUse) *Graph {
	g := &Graph{byID: make(map[model.LockID]*Lock, len(uses)), uses: make(map[*model.Thread][]*model.LockUse, len(uses)), stuck: map[*model.Thread]*model.LockUse{}}
	g.several = map[*model.Thread][]*model.LockUse{}
	for i := range uses {
		g.add(&uses[i])
	}
	g.Deadlocks, g.Unowned = g.findDeadlocks(), g.findUnowned()
	for _, cycle := range g.Deadlocks {
		for _, lock := range cycle.Locks {
			if lock.Kind.IsThread() {
				g.Locks = append(g.Locks, lock)
				for _, use := range lock.Blocked {
					g.uses[use.Thread] = append(g.uses[use.Thread], use)
				}
			}
		}
	}
	return g
}

func (g *Graph) add(use *model.LockUse) {
	list := &g.Locks
	if use.Lock.Kind.IsThread() {
		list = &g.joins
	} else if use.Thread != nil {
		g.uses[use.Thread] = append(g.uses[use.Thread], use)
	}
	if !isInForce(use) {
		return
	}
	lock := g.byID[use.Lock]
	if lock == nil {
		lock = &Lock{LockID: use.Lock}
		g.byID[use.Lock], *list = lock, append(*list, lock)
	}
	switch use.Relation {
	case model.LockHeld:
		lock.addHolder(use)
	case model.LockWaiting:
		lock.Waiting = append(lock.Waiting, use)
	default:
		lock.Blocked = append(lock.Blocked, use)
		if use.Relation != model.LockAcquiringTimed && use.Thread != nil {
			g.stuck[use.Thread], lock.writerStuck = use, lock.writerStuck || !use.Shared
			if use.AmongOthers {
				g.several[use.Thread] = append(g.several[use.Thread], use)
			}
		}
	}
}

// isInForce is false for a lock that was never taken, or has been let go of.
func isInForce(use *model.LockUse) bool {
	return use.Relation != model.LockEliminated && use.Relation != model.LockReleased
}

// addHolder keeps a thread's last use: of a lock taken several times, the oldest frame took it first.
func (l *Lock) addHolder(use *model.LockUse) {
	switch index, known := l.readerIndex[use.Thread]; {
	case !use.Shared:
		l.Owner = use
	case known:
		l.Readers[index] = use
	default:
		if l.readerIndex == nil {
			l.readerIndex = map[*model.Thread]int{}
		}
		l.readerIndex[use.Thread], l.Readers = len(l.Readers), append(l.Readers, use)
	}
}

// Holders lists the owner, or else the readers.
func (l *Lock) Holders() []*model.LockUse {
	if l.Owner != nil {
		return []*model.LockUse{l.Owner}
	}
	return l.Readers
}

// InWayOf lists the holders that must let go before a wait can end. Readers keep out another reader only
// through a writer that is queued before it, and so not for good if that one will give up.
func (l *Lock) InWayOf(wait *model.LockUse) []*model.LockUse {
	switch {
	case l.Owner == nil && wait.Upgradeable && !l.writerStuck:
		return slices.DeleteFunc(slices.Clone(l.Readers), func(reader *model.LockUse) bool { return !reader.Upgradeable })
	case l.Owner == nil && (wait.Free || wait.Shared && !l.writerStuck):
		return nil
	case wait.Upgrades:
		return slices.DeleteFunc(slices.Clone(l.Holders()), func(holder *model.LockUse) bool { return holder.Thread == wait.Thread })
	default:
		return l.Holders()
	}
}

// EndedHolder returns a holder that has ended, or nil.
func (l *Lock) EndedHolder() *model.LockUse {
	for _, holder := range l.Holders() {
		if holder.User().Ended {
			return holder
		}
	}
	return nil
}

// AwaitedBy returns the lock that a thread waits to take with no time limit, or nil. That may be a task, or a thread's end.
func (g *Graph) AwaitedBy(thread *model.Thread) *Lock {
	if wait := g.stuck[thread]; wait != nil {
		return g.byID[wait.Lock]
	}
	return nil
}

// UsesOf lists a thread's relations to locks. A wait for another thread is among them only in a deadlock.
func (g *Graph) UsesOf(thread *model.Thread) []*model.LockUse { return g.uses[thread] }

// LockOf returns the lock of a use, or nil for one that was never taken or has been let go of.
func (g *Graph) LockOf(use *model.LockUse) *Lock {
	if !isInForce(use) {
		return nil
	}
	return g.byID[use.Lock]
}

// IsBlocked reports whether a thread waits to take a lock. That need have no owner on record, as a read lock has none.
func (g *Graph) IsBlocked(thread *model.Thread) bool {
	return slices.ContainsFunc(g.uses[thread], func(use *model.LockUse) bool { return use.Relation.Acquires() && use.Frame != model.NoFrame })
}

// Blockers lists, once each, the threads that hold a lock which another waits to take.
func (g *Graph) Blockers() (owners []*model.Thread) {
	seen := map[*model.Thread]bool{nil: true}
	for _, lock := range g.Locks {
		for _, holder := range lock.Holders() {
			if len(lock.Blocked) > 0 && !seen[holder.Thread] {
				seen[holder.Thread], owners = true, append(owners, holder.Thread)
			}
		}
	}
	return owners
}

// WaitingHolder returns a thread that blocks others with no time limit while it waits with none itself, as for
// a future. Those that it blocks may be the ones to end its wait. Of several, it is the one that blocks the most.
func (g *Graph) WaitingHolder() (holder *model.Thread) {
	most := 0
	for _, lock := range g.Locks {
		waits := slices.IndexFunc(lock.Holders(), func(use *model.LockUse) bool { return use.Thread != nil && use.Thread.State == model.StateWaiting })
		if waits >= 0 && len(lock.Blocked) > most && len(lock.Stuck()) > 0 {
			holder, most = lock.Holders()[waits].Thread, len(lock.Blocked)
		}
	}
	return holder
}

// Abandoned lists the locks for which threads wait with no time limit, though their owners have ended.
func (g *Graph) Abandoned() []*Lock {
	return slices.DeleteFunc(slices.Clone(g.Locks), func(lock *Lock) bool {
		return lock.EndedHolder() == nil || len(lock.Stuck()) == 0
	})
}

// Stuck lists the threads that wait to take the lock with no time limit.
func (l *Lock) Stuck() (threads []*model.Thread) {
	for _, use := range l.Blocked {
		if use.Relation != model.LockAcquiringTimed {
			threads = append(threads, use.Thread)
		}
	}
	return threads
}

// CallOf returns the call that took a lock or, for a waiter, the first that is the program's own. It may be nil.
func CallOf(use *model.LockUse) *model.Frame {
	if use.Frame == model.NoFrame {
		return nil
	}
	frames := use.Thread.Frames[use.Frame:]
	if use.Relation == model.LockHeld {
		return frames[0]
	}
	return frames[max(0, slices.IndexFunc(frames, func(f *model.Frame) bool {
		return f.Managed() && f.Origin != model.OriginLibrary || !frames[0].Managed() && f.Kind == model.FrameNative && f.Origin != model.OriginSystem
	}))]
}
