package locks

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

const (
	locksPackage = "java.util.concurrent.locks."
	ownableClass = locksPackage + "AbstractOwnableSynchronizer"
	// waitFrames covers the calls from a lock's or a thread's public method down to the one that sleeps.
	waitFrames = 12
)

// readPark notes the object that a thread gave to LockSupport.park as its reason.
func (l *reading) readPark(r *mem.Reader, t *thread) {
	blocker := l.Objects.Instance(r, t.object).As("java.lang.Thread").Ref("parkBlocker")
	if blocker.Class == nil {
		return
	}
	if lock, signalled := l.lockAfterSignal(r, t, blocker); signalled {
		l.addAcquire(t, lock, model.LockReacquiring)
		return
	}
	if !isLock(t, blocker) {
		l.addWait(t, model.LockID{Kind: model.LockBlocker, Address: blocker.Addr, Class: blocker.Class.Name}, model.LockWaiting, nil)
		l.readVirtualJoin(t, blocker)
		if timed, known := t.parksWithLimit(); known && !timed {
			l.readTaskWait(t, blocker)
		}
		return
	}
	switch timed, known := t.parksWithLimit(); {
	case known && timed:
		l.addAcquire(t, blocker, model.LockAcquiringTimed)
	case known:
		l.addAcquire(t, blocker, model.LockAcquiring)
	}
}

// isLock tells a lock from the latches and semaphores that extend the same class, and never have an owner.
func isLock(t *thread, blocker oop.Instance) bool {
	switch class := blocker.Class.Name; {
	case blocker.Is(stampedClass) || exclusiveOwner(blocker).Addr != 0 || strings.Contains(class, "Lock$"):
		return true
	case !blocker.Is(ownableClass) || strings.HasPrefix(class, "java.util.concurrent."):
		return false
	}
	// A program's own lock need not record its owner.
	return t.isIn(func(_, name string) bool { return name == "lock" || name == "lockInterruptibly" })
}

// exclusiveOwner returns the thread that a lock records, which is null for any other object.
func exclusiveOwner(lock oop.Instance) oop.Instance {
	if !lock.Is(ownableClass) {
		return oop.Instance{}
	}
	return lock.As(ownableClass).Ref("exclusiveOwnerThread")
}

// youngest returns the frames in which a thread's wait is made.
func (t *thread) youngest() []unwind.Frame {
	if t.top == model.NoFrame {
		return nil
	}
	return t.stack.Frames[t.top:min(t.top+waitFrames, len(t.stack.Frames))]
}

func (t *thread) waitsIn(class, method string) bool {
	return t.isIn(func(c, m string) bool { return m == method && c == class })
}

// isIn reports whether one of those frames runs a method that is wanted.
func (t *thread) isIn(wanted func(class, method string) bool) bool {
	return slices.ContainsFunc(t.youngest(), func(f unwind.Frame) bool { return stack.RunsAny(f, wanted) })
}

// parksWithLimit reports whether a thread's park has a time limit. Of one that is on its way in or out,
// such as a virtual thread that has been woken and has no carrier yet, only the frames can tell.
func (t *thread) parksWithLimit() (timed, known bool) {
	const support = locksPackage + "LockSupport"
	switch frames := t.youngest(); {
	case t.status&threads.StatusParked != 0:
		return t.status&threads.StatusTimed != 0, true
	case len(frames) == 0 || frames[0].Interrupted && t.runsOn != nil: // running code's inlined calls are a guess
		return false, false
	case t.waitsIn(support, "parkNanos") || t.waitsIn(support, "parkUntil"):
		return true, true
	default:
		return false, t.waitsIn(support, "park")
	}
}

// addAcquire notes a wait to take a lock of java.util.concurrent. Its holders are read once all waits are known.
func (l *reading) addAcquire(t *thread, lock oop.Instance, relation model.LockRelation) {
	if lock.Class == nil {
		return
	}
	awaited := memo.Get(l.byAddress, lock.Addr, func() *contended {
		l.contended = append(l.contended, &contended{id: synchronizerID(lock)})
		return l.contended[len(l.contended)-1]
	})
	awaited.waiters, l.awaited[t] = append(awaited.waiters, waiter{t, len(l.Uses)}), awaited
	l.add(vm.LockUse{Lock: awaited.id, Relation: relation, Stack: t.stack, Frame: t.top, LockAccess: model.LockAccess{Shared: t.waitsToRead(lock)}})
}

func synchronizerID(lock oop.Instance) model.LockID {
	return model.LockID{Kind: model.LockSynchronizer, Address: lock.Addr, Class: lock.Class.Name}
}

// addSynchronizerOwner notes the owner of a lock of java.util.concurrent, and reports whether it names one.
func (l *reading) addSynchronizerOwner(object oop.Instance, lock *contended) bool {
	owner := exclusiveOwner(object)
	switch known := l.byObject[owner.Addr]; {
	case owner.Class == nil:
	case known == nil:
		l.owners = append(l.owners, vm.LockUse{Lock: lock.id, Relation: model.LockHeld, Frame: model.NoFrame, EndedOwner: absentOwner(owner)})
	case len(lock.waiters) > 0:
		l.owners = append(l.owners, l.holdOf(known, lock.id, false))
	default:
		l.addOwner(lock.id, known)
	}
	return owner.Addr != 0
}

// absentOwner names a thread that is in no list. Mostly it ended without releasing its lock.
func absentOwner(object oop.Instance) model.ThreadRef {
	isVirtual := object.Is(threads.VirtualClass)
	ended := !isVirtual || object.Ref("cont").Int("done") != 0
	object = object.As("java.lang.Thread")
	owner := model.ThreadRef{ID: object.Int("tid"), Ended: ended && (isVirtual || object.Int("eetop") == 0)}
	owner.Name, _ = object.Ref("name").Text(threads.MaxName)
	return owner
}

func isCondition(class string) bool {
	return strings.HasPrefix(class, locksPackage) && strings.HasSuffix(class, "$ConditionObject")
}

// lockAfterSignal returns the lock that a thread must get back before it leaves a condition. A signal
// only moves the thread to the lock's queue: it stays parked on the condition until its turn comes.
func (l *reading) lockAfterSignal(r *mem.Reader, t *thread, condition oop.Instance) (lock oop.Instance, signalled bool) {
	if !isCondition(condition.Class.Name) {
		return lock, false
	}
	trial := l.Memory.Metadata().Reader()
	lock = l.Objects.Instance(trial, condition.Addr).Ref("this$0")
	queued := memo.Get(l.queues, lock.Addr, func() map[mem.Addr]int { return l.queueOf(lock) })
	if l.Process.Kind != model.TargetPack { // those of the first release hold no queues
		r.Fail(trial.Err())
	}
	if _, found := queued[t.object]; !found {
		return lock, false
	}
	return l.Objects.Instance(r, lock.Addr), true
}
