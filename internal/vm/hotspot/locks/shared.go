package locks

import (
	"fmt"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
)

// contended is a lock of java.util.concurrent with the threads, if any, that wait to take it.
type contended struct {
	id      model.LockID
	waiters []waiter
}

// waiter is a thread with the index of its wait in Uses.
type waiter struct {
	*thread
	use int
}

// holders is what is known of who holds a lock that records no owner.
type holders struct {
	holds []vm.LockUse
	// reading says that the lock is held for reading.
	reading bool
	// missing says why some holders are not among holds. It is empty if there are none, or if those may well be running.
	missing string
}

// readHolders notes who holds a lock, and what stands in the way of each wait for it.
func (l *reading) readHolders(lock *contended) {
	r := l.Memory.Metadata().Reader()
	object := l.Objects.Instance(r, lock.id.Address)
	if object.Class != nil {
		lock.id = synchronizerID(object)
	}
	switch owned := l.addSynchronizerOwner(object, lock); {
	case r.Err() != nil:
		l.fail(fmt.Errorf("the lock at %v: %w", lock.id.Address, r.Err()))
	case owned:
	case object.Is(locksPackage + "ReentrantLock$Sync"): // it is changing hands
		l.addHolders(lock, holders{})
	case object.Is(readWriteClass + "$Sync"):
		l.addHolders(lock, l.readersOf(lock))
	case object.Is(stampedClass):
		l.addHolders(lock, l.stampHolders(lock))
	}
}

func (l *reading) addHolders(lock *contended, found holders) {
	for _, hold := range found.holds {
		l.add(hold)
	}
	var firstWriter int
	var places map[mem.Addr]int
	if found.reading && len(lock.waiters) > 0 {
		places, firstWriter = l.firstWriter(lock)
	}
	for _, waiter := range lock.waiters {
		use := &l.Uses[waiter.use]
		use.NoOwner, use.MoreHolders = found.missing, found.missing != "" && len(found.holds) > 0
		use.Free = found.missing == "" && len(found.holds) == 0
		if place, queued := places[waiter.object]; places != nil && use.Shared && (!queued || place >= firstWriter) {
			use.Free = true
		}
	}
}

// firstWriter returns a lock's queue, and the place in it of the first writer that waits with no time limit. Readers
// keep out only the readers behind that one. The queue is nil if it can't be read.
func (l *reading) firstWriter(lock *contended) (places map[mem.Addr]int, first int) {
	r := l.Memory.Metadata().Reader()
	places, first = l.queueOf(l.Objects.Instance(r, lock.id.Address)), -1
	if r.Err() != nil {
		return nil, 0
	}
	for _, waiter := range lock.waiters {
		use := &l.Uses[waiter.use]
		if place, queued := places[waiter.object]; queued && !use.Shared && use.Relation != model.LockAcquiringTimed {
			first = max(first, place)
		}
	}
	return places, first
}

// queueOf returns the objects of the threads that are queued for a lock, each with its distance from the queue's end.
func (l *reading) queueOf(lock oop.Instance) map[mem.Addr]int {
	const spareNodes = 1000 // those of cancelled waits
	places, room := map[mem.Addr]int{}, len(l.all)+spareNodes
	// Each field was renamed in JDK 14. A StampedLock chains the readers that share a place.
	for place, node := 0, lock.Ref("tail", "wtail"); node.Class != nil && room > 0; place, node = place+1, node.Ref("prev") {
		for member := node; member.Class != nil && room > 0; member = member.Ref("cowaiters", "cowait") {
			if waiter := member.Ref("waiter", "thread").Addr; waiter != 0 {
				places[waiter] = place
			}
			if room--; !member.Has("cowaiters") && !member.Has("cowait") {
				break
			}
		}
	}
	return places
}

// waitsToRead reports whether a thread that waits for a lock with readers wants to be one.
func (t *thread) waitsToRead(lock oop.Instance) bool {
	return (lock.Is(readWriteClass+"$Sync") || lock.Is(stampedClass)) && t.isIn(func(class, name string) bool {
		return strings.HasPrefix(class, locksPackage) && (strings.Contains(name, "cquireShared") || name == "acquireRead")
	})
}
