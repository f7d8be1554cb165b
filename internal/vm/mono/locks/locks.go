// Package locks tells which of Mono's threads hold and await its monitors and the locks of its class library,
// and which thread keeps it from stopping the world.
package locks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

const word = eglib.Word

// Reader implements vm.LockReader.
type Reader struct {
	*engine.Engine
	loader  *loader.Loader
	globals *layout.Globals
	threads *threads.List
	search  HeapSearch
}

// HeapSearch lists the objects in the heap whose lock word is wanted.
type HeapSearch func(ctx context.Context, wanted func(lock mem.Addr) bool) ([]mem.Addr, error)

// NewReader returns a Reader for the threads of one instant.
func NewReader(e *engine.Engine, l *loader.Loader, globals *layout.Globals, list *threads.List, search HeapSearch) *Reader {
	return &Reader{e, l, globals, list, search}
}

// reading is the state of one call of Locks.
type reading struct {
	*Reader
	monitors map[mem.Addr]*monitor
	stackOf  map[*threads.Thread]*vm.Stack
	// awaitsClass has the threads that wait for a static constructor.
	awaitsClass map[*vm.Stack]bool
	// doubted has the threads that hold a lock, unless they were given the number of a holder that has ended.
	doubted map[model.LockID][]*vm.Stack
	// awaited has the locks whose holders are listed already.
	awaited map[model.LockID]bool
	holders map[model.LockID]holders
	readers map[*loader.Domain]readerLists
	// pulsers is made when first needed. It leads from the monitor on which a thread sleeps to the tasks that it waits for.
	pulsers map[mem.Addr][]runningTask
	// spinLockUsed keeps the answer of spinLockUserGoesOn.
	spinLockUsed *bool
	// joiners is made when first needed. It leads from the condition on which a thread sleeps to the thread that it joins.
	joiners map[mem.Addr]*threads.Thread
	// contextUsers is made when first needed. It counts the threads that have each SynchronizationContext.
	contextUsers map[mem.Addr]int
	awaits       map[*vm.Stack]model.FrameRole
	// err is the first failure that may hide a lock, or its owner.
	err error
}

// Locks implements vm.LockReader.
func (lr *Reader) Locks(ctx context.Context, stacks []*vm.Stack, search *vm.HeapRequest) (_ vm.Locks, err error) {
	var locked []mem.Addr
	if search != nil {
		if locked, err = lr.search(ctx, isLocked); err != nil {
			return vm.Locks{}, err
		}
	}
	rd := &reading{
		Reader: lr, monitors: map[mem.Addr]*monitor{}, stackOf: make(map[*threads.Thread]*vm.Stack, len(stacks)), awaited: map[model.LockID]bool{},
		holders: map[model.LockID]holders{}, readers: map[*loader.Domain]readerLists{}, awaitsClass: map[*vm.Stack]bool{},
		doubted: map[model.LockID][]*vm.Stack{}, awaits: map[*vm.Stack]model.FrameRole{}, err: lr.threads.Err,
	}
	for _, stack := range stacks {
		if t := lr.threads.ByTID(stack.Thread.TID); t != nil {
			rd.stackOf[t] = stack
		}
	}
	classInits := rd.classInitLocks(stacks)
	for _, use := range classInits {
		rd.awaitsClass[use.Stack] = rd.awaitsClass[use.Stack] || use.Relation.Acquires()
	}
	uses := append(rd.monitorUses(stacks, locked), classInits...)
	rd.excuseDoubts(uses)
	return vm.Locks{Uses: uses, Fields: rd.fieldNames(uses), Awaits: rd.awaits, Err: rd.err}, nil
}

// RuntimeWaits implements vm.LockReader. Mono's own locks are the C library's.
func (lr *Reader) RuntimeWaits([]*vm.Stack) []vm.LockUse { return nil }

// An object's lock word is thin, with an owner and a count, or holds a hash, or leads to a MonoThreadsSync.
const (
	lockHasHash    = 1
	lockInflated   = 2
	lockTags       = lockHasHash | lockInflated
	lockOwnerShift = 10

	syncOwner     = 0 // the low half of its status
	syncWaiters   = 2 * word
	syncSemaphore = 4 * word
	syncCondition = 5 * word
)

// Sizes of what threads wait on. A waiter's futex word lies inside.
const (
	conditionSize = 48
	semaphoreSize = 32
	eventSize     = 112
)

// monitorWait is the method through which Monitor.Wait enters the runtime.
const monitorWait = "Monitor_wait"

// monitor is the state of an object's lock.
type monitor struct {
	object mem.Addr
	// owner is a thread's small id, or zero.
	owner int
	// sync is zero for a thin lock.
	sync mem.Addr
}

