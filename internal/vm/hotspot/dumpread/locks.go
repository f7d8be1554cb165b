package dumpread

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/threads"
)

const (
	locksPackage = "java.util.concurrent.locks."
	ownableClass = locksPackage + "AbstractOwnableSynchronizer"
)

var errNoHolder = model.Unsupported("a heap dump does not say who holds it", fixUseCore)

// Locks returns what the threads are parked on, and the owners of the locks among that. Of monitors a dump says nothing.
func (d *Dump) Locks(all []*Thread) (uses []model.LockUse) {
	byObject, seen := map[mem.Addr]*Thread{}, map[mem.Addr]bool{}
	for _, thread := range all {
		byObject[thread.Object] = thread
	}
	for _, thread := range all {
		if thread.Carrying != nil || thread.State != model.StateWaiting && thread.State != model.StateTimedWaiting {
			continue
		}
		blocker := d.instance(thread.Object).as(threadClass).ref("parkBlocker")
		if blocker.Class == nil {
			continue
		}
		use := model.LockUse{Lock: model.LockID{Kind: model.LockBlocker, Address: blocker.ID, Class: blocker.Class.Name}, Relation: model.LockWaiting}
		use.FrameRef = model.FrameRef{Thread: thread.Thread, Frame: min(0, len(thread.Frames)-1)}
		// Latches and semaphores extend the same class as locks, and never have an owner.
		owner := blocker.as(ownableClass).ref("exclusiveOwnerThread")
		isLock := blocker.is(ownableClass) && strings.Contains(blocker.Class.Name, "Lock$") || blocker.is(locksPackage+"StampedLock")
		if owner.ID == 0 && !isLock {
			uses = append(uses, use)
			continue
		}
		use.Lock.Kind, use.Relation, use.NoOwner = model.LockSynchronizer, model.LockAcquiring, errNoHolder
		if thread.State == model.StateTimedWaiting {
			use.Relation = model.LockAcquiringTimed
		}
		use.Free = owner.ID == 0 && blocker.is(ownableClass) && blocker.int("state") == 0
		use.Shared = slices.ContainsFunc(thread.Frames, func(call *model.Frame) bool {
			return strings.HasPrefix(call.Class, locksPackage) && (strings.Contains(call.Function, "cquireShared") || call.Function == "acquireRead")
		})
		if uses = append(uses, use); owner.Class != nil && !seen[blocker.ID] {
			uses, seen[blocker.ID] = append(uses, holdOf(use.Lock, owner, byObject[owner.ID])), true
		}
	}
	return uses
}

func holdOf(lock model.LockID, owner instance, listed *Thread) model.LockUse {
	hold := model.LockUse{Lock: lock, Relation: model.LockHeld, FrameRef: model.FrameRef{Frame: model.NoFrame}}
	if listed != nil {
		hold.Thread = listed.Thread
		return hold
	}
	described := describeThread(owner)
	hold.EndedOwner = described.Ref()
	hold.EndedOwner.Ended = described.State == model.StateTerminated || owner.is(threads.VirtualClass) && owner.ref("cont").int("done") != 0
	return hold
}
