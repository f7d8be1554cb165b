package hotspot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// actor is a thread as locks see it: a platform thread, or a virtual one.
type actor struct {
	stack  *vm.Stack
	id     int64
	object mem.Addr
	status threadStatus
	// runsOn is the thread itself or its carrier. It is nil for a virtual thread that is not mounted.
	runsOn *javaThread
	// top is the youngest Java frame, or model.NoFrame.
	top int
}

// lockReader gathers the locks of one instant.
type lockReader struct {
	*snapshot
	monitor monitorLayout

	actors   []*actor
	byObject map[mem.Addr]*actor
	byID     map[int64]*actor
	// byThread is keyed by JavaThread. A carrier's leads to its virtual thread.
	byThread map[mem.Addr]*actor

	uses []vm.LockUse
	held map[model.LockID]bool
	// owners holds the ownerships that locks themselves record. Frames may record the same ones.
	owners        []vm.LockUse
	monitorOwners map[mem.Addr]*actor
	// inUse is found when first needed. It leads from an object to its ObjectMonitor.
	inUse map[mem.Addr]mem.Addr
	// queues has the threads in the queue of each lock that was asked about.
	queues map[mem.Addr]map[mem.Addr]bool
	// byLatch is made when first needed. It leads from the latch on which a virtual thread is joined to that thread.
	byLatch     map[mem.Addr]*actor
	latchesLost bool
	inits       []classInit
	lost        error
}

// Locks implements vm.Locker.
func (s *snapshot) Locks(ctx context.Context, stacks []*vm.Stack, search *vm.HeapRequest) (locks vm.Locks, err error) {
	if search != nil {
		if err := s.findLocks(ctx, *search); err != nil {
			return locks, err
		}
	}
	locks.Uses, locks.Err = s.lockUses(stacks)
	for _, walked := range stacks {
		for i := range walked.Frames {
			if compiled, ok := walked.Frames[i].Code.(*stack.Compiled); ok && compiled.MonitorsUnknown {
				locks.Unlisted = append(locks.Unlisted, vm.FrameRef{Stack: walked, Frame: i})
			}
		}
	}
	return locks, nil
}

func (s *snapshot) lockUses(stacks []*vm.Stack) ([]vm.LockUse, error) {
	l := &lockReader{
		snapshot: s, lost: s.threadsLost, held: map[model.LockID]bool{}, monitorOwners: map[mem.Addr]*actor{},
		uses: make([]vm.LockUse, 0, len(stacks)), queues: map[mem.Addr]map[mem.Addr]bool{},
		byObject: make(map[mem.Addr]*actor, len(stacks)), byID: make(map[int64]*actor, len(stacks)), byThread: map[mem.Addr]*actor{},
	}
	if err := cmp.Or(s.formatErr, vmstructs.Bind(s.tables, &l.monitor)); err != nil {
		return nil, err
	}
	for _, walked := range stacks {
		l.addActor(walked)
	}
	l.findClassInits()
	for _, a := range l.actors {
		r := s.memory.Reader()
		first := len(l.uses)
		l.readFrames(r, a, l.readWait(r, a))
		l.readRunningFrames(a, first)
		if err := r.Err(); err != nil && l.lost == nil {
			l.lost = fmt.Errorf("thread #%d: %w", a.id, err)
		}
	}
	l.readSynchronizers()
	l.checkCarriers()
	for _, owner := range l.owners {
		if !l.held[owner.Lock] {
			l.add(owner)
		}
	}
	return l.uses, l.lost
}

func (l *lockReader) addActor(walked *vm.Stack) {
	var a *actor
	if virtual := l.virtual[walked]; virtual != nil {
		a = &actor{id: virtual.id, object: virtual.object, status: virtual.status, runsOn: virtual.carrier}
	} else if thread := l.byTID[walked.Thread.TID]; thread != nil {
		a = &actor{id: thread.described.ID, object: thread.object, status: thread.status, runsOn: thread}
	} else {
		return
	}
	a.stack, a.top = walked, slices.IndexFunc(walked.Frames, isJavaFrame)
	if a.object == 0 && a.top != model.NoFrame {
		l.lost = cmp.Or(l.lost, fmt.Errorf("the object of thread %d can't be read", walked.Thread.TID))
	}
	l.actors, l.byObject[a.object], l.byID[a.id] = append(l.actors, a), a, a
	if a.runsOn != nil {
		l.byThread[a.runsOn.addr] = a
	}
}