// monitorOf reads the lock of the object that starts at addr. It is nil if there is none, or nobody uses it.
func (rd *reading) monitorOf(addr mem.Addr) *monitor {
	m, known := rd.monitors[addr]
	if known || !layout.MayPoint(addr) {
		return m
	}
	// What a collection has left behind is tagged as forwarded.
	r := rd.Memory.Search().Reader()
	if isLocked(r.Ptr(addr.Add(loader.ObjectLock))) && r.Ptr(addr)&loader.ForwardedTag == 0 && rd.loader.DomainOf(rd.Memory.Search(), addr) != nil {
		m = rd.readMonitor(addr)
	}
	rd.monitors[addr] = m
	return m
}

// isLocked reports whether a lock word holds more than a hash. An inflated monitor may still be free.
func isLocked(lock mem.Addr) bool { return lock != 0 && lock&lockTags != lockHasHash }

func (rd *reading) readMonitor(object mem.Addr) *monitor {
	r := rd.Memory.Metadata().Reader()
	lock := r.Ptr(object.Add(loader.ObjectLock))
	m := &monitor{object: object, owner: int(lock >> lockOwnerShift)}
	if lock&lockInflated != 0 {
		m.sync = lock &^ lockTags
		m.owner = int(r.U16(m.sync.Add(syncOwner)))
	}
	// Other structures start with a vtable too, such as the context of a generic method.
	const maxSmallID = 1 << 16
	if _, err := rd.loader.ClassOf(object); !isClass(err) || m.owner >= maxSmallID {
		return nil
	}
	if fault, failed := errors.AsType[*mem.Fault](r.Err()); failed {
		if fault.Reason != mem.Unmapped && fault.File == "" { // or else it was no lock word
			rd.err = cmp.Or(rd.err, fmt.Errorf("the monitor of the object at %v: %w", object, fault))
		}
		return nil
	}
	return m
}

// isClass reports whether reading a class has shown that it is one, if only one whose name is in a missing assembly.
func isClass(err error) bool { return err == nil || errors.Is(err, loader.ErrNoAssembly) }

// unknownClass stands for the name of such a class.
const unknownClass = "?"

func (rd *reading) lockID(m *monitor) model.LockID {
	id := model.LockID{Kind: model.LockMonitor, Address: m.object, Class: unknownClass}
	if class, err := rd.loader.ClassOf(m.object); err == nil {
		id.Class = class.Name.String()
	}
	if class := rd.loader.Mirrored(m.object); class != nil {
		id.MirrorOf = class.Name.String()
	}
	return id
}

// monitorUses lists each thread's waits and monitors, and then the owners of the objects that a search has found locked.
func (rd *reading) monitorUses(stacks []*vm.Stack, locked []mem.Addr) (uses []vm.LockUse) {
	bySmallID, listed := map[int]*vm.Stack{}, map[*monitor]bool{}
	// pointedTo has the monitors that their owners' frames point to, and others those that only a waiter or the search shows.
	var pointedTo, others []*monitor
	for _, stack := range stacks {
		t := rd.threads.ByTID(stack.Thread.TID)
		if t == nil {
			continue
		}
		bySmallID[t.SmallID] = stack
		awaited, use := rd.awaitedBy(stack)
		if awaited != nil {
			use.Free, use.NoOwner = awaited.owner == 0, whyNoOwner
			uses, others = append(uses, use), append(others, awaited)
		}
		if awaited == nil || use.Relation == model.LockWaiting {
			uses = append(uses, rd.libraryWait(stack, awaited)...)
		}
		for _, held := range rd.heldBy(t, stack.Frames, awaited) {
			if held.frame == model.NoFrame {
				pointedTo = append(pointedTo, held.monitor)
				continue
			}
			use := vm.LockUse{Lock: rd.lockID(held.monitor), Relation: model.LockHeld, Stack: stack, Frame: held.frame}
			if held.monitor.owner != t.SmallID {
				use.Relation = model.LockReleased
			}
			uses, listed[held.monitor] = append(uses, use), listed[held.monitor] || use.Relation == model.LockHeld
		}
	}
	for _, object := range locked {
		others = append(others, rd.monitorOf(object))
	}
	// An owner need not point to its lock, as after Monitor.Enter on a static field.
	for _, m := range slices.Concat(pointedTo, others) {
		// While some threads are unknown, an owner that is none of the others need not have ended.
		if m != nil && m.owner != 0 && !listed[m] && (bySmallID[m.owner] != nil || rd.err == nil) {
			listed[m] = true
			uses = append(uses, rd.ownerWithoutFrame(m, bySmallID[m.owner])...)
		}
	}
	return uses
}

