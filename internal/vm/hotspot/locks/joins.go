package locks

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/threads"
)

// readJoin notes that a wait on an object is one for the end of the thread that the object is.
func (l *reading) readJoin(t *thread, object mem.Addr) {
	// A target that is in no list has just ended.
	if target := l.byObject[object]; target != nil && t.status&threads.StatusUntimed != 0 && t.waitsIn("java.lang.Thread", "join") {
		l.addJoin(t, object, target)
	}
}

// readVirtualJoin is readJoin for a virtual thread, whose joiners park on a latch that it has.
func (l *reading) readVirtualJoin(t *thread, blocker oop.Instance) {
	if t.status&threads.StatusUntimed == 0 || blocker.Class.Name != "java.util.concurrent.CountDownLatch$Sync" || !t.waitsIn(threads.VirtualClass, "joinNanos") {
		return
	}
	if l.byLatch == nil {
		l.byLatch = map[mem.Addr]*thread{}
		for _, other := range l.all {
			if other.stack.Virtual == nil {
				continue
			}
			r := l.Memory.Metadata().Reader()
			if latch := l.Objects.Instance(r, other.object).Ref("termination"); latch.Addr != 0 {
				l.byLatch[latch.Ref("sync").Addr] = other
			}
			l.latchesUnread = l.latchesUnread || r.Err() != nil
		}
	}
	if target := l.byLatch[blocker.Addr]; target != nil {
		l.addJoin(t, target.object, target)
	} else if l.latchesUnread {
		l.addJoin(t, blocker.Addr, nil)
	}
}

func (l *reading) addJoin(t *thread, object mem.Addr, target *thread) {
	lock := model.LockID{Kind: model.LockThread, Address: object, Class: "java.lang.Thread"}
	l.add(vm.LockUse{Lock: lock, Relation: model.LockAcquiring, Stack: t.stack, Frame: t.top, NoOwner: "its record can't be read"})
	l.addOwner(lock, target)
}

const carrierClass = "jdk.internal.misc.CarrierThread"
