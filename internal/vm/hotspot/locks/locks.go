// Package locks tells which Java thread holds and awaits what: monitors, the locks of java.util.concurrent,
// futures, joins, and the initialisation of classes.
package locks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader reads the locks of Java code.
type Reader struct {
	Process *process.Process
	Memory  *mem.Memory
	Tables  *vmstructs.Tables
	Objects *oop.Objects
	Code    *code.Cache
	Frames  *stack.Frames
	Threads *threads.List
	// Heap is the addresses that objects can have. It is empty if they are not known.
	Heap mem.Range
	// Collecting says that objects may be moving, so that two references to one object may differ.
	Collecting bool
	// Compacting says that a reference may even lead to another object.
	Compacting bool
	// FindInstances searches the heap for the objects of a class and its subclasses.
	FindInstances func(ctx context.Context, request vm.HeapRequest, class string) ([]mem.Addr, error)
}

// thread is a platform thread or a virtual one.
type thread struct {
	stack  *vm.Stack
	id     int64
	object mem.Addr
	status vm.ThreadStatus
	// runsOn is the thread itself or its carrier. It is nil for a virtual thread that is not mounted.
	runsOn *threads.Java
	// top is the youngest Java frame, or model.NoFrame.
	top int
}

// reading is the state of one call of Locks.
type reading struct {
	*Reader
	vm.Locks
	monitor monitorLayout

	all      []*thread
	byObject map[mem.Addr]*thread
	byID     map[int64]*thread
	// byThread is keyed by JavaThread. A carrier's leads to its virtual thread.
	byThread map[mem.Addr]*thread

	held map[model.LockID]bool
	// owners holds the ownerships that locks themselves record. Frames may record the same ones.
	owners        []vm.LockUse
	monitorOwners map[mem.Addr]*thread
	// inUse is found when first needed. It leads from an object to its ObjectMonitor.
	inUse map[mem.Addr]mem.Addr
	// queues has the threads in the queue of each lock that was asked about.
	queues map[mem.Addr]map[mem.Addr]int
	// contended is in the order in which the locks were met. byAddress and awaited lead into it.
	contended []*contended
	byAddress map[mem.Addr]*contended
	awaited   map[*thread]*contended
	tasks     taskWaits
	caches
	// byLatch is made when first needed. It leads from the latch on which a virtual thread is joined to that thread.
	byLatch       map[mem.Addr]*thread
	latchesUnread bool
	inits         []classInit
}

// caches keep what is read only for the locks that threads wait for.
type caches struct {
	code    map[*meta.Method]*lockCode
	methods map[meta.Member]*meta.Method
	calls   map[vm.FrameRef][]stack.Call
	// lockingCalls has those of a thread's calls whose methods use locks.
	lockingCalls map[*thread][]call
	inlined      map[*code.Blob][]*meta.Method
	threadLocals map[*thread]mem.Addr
	outer        map[*meta.Class][]*meta.Class
	fields       map[fieldsKey]map[mem.Addr]string
}

func newCaches() caches {
	return caches{
		map[*meta.Method]*lockCode{}, map[meta.Member]*meta.Method{}, map[vm.FrameRef][]stack.Call{}, map[*thread][]call{},
		map[*code.Blob][]*meta.Method{}, map[*thread]mem.Addr{}, map[*meta.Class][]*meta.Class{}, map[fieldsKey]map[mem.Addr]string{},
	}
}

// Locks implements a part of vm.LockReader.
func (l *Reader) Locks(ctx context.Context, stacks []*vm.Stack, search *vm.HeapRequest) (_ vm.Locks, err error) {
	var synchronizers []mem.Addr
	if search != nil {
		if synchronizers, err = l.FindInstances(ctx, *search, ownableClass); err != nil {
			return vm.Locks{}, err
		}
	}
	found := &reading{
		Reader: l, Locks: vm.Locks{Uses: make([]vm.LockUse, 0, len(stacks)), Err: l.Threads.Err},
		held: map[model.LockID]bool{}, monitorOwners: map[mem.Addr]*thread{}, queues: map[mem.Addr]map[mem.Addr]int{},
		byAddress: map[mem.Addr]*contended{}, awaited: map[*thread]*contended{}, caches: newCaches(),
		tasks:    taskWaits{map[mem.Addr][]*thread{}, map[*thread]bool{}, map[mem.Addr][]mem.Addr{}},
		byObject: make(map[mem.Addr]*thread, len(stacks)), byID: make(map[int64]*thread, len(stacks)), byThread: map[mem.Addr]*thread{},
	}
	if err := cmp.Or(l.Objects.FormatErr, vmstructs.Bind(l.Tables, &found.monitor)); err != nil {
		return vm.Locks{Err: err}, nil
	}
	found.read(stacks, synchronizers)
	return found.Locks, nil
}

func (l *reading) read(stacks []*vm.Stack, synchronizers []mem.Addr) {
	for _, walked := range stacks {
		l.addThread(walked)
	}
	l.findClassInits()
	for _, t := range l.all {
		r := l.Memory.Metadata().Reader()
		first := len(l.Uses)
		l.readFrames(r, t, l.readWait(r, t))
		l.readRunningFrames(t, first)
		if err := r.Err(); err != nil {
			l.fail(fmt.Errorf("thread #%d: %w", t.id, err))
		}
	}
	for _, lock := range l.contended {
		l.readHolders(lock)
	}
	for _, addr := range synchronizers {
		if l.byAddress[addr] == nil {
			l.readHolders(&contended{id: model.LockID{Address: addr}})
		}
	}
	l.CarriersTaken = l.carriersTaken()
	l.markVirtualNaps()
	l.readRunners()
	for _, owner := range l.owners {
		if !l.held[owner.Lock] {
			l.add(owner)
		}
	}
	if l.Compacting {
		l.forgetHeapOwners()
	} else {
		l.nameLocks()
	}
}