func (l *lockReader) add(use vm.LockUse) {
	l.uses = append(l.uses, use)
	if use.Relation == model.LockHeld {
		l.held[use.Lock] = true
	}
}

// addWait notes what a thread's youngest call waits for, and who owns it, if anyone does.
func (l *lockReader) addWait(a *actor, lock model.LockID, relation model.LockRelation, owner *actor) {
	l.add(vm.LockUse{Lock: lock, Relation: relation, Stack: a.stack, Frame: a.top})
	if owner != nil {
		l.owners = append(l.owners, vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: owner.stack, Frame: model.NoFrame})
	}
}

// readWait notes what a thread waits for. If that is a monitor, it returns its object.
func (l *lockReader) readWait(r *mem.Reader, a *actor) (object mem.Addr) {
	if a.object == 0 || l.readClassInitWait(r, a) {
		return 0
	}
	if object = l.readMonitorWait(r, a); object == 0 {
		l.readPark(r, a)
	}
	return object
}

// absentOwner names a thread that is in no list. Mostly it ended without releasing its lock.
func (l *lockReader) absentOwner(thread oop.Instance) model.ThreadRef {
	isVirtual := thread.Is(virtualThreadClass)
	ended := !isVirtual || thread.Ref("cont").Int("done") != 0
	thread = thread.As("java.lang.Thread")
	owner := model.ThreadRef{ID: thread.Int("tid"), Ended: ended && (isVirtual || thread.Int("eetop") == 0)}
	owner.Name, _ = thread.Ref("name").Text(maxThreadName)
	return owner
}

// readFrames notes the monitors that a thread's frames have entered. Awaited is the object of
// the monitor that the thread waits for, or on.
func (l *lockReader) readFrames(r *mem.Reader, a *actor, awaited mem.Addr) {
	newest := true
	for index := range a.stack.Frames {
		if !stack.MayHoldMonitors(&a.stack.Frames[index]) {
			continue
		}
		calls, err := l.frames.Activation(a.stack.Frames, index).Monitors()
		if err != nil {
			if !stack.IsUnrecorded(err) { // those are for readRunningFrames
				r.Fail(err)
			}
			continue
		}
		for call, monitors := range calls {
			for _, monitor := range slices.Backward(monitors) {
				use := vm.LockUse{Relation: l.relationTo(r, a, monitor, awaited, newest && index == a.top), Stack: a.stack, Frame: index, Call: call}
				if use.Lock = l.frameLock(r, a, index, monitor); use.Relation != "" && r.Err() == nil {
					l.add(use)
				}
				newest = newest && monitor.Eliminated
			}
		}
	}
}

// relationTo says what a monitor in a frame means, or "" for nothing. The newest one of a thread
// is in the frame from before it is taken until after it is released.
func (l *lockReader) relationTo(r *mem.Reader, a *actor, monitor stack.Monitor, awaited mem.Addr, newest bool) model.LockRelation {
	switch {
	case monitor.Eliminated:
		return model.LockEliminated
	case monitor.Object == awaited && newest:
		return "" // it is noted as a wait
	case monitor.Object == awaited:
		return model.LockReleased
	case newest && !l.mayOwn(r, a, monitor.Object):
		return ""
	default:
		return model.LockHeld
	}
}

func (l *lockReader) frameLock(r *mem.Reader, a *actor, frame int, monitor stack.Monitor) model.LockID {
	if monitor.Removed == nil {
		return l.monitorID(r, monitor.Object)
	}
	class, err := l.frames.Activation(a.stack.Frames, frame).ClassOfRemoved(monitor.Removed)
	if r.Fail(err); err != nil {
		return model.LockID{}
	}
	return model.LockID{Kind: model.LockMonitor, Class: class.Name}
}

func (l *lockReader) monitorID(r *mem.Reader, addr mem.Addr) model.LockID {
	lock := model.LockID{Kind: model.LockMonitor, Address: addr}
	class := l.objects.ClassOf(r, addr)
	if class == nil {
		return lock
	}
	if lock.Class = class.Name; class.Name == "java.lang.Class" {
		if mirrored, err := l.meta.Class(l.objects.Instance(r, addr).Mirrored()); err == nil { // a primitive type has none
			lock.MirrorOf = mirrored.Name
		}
	}
	return lock
}
