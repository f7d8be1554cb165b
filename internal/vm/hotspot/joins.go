package hotspot

import (
	"cmp"
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
)

// readJoin notes that a wait on an object is one for the end of the thread that the object is.
func (l *lockReader) readJoin(a *actor, object mem.Addr) {
	// A target that is in no list has just ended.
	if target := l.byObject[object]; target != nil && a.status&statusUntimed != 0 && a.waitsIn("java.lang.Thread", "join") {
		l.addJoin(a, object, target)
	}
}

// readVirtualJoin is readJoin for a virtual thread, whose joiners park on a latch that it has.
func (l *lockReader) readVirtualJoin(a *actor, blocker oop.Instance) {
	if a.status&statusUntimed == 0 || blocker.Class.Name != "java.util.concurrent.CountDownLatch$Sync" || !a.waitsIn(virtualThreadClass, "joinNanos") {
		return
	}
	if l.byLatch == nil {
		l.byLatch = map[mem.Addr]*actor{}
		for _, other := range l.actors {
			if l.virtual[other.stack] == nil {
				continue
			}
			r := l.memory.Reader()
			if latch := l.objects.Instance(r, other.object).Ref("termination"); latch.Addr != 0 {
				l.byLatch[latch.Ref("sync").Addr] = other
			}
			l.latchesLost = l.latchesLost || r.Err() != nil
		}
	}
	if target := l.byLatch[blocker.Addr]; target != nil {
		l.addJoin(a, target.object, target)
	} else if l.latchesLost {
		l.addJoin(a, blocker.Addr, nil)
	}
}

func (l *lockReader) addJoin(a *actor, object mem.Addr, target *actor) {
	lock := model.LockID{Kind: model.LockThread, Address: object, Class: "java.lang.Thread"}
	l.add(vm.LockUse{Lock: lock, Relation: model.LockAcquiring, Stack: a.stack, Frame: a.top, NoOwner: "its record can't be read"})
	if target != nil {
		l.owners = append(l.owners, vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: target.stack, Frame: model.NoFrame})
	}
}

var errCarriersPinned = errors.New("virtual threads are ready to run, but each carrier is pinned by one that waits for a lock with no time limit")

// checkCarriers notes a wait that no lock shows: a virtual thread that could release a lock needs a carrier first.
func (l *lockReader) checkCarriers() {
	if len(l.virtual) == 0 {
		return
	}
	acquiring := map[*vm.Stack]bool{}
	for _, use := range l.uses {
		if (use.Relation == model.LockAcquiring || use.Relation == model.LockReacquiring) && l.virtual[use.Stack] != nil && l.virtual[use.Stack].carrier != nil {
			acquiring[use.Stack] = true
		}
	}
	if len(acquiring) == 0 {
		return
	}
	ready := false
	for _, a := range l.actors {
		switch {
		case a.runsOn == nil:
			ready = ready || a.status == statusAlive
		case acquiring[a.stack] && a.status != statusAlive:
		case l.virtual[a.stack] != nil, l.objects.Instance(l.memory.Reader(), a.object).Is("jdk.internal.misc.CarrierThread"):
			return
		}
	}
	if ready {
		l.lost = cmp.Or(l.lost, errCarriersPinned)
	}
}