// fail records the first reason why the locks are incomplete.
func (l *reading) fail(err error) { l.Err = cmp.Or(l.Err, err) }

func (l *reading) addThread(walked *vm.Stack) {
	var t *thread
	runsOn := l.Threads.ByTID[walked.Thread.TID]
	if virtual := walked.Virtual; virtual != nil {
		t = &thread{id: virtual.ID, object: virtual.Object, status: virtual.Status, runsOn: runsOn}
	} else if runsOn != nil {
		t = &thread{id: runsOn.Described.ID, object: runsOn.Object, status: runsOn.Status, runsOn: runsOn}
	} else {
		return
	}
	t.stack, t.top = walked, slices.IndexFunc(walked.Frames, stack.IsJava)
	if t.object == 0 && t.top != model.NoFrame {
		l.fail(fmt.Errorf("the object of thread %d can't be read", walked.Thread.TID))
	}
	l.all, l.byObject[t.object], l.byID[t.id] = append(l.all, t), t, t
	if t.runsOn != nil {
		l.byThread[t.runsOn.Addr] = t
	}
}

func (l *reading) add(use vm.LockUse) {
	l.Uses = append(l.Uses, use)
	if use.Relation == model.LockHeld {
		l.held[use.Lock] = true
	}
}

// addWait notes what a thread's youngest call waits for, and who owns it, if anyone does.
func (l *reading) addWait(t *thread, lock model.LockID, relation model.LockRelation, owner *thread) {
	l.add(vm.LockUse{Lock: lock, Relation: relation, Stack: t.stack, Frame: t.top})
	l.addOwner(lock, owner)
}

// addOwner notes the owner that a lock records, unless that is nil.
func (l *reading) addOwner(lock model.LockID, owner *thread) {
	if owner != nil {
		l.owners = append(l.owners, vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: owner.stack, Frame: model.NoFrame})
	}
}

// readWait notes what a thread waits for. If that is a monitor, it returns its object.
func (l *reading) readWait(r *mem.Reader, t *thread) (object mem.Addr) {
	if t.object == 0 || l.readClassInitWait(r, t) {
		return 0
	}
	if object = l.readMonitorWait(r, t); object == 0 {
		l.readPark(r, t)
	}
	return object
}

// readFrames notes the monitors that a thread's frames have entered. Awaited is the object of
// the monitor that the thread waits for, or on.
func (l *reading) readFrames(r *mem.Reader, t *thread, awaited mem.Addr) {
	newest := true
	for index := range t.stack.Frames {
		if !stack.MayHoldMonitors(&t.stack.Frames[index]) {
			continue
		}
		calls, err := l.Frames.Activation(t.stack.Frames, index).Monitors()
		if err != nil {
			if !stack.IsUnrecorded(err) { // those are for readRunningFrames
				r.Fail(err)
			}
			continue
		}
		for call, monitors := range calls {
			for _, monitor := range slices.Backward(monitors) {
				use := vm.LockUse{Relation: l.relationTo(r, t, monitor, awaited, newest && index == t.top), Stack: t.stack, Frame: index, Call: call}
				use.Lock = l.frameLock(r, t, index, monitor)
				if use.Relation != "" && r.Err() == nil {
					l.add(use)
				}
				newest = newest && monitor.Eliminated
			}
		}
	}
}

// relationTo says what a monitor in a frame means, or "" for nothing. The newest one of a thread
// is in the frame from before it is taken until after it is released.
func (l *reading) relationTo(r *mem.Reader, t *thread, monitor stack.Monitor, awaited mem.Addr, newest bool) model.LockRelation {
	switch {
	case monitor.Eliminated:
		return model.LockEliminated
	case monitor.Object == awaited && newest:
		return "" // it is noted as a wait
	case monitor.Object == awaited:
		return model.LockReleased
	case newest && !l.mayOwn(r, t, monitor.Object):
		return ""
	default:
		return model.LockHeld
	}
}

func (l *reading) frameLock(r *mem.Reader, t *thread, frame int, monitor stack.Monitor) model.LockID {
	if monitor.Removed == nil {
		return l.monitorID(r, monitor.Object)
	}
	class, err := l.Frames.Activation(t.stack.Frames, frame).ClassOfRemoved(monitor.Removed)
	if err != nil {
		r.Fail(err)
		return model.LockID{}
	}
	return model.LockID{Kind: model.LockMonitor, Class: class.Name}
}

func (l *reading) monitorID(r *mem.Reader, addr mem.Addr) model.LockID {
	lock := model.LockID{Kind: model.LockMonitor, Address: addr}
	class := l.Objects.ClassOf(r, addr)
	if class == nil {
		return lock
	}
	lock.Class = class.Name
	if class.Name == "java.lang.Class" {
		if mirrored, err := l.Objects.Meta.Class(l.Objects.Instance(r, addr).Mirrored()); err == nil { // a primitive type has none
			lock.MirrorOf = mirrored.Name
		}
	}
	return lock
}