const whyNoOwner = "the thread that has its owner's number may have been given that when the owner ended"

// ownerWithoutFrame returns the owner of a monitor that no lock statement accounts for, unless that is in doubt.
// candidate is the thread that has the owner's number, or nil.
func (rd *reading) ownerWithoutFrame(m *monitor, candidate *vm.Stack) []vm.LockUse {
	entered := entersNone
	if candidate != nil {
		t := rd.threads.ByTID(candidate.Thread.TID)
		if entered = enters; !rd.mayBeReleasing(t, candidate.Frames, m) {
			entered = rd.enteringBy(t, candidate.Frames, entersMonitor)
		}
	}
	switch entered {
	case enters, leftBehind:
		return []vm.LockUse{hold(rd.lockID(m), candidate, model.LockAccess{MayBeHeir: entered == leftBehind})}
	case entersNone:
		return []vm.LockUse{hold(rd.lockID(m), nil, model.LockAccess{})}
	default:
		rd.doubted[rd.lockID(m)] = []*vm.Stack{candidate}
		return nil
	}
}

// futexWait is a thread's wait in the kernel. Its Futex is zero for any other system call.
type futexWait struct {
	arch.Futex
	// frame is the one that made the system call, and managed the first managed frame under it.
	frame, managed int
}

// waitOf returns the wait from which a thread's managed code would go on. A handler, such as the one
// with which the collector stops a thread, may have interrupted it.
func (rd *reading) waitOf(frames []unwind.Frame) (wait futexWait, ok bool) {
	wait.managed = slices.IndexFunc(frames, callstack.IsManaged)
	for i := wait.managed - 1; i >= 0; i-- {
		if frames[i].Interrupted {
			wait.frame = i
			// A thread that wakes a lock's waiters passes the same word.
			ok = rd.Process.CPU.InSystemCall(rd.Memory, frames[i].Regs.PC)
			if futex, sleeps := rd.Process.CPU.FutexOf(rd.Memory, &frames[i].Regs); ok && sleeps {
				wait.Futex = futex
			}
			return wait, ok
		}
	}
	return wait, false
}

// awaitedBy returns the monitor that a thread waits for. The frames of the wait point to its object.
func (rd *reading) awaitedBy(stack *vm.Stack) (*monitor, vm.LockUse) {
	frames := stack.Frames
	wait, _ := rd.waitOf(frames)
	// To wake a waiter, glibc may have to sleep in the same condition.
	if wait.Word == 0 || callstack.AnyRuns(frames[wait.managed:wait.managed+1], threading+"Monitor", "Exit") {
		return nil, vm.LockUse{}
	}
	for i := wait.frame + 1; i < min(wait.managed+2, len(frames)); i++ {
		if frames[i].Code == nil && !rd.InRuntime(&frames[i]) {
			continue
		}
		for _, addr := range callstack.ObjectWords(rd.Engine, frames, i) {
			m := rd.monitorOf(addr)
			if m == nil || m.sync == 0 {
				continue
			}
			if relation, ok := rd.relationTo(m, wait, callstack.SiteOf(&frames[wait.managed])); ok {
				return m, vm.LockUse{Lock: rd.lockID(m), Relation: relation, Stack: stack, Frame: wait.managed}
			}
		}
	}
	return nil, vm.LockUse{}
}

// relationTo tells by a waiter's futex word what it wants of a monitor, if anything.
func (rd *reading) relationTo(m *monitor, wait futexWait, caller *callstack.Site) (model.LockRelation, bool) {
	const maxWaiters = 1 << 18
	r := rd.Memory.Metadata().Reader()
	// Mono 5 has a semaphore where Mono 6 has a mutex, and ends there.
	entry := mem.Span(r.Ptr(m.sync.Add(syncCondition)), conditionSize)
	if _, err := rd.Memory.Ptr(entry.Start); err != nil || !layout.MayPoint(entry.Start) {
		entry = mem.Span(r.Ptr(m.sync.Add(syncSemaphore)), semaphoreSize)
	}
	if entry.Contains(wait.Word) {
		switch {
		case caller.Unit.IsNamed(monitorWait):
			return model.LockReacquiring, true
		case wait.Timed:
			return model.LockAcquiringTimed, true
		default:
			return model.LockAcquiring, true
		}
	}
	events, _ := eglib.List(rd.Memory.Metadata(), r.Ptr(m.sync.Add(syncWaiters)), maxWaiters)
	return model.LockWaiting, slices.ContainsFunc(events, func(event mem.Addr) bool { return mem.Span(event, eventSize).Contains(wait.Word) })
}
