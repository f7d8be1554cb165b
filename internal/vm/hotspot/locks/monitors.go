package locks

import (
	"errors"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type monitorLayout struct {
	Pending mem.Offset `vm:"JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"`
	Waiting mem.Offset `vm:"JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor"`

	Object mem.Offset `vm:"ObjectMonitor::_object"`
	InUse  mem.Addr   `vm:"ObjectSynchronizer::_in_use_list,since=17"`
	Next   mem.Offset `vm:"ObjectMonitor::_next_om,since=17"`

	// Owner is a thread or an address in its stack. From JDK 24 it is a thread's id, and such an address is in StackLocker.
	Owner       mem.Offset      `vm:"ObjectMonitor::_owner"`
	OwnerIsID   int64           `vm:"ObjectMonitor::DEFLATER_MARKER,since=24"`
	StackLocker vmstructs.Field `vm:"ObjectMonitor::_stack_locker,optional"`

	LockStack     vmstructs.Field `vm:"JavaThread::_lock_stack,since=23"`
	LockStackTop  vmstructs.Field `vm:"LockStack::_top,since=23"`
	LockStackBase vmstructs.Field `vm:"LockStack::_base[0],since=23"`
}

// weakObjectSince is the first release whose monitors hold a weak handle to their object. The field's type is not exported.
const weakObjectSince = 16

// anonymousOwner stands for a thread that locked the object before it had a monitor.
const anonymousOwner = 1

// deflaterMarker is the owner of a monitor that is being freed, in JDK 21 to 23. Before, that is -1.
const deflaterMarker = 2

// The low bits of an object's mark word.
const (
	markLockMask     = 0b11
	markFastLocked   = 0b00 // the word points into the owner's stack, or the object is on its lock stack
	markUnlocked     = 0b01
	markInflated     = 0b10
	markBiasMask     = 0b111
	markBiased       = 0b101
	markBiasOwnerLow = 1 << 10 // the owner's address starts here; age and epoch lie below
	// biasRemovedIn is the release from which the third bit has other uses.
	biasRemovedIn = 18
)

// readMonitorWait notes the monitor that a thread wants to enter or waits on, and returns its object.
func (l *reading) readMonitorWait(r *mem.Reader, t *thread) mem.Addr {
	monitor, inWait := l.awaitedMonitor(r, t)
	object := l.objectOf(r, monitor)
	if object == 0 { // JVMTI's raw monitors have none
		return 0
	}
	owner := l.ownerOf(r, monitor, object)
	if owner == t { // it has just got it, or has yet to let go of it
		return 0
	}
	relation := model.LockAcquiring
	switch {
	case inWait && t.status&threads.StatusBlocked != 0:
		relation = model.LockReacquiring
	case inWait:
		relation = model.LockWaiting
	}
	l.addWait(t, l.monitorID(r, object), relation, owner)
	if relation == model.LockWaiting {
		l.readJoin(t, object)
		if t.status&threads.StatusUntimed != 0 {
			l.readTaskWait(t, l.Objects.Instance(r, object))
		}
	} else if owner == nil {
		use := &l.Uses[len(l.Uses)-1]
		use.Free, use.NoOwner = l.isFree(r, monitor), "the thread that it names is not known"
	}
	return object
}

// awaitedMonitor returns an ObjectMonitor or zero, and whether the thread came to it by Object.wait.
func (l *reading) awaitedMonitor(r *mem.Reader, t *thread) (monitor mem.Addr, inWait bool) {
	if t.runsOn != nil {
		if monitor = r.Ptr(t.runsOn.Addr.Add(l.monitor.Waiting)); monitor != 0 {
			return monitor, true
		}
		return r.Ptr(t.runsOn.Addr.Add(l.monitor.Pending)), false
	}
	if t.status&(threads.StatusBlocked|threads.StatusInWait) == 0 {
		return 0, false
	}
	// An unmounted thread's ObjectWaiter is not exported. In it, the monitor follows a handle to the thread.
	const mostWords = 8
	waiter, word := mem.Addr(l.Objects.Instance(r, t.object).Int("objectWaiter")), l.Memory.WordSize
	for slot := waiter; slot < waiter.Add(mostWords*word) && r.Err() == nil; slot = slot.Add(word) {
		if trial := l.Memory.Metadata().Reader(); l.Objects.Root(trial, r.Ptr(slot)) == t.object && trial.Err() == nil {
			top := t.stack.Frames[max(t.top, 0):]
			return r.Ptr(slot.Add(word)), len(top) > 0 && stack.Runs(top[0], "java.lang.Object", "wait0")
		}
	}
	r.Fail(errors.New("the monitor that a virtual thread waits for can't be found"))
	return 0, false
}

func (l *reading) objectOf(r *mem.Reader, monitor mem.Addr) mem.Addr {
	if monitor == 0 {
		return 0
	}
	slot := monitor.Add(l.monitor.Object)
	if l.Tables.Version.Feature >= weakObjectSince {
		if slot = r.Ptr(slot); slot == 0 {
			return 0
		}
	}
	return l.Objects.Root(r, slot)
}

// ownerOf returns the thread that owns an inflated monitor, or nil. An anonymous owner that is
// not mounted is left for its frames to tell.
func (l *reading) ownerOf(r *mem.Reader, monitor, object mem.Addr) *thread {
	if monitor == 0 {
		return nil
	}
	return memo.Get(l.monitorOwners, monitor, func() *thread { return l.findOwner(r, monitor, object) })
}

// isFree reports whether an inflated monitor has no owner, or has the marker of one that is being freed.
func (l *reading) isFree(r *mem.Reader, monitor mem.Addr) bool {
	owner := r.Ptr(monitor.Add(l.monitor.Owner))
	if l.monitor.OwnerIsID != 0 {
		return owner == 0 || int64(owner) == l.monitor.OwnerIsID
	}
	return owner == 0 || owner == deflaterMarker || owner == ^mem.Addr(0)
}

func (l *reading) findOwner(r *mem.Reader, monitor, object mem.Addr) *thread {
	owner := r.Ptr(monitor.Add(l.monitor.Owner))
	switch {
	case owner == 0:
		return nil
	case owner == anonymousOwner:
		if l.monitor.StackLocker.Present {
			if holder := l.onStackOf(l.monitor.StackLocker.Ptr(r, monitor)); holder != nil {
				return holder
			}
		}
		// Every thread is read, since the order differs each time and a pack holds only what was read.
		var locker *thread
		for _, t := range l.byThread {
			if l.onLockStack(r, t, object) {
				locker = t
			}
		}
		return locker
	case l.monitor.OwnerIsID != 0:
		if int64(owner) == l.monitor.OwnerIsID { // the marker of a monitor that is being freed
			return nil
		}
		return l.byID[int64(owner)]
	case l.byThread[owner] != nil:
		return l.byThread[owner]
	default:
		return l.onStackOf(owner)
	}
}

func (l *reading) onStackOf(addr mem.Addr) *thread {
	for _, t := range l.byThread {
		if t.runsOn.Stack.Contains(addr) {
			return t
		}
	}
	return nil
}

func (l *reading) onLockStack(r *mem.Reader, t *thread, object mem.Addr) bool {
	return slices.ContainsFunc(l.lockStack(r, t), func(slot mem.Addr) bool { return l.Objects.Root(r, slot) == object })
}

// lockStack returns the used slots of a thread's lock stack, the oldest first.
func (l *reading) lockStack(r *mem.Reader, t *thread) (slots []mem.Addr) {
	const capacity = 8
	if !l.monitor.LockStack.Present {
		return nil
	}
	lockStack, word := t.runsOn.Addr.Add(l.monitor.LockStack.Offset), l.Memory.WordSize
	base := lockStack.Add(l.monitor.LockStackBase.Offset)
	top := t.runsOn.Addr.Add(mem.Offset(l.monitor.LockStackTop.Int(r, lockStack))) // an offset from the thread
	for slot := base; slot < min(top, base.Add(capacity*word)); slot = slot.Add(word) {
		slots = append(slots, slot)
	}
	return slots
}

// mayOwn is false if an object's header shows that a running thread does not own its monitor.
func (l *reading) mayOwn(r *mem.Reader, t *thread, object mem.Addr) bool {
	if t.runsOn == nil {
		return true
	}
	switch mark := r.Ptr(object); {
	case mark&markBiasMask == markBiased && l.Tables.Version.Feature < biasRemovedIn:
		return mark&^(markBiasOwnerLow-1) == t.runsOn.Addr
	case mark&markLockMask == markUnlocked:
		return false
	case mark&markLockMask == markFastLocked:
		return t.runsOn.Stack.Contains(mark) || l.onLockStack(r, t, object)
	case mark&markLockMask == markInflated:
		return l.ownerOf(r, l.monitorOf(r, object, mark), object) == t
	default: // a collector is moving the object
		return true
	}
}

// monitorOf finds the monitor of an object that has one. Unless the VM keeps a table of them, the mark word points to it.
func (l *reading) monitorOf(r *mem.Reader, object, mark mem.Addr) mem.Addr {
	inTable, err := l.Tables.Flags.Bool("UseObjectMonitorTable")
	r.Fail(err)
	if err != nil {
		return 0
	} else if !inTable {
		return mark &^ markLockMask
	}
	if l.inUse == nil {
		l.inUse = map[mem.Addr]mem.Addr{}
		for monitor := range vmstructs.Chain(r, r.Ptr(l.monitor.InUse), l.monitor.Next) {
			l.inUse[l.objectOf(r, monitor)] = monitor
		}
	}
	return l.inUse[object]
}
