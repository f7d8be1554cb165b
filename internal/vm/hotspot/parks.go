package hotspot

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
)

const (
	locksPackage = "java.util.concurrent.locks."
	ownableClass = locksPackage + "AbstractOwnableSynchronizer"
	stampedClass = locksPackage + "StampedLock"
	// waitFrames covers the calls from a lock's or a thread's public method down to the one that sleeps.
	waitFrames = 12
)

// readPark notes the object that a thread gave to LockSupport.park as its reason.
func (l *lockReader) readPark(r *mem.Reader, a *actor) {
	blocker := l.objects.Instance(r, a.object).As("java.lang.Thread").Ref("parkBlocker")
	if blocker.Class == nil {
		return
	}
	if lock, signalled := l.lockAfterSignal(r, a, blocker); signalled {
		l.addAcquire(a, lock, model.LockReacquiring)
		return
	}
	if !isLock(a, blocker) {
		l.addWait(a, model.LockID{Kind: model.LockBlocker, Address: blocker.Addr, Class: blocker.Class.Name}, model.LockWaiting, nil)
		l.readVirtualJoin(a, blocker)
		return
	}
	switch timed, known := a.parksWithLimit(); {
	case known && timed:
		l.addAcquire(a, blocker, model.LockAcquiringTimed)
	case known:
		l.addAcquire(a, blocker, model.LockAcquiring)
	}
}

// isLock tells a lock from the latches and semaphores that extend the same class, and never have an owner.
func isLock(a *actor, blocker oop.Instance) bool {
	switch class := blocker.Class.Name; {
	case blocker.Is(stampedClass) || exclusiveOwner(blocker).Addr != 0 || strings.Contains(class, "Lock$"):
		return true
	case !blocker.Is(ownableClass) || strings.HasPrefix(class, "java.util.concurrent."):
		return false
	}
	// A program's own lock need not record its owner.
	return slices.ContainsFunc(a.youngest(), func(f unwind.Frame) bool {
		return stack.RunsAny(f, func(_, name string) bool { return name == "lock" || name == "lockInterruptibly" })
	})
}

// exclusiveOwner returns the thread that a lock records, which is null for any other object.
func exclusiveOwner(lock oop.Instance) oop.Instance {
	if !lock.Is(ownableClass) {
		return oop.Instance{}
	}
	return lock.As(ownableClass).Ref("exclusiveOwnerThread")
}

// youngest returns the frames in which a thread's wait is made.
func (a *actor) youngest() []unwind.Frame {
	if a.top == model.NoFrame {
		return nil
	}
	return a.stack.Frames[a.top:min(a.top+waitFrames, len(a.stack.Frames))]
}

func (a *actor) waitsIn(class, method string) bool {
	return slices.ContainsFunc(a.youngest(), func(f unwind.Frame) bool { return stack.Runs(f, class, method) })
}

// parksWithLimit reports whether a thread's park has a time limit. Of one that is on its way in or out,
// such as a virtual thread that has been woken and has no carrier yet, only the frames can tell.
func (a *actor) parksWithLimit() (timed, known bool) {
	const support = locksPackage + "LockSupport"
	switch frames := a.youngest(); {
	case a.status&statusParked != 0:
		return a.status&statusTimed != 0, true
	case len(frames) == 0 || frames[0].Interrupted && a.runsOn != nil: // running code's inlined calls are a guess
		return false, false
	case a.waitsIn(support, "parkNanos") || a.waitsIn(support, "parkUntil"):
		return true, true
	default:
		return false, a.waitsIn(support, "park")
	}
}

// addAcquire notes a wait to take a lock of java.util.concurrent, and its owner.
func (l *lockReader) addAcquire(a *actor, object oop.Instance, relation model.LockRelation) {
	lock := model.LockID{Kind: model.LockSynchronizer, Address: object.Addr, Class: object.Class.Name}
	use := vm.LockUse{Lock: lock, Relation: relation, Stack: a.stack, Frame: a.top}
	held := vm.LockUse{Lock: lock, Relation: model.LockHeld, Frame: model.NoFrame}
	switch owner := exclusiveOwner(object); {
	case owner.Addr == 0:
		use.Free, use.NoOwner = l.holderOfOwnerless(object.Addr)
	case l.byObject[owner.Addr] != nil:
		held.Stack = l.byObject[owner.Addr].stack
		l.owners = append(l.owners, held)
	default:
		held.EndedOwner = l.absentOwner(owner)
		l.owners = append(l.owners, held)
	}
	l.add(use)
}

// holderOfOwnerless tells whether a lock that names no owner is free or changing hands, or else why it names none.
func (l *lockReader) holderOfOwnerless(addr mem.Addr) (free bool, why string) {
	const writerBits, stampedModeBits = 0xffff, 0xff
	r := l.memory.Reader()
	switch lock := l.objects.Instance(r, addr); {
	case lock.Is(locksPackage + "ReentrantLock$Sync"):
		return true, ""
	case lock.Is(locksPackage + "ReentrantReadWriteLock$Sync"):
		state := lock.Int("state")
		return (state == 0 || state&writerBits != 0) && r.Err() == nil, "a read lock does not record who holds it"
	case lock.Is(stampedClass):
		return lock.As(stampedClass).Int("state")&stampedModeBits == 0 && r.Err() == nil, ""
	default:
		return false, ""
	}
}

// lockAfterSignal returns the lock that a thread must get back before it leaves a condition. A signal
// only moves the thread to the lock's queue: it stays parked on the condition until its turn comes.
func (l *lockReader) lockAfterSignal(r *mem.Reader, a *actor, condition oop.Instance) (lock oop.Instance, signalled bool) {
	if name := condition.Class.Name; !strings.HasPrefix(name, locksPackage) || !strings.HasSuffix(name, "$ConditionObject") {
		return lock, false
	}
	trial := l.memory.Reader()
	lock = l.objects.Instance(trial, condition.Addr).Ref("this$0")
	queued, known := l.queues[lock.Addr]
	if !known {
		queued = l.queueOf(lock)
		l.queues[lock.Addr] = queued
	}
	if l.process.Kind != model.TargetPack { // those of the first release hold no queues
		r.Fail(trial.Err())
	}
	if !queued[a.object] {
		return lock, false
	}
	return l.objects.Instance(r, lock.Addr), true
}

// queueOf returns the objects of the threads that are queued for a lock.
func (l *lockReader) queueOf(lock oop.Instance) map[mem.Addr]bool {
	const spareNodes = 1000 // those of cancelled waits
	var queued map[mem.Addr]bool
	node := lock.Ref("tail")
	for range len(l.actors) + spareNodes {
		if node.Class == nil {
			break
		}
		field := "waiter"
		if !node.Has(field) { // up to JDK 13
			field = "thread"
		}
		if thread := node.Ref(field).Addr; thread != 0 {
			if queued == nil {
				queued = map[mem.Addr]bool{}
			}
			queued[thread] = true
		}
		node = node.Ref("prev")
	}
	return queued
}
