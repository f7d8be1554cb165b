package mono

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// An object's lock word is thin, with an owner and a count, or holds a hash, or leads to a MonoThreadsSync.
const (
	lockHasHash    = 1
	lockInflated   = 2
	lockTags       = lockHasHash | lockInflated
	lockCountShift = 2
	lockOwnerShift = 10

	syncOwner     = 0 // the low half of its status
	syncCount     = 4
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
	// owner is a thread's small id, or zero. It has entered count times.
	owner, count int
	// sync is zero for a thin lock.
	sync mem.Addr
}

// monitorOf reads the lock of the object that starts at addr. It is nil if there is none, or nobody uses it.
func (s *Snapshot) monitorOf(addr mem.Addr) *monitor {
	m, known := s.monitors[addr]
	if known || !layout.MayPoint(addr) {
		return m
	}
	// What a collection has left behind is tagged as forwarded.
	r := s.memory.Search().Reader()
	if isLocked(r.Ptr(addr.Add(loader.ObjectLock))) && r.Ptr(addr)&loader.ForwardedTag == 0 && s.loader.DomainOf(s.memory.Search(), addr) != nil {
		m = s.readMonitor(addr)
	}
	s.monitors[addr] = m
	return m
}

// isLocked reports whether a lock word holds more than a hash. An inflated monitor may still be free.
func isLocked(lock mem.Addr) bool { return lock != 0 && lock&lockTags != lockHasHash }

func (s *Snapshot) readMonitor(object mem.Addr) *monitor {
	r := s.memory.Reader()
	lock := r.Ptr(object.Add(loader.ObjectLock))
	m := &monitor{object: object, owner: int(lock >> lockOwnerShift), count: int(uint8(lock>>lockCountShift)) + 1}
	if lock&lockInflated != 0 {
		m.sync = lock &^ lockTags
		m.owner, m.count = int(r.U16(m.sync.Add(syncOwner))), int(r.U32(m.sync.Add(syncCount)))
	}
	// Other structures start with a vtable too, such as the context of a generic method.
	const maxSmallID = 1 << 16
	if _, err := s.loader.ClassOf(object); !isClass(err) || m.owner >= maxSmallID {
		return nil
	}
	if fault, failed := errors.AsType[*mem.Fault](r.Err()); failed {
		if fault.Reason != mem.Unmapped && fault.File == "" { // or else it was no lock word
			s.locksErr = cmp.Or(s.locksErr, fmt.Errorf("the monitor of the object at %v: %w", object, fault))
		}
		return nil
	}
	return m
}

// isClass reports whether reading a class has shown that it is one, if only one whose name is in a missing assembly.
func isClass(err error) bool { return err == nil || errors.Is(err, loader.ErrNoAssembly) }

// unknownClass stands for the name of such a class.
const unknownClass = "?"

func (s *Snapshot) lockID(m *monitor) model.LockID {
	id := model.LockID{Kind: model.LockMonitor, Address: m.object, Class: unknownClass}
	if class, err := s.loader.ClassOf(m.object); err == nil {
		id.Class = class.Name.String()
	}
	if class := mirrored(s.loader, m.object); class != nil {
		id.MirrorOf = class.Name.String()
	}
	return id
}

// Locks implements vm.Locker.
func (s *Snapshot) lockUses(stacks []*vm.Stack) ([]vm.LockUse, error) {
	var uses []vm.LockUse
	byID, framed := map[int]*vm.Stack{}, map[*monitor]bool{}
	var contended, pointedTo []*monitor
	for _, stack := range stacks {
		t := s.byTID[stack.Thread.TID]
		if t == nil {
			continue
		}
		byID[t.smallID] = stack
		awaited, use := s.awaitedBy(stack)
		if awaited != nil {
			use.Free, use.NoOwner = awaited.owner == 0, whyNoOwner
			uses, contended = append(uses, use), append(contended, awaited)
		}
		if awaited == nil || use.Relation == model.LockWaiting {
			uses = append(uses, s.libraryWait(stack, stacks)...)
		}
		for _, hold := range s.holdsOf(t, stack.Frames, awaited) {
			if hold.frame == model.NoFrame {
				pointedTo = append(pointedTo, hold.monitor)
				continue
			}
			use := vm.LockUse{Lock: s.lockID(hold.monitor), Relation: model.LockHeld, Stack: stack, Frame: hold.frame}
			if hold.monitor.owner != t.smallID {
				use.Relation = model.LockReleased
			}
			uses, framed[hold.monitor] = append(uses, use), framed[hold.monitor] || use.Relation == model.LockHeld
		}
	}
	// An owner need not point to its lock, as after Monitor.Enter on a static field.
	for _, m := range slices.Concat(pointedTo, contended, s.locked) {
		// While some threads are unknown, an owner that is none of the others need not have ended.
		if m.owner != 0 && !framed[m] && (byID[m.owner] != nil || s.locksErr == nil) {
			framed[m] = true
			uses = append(uses, s.bareHold(m, byID[m.owner])...)
		}
	}
	return append(uses, s.classInitLocks(stacks)...), s.locksErr
}

const whyNoOwner = "the thread that has its owner's number may have been given that when the owner ended"

// bareHold returns the owner of a monitor that no lock statement accounts for, unless that is in doubt.
// numbered is the thread that has the owner's number, or nil.
func (s *Snapshot) bareHold(m *monitor, numbered *vm.Stack) []vm.LockUse {
	use, entered := vm.LockUse{Lock: s.lockID(m), Relation: model.LockHeld, Frame: model.NoFrame}, entersNone
	if numbered != nil {
		entered = s.entryBy(s.byTID[numbered.Thread.TID], numbered.Frames, m)
	}
	switch entered {
	case enters:
		use.Stack = numbered
	case entersNone:
		use.EndedOwner = model.ThreadRef{Name: "a thread that has ended", Ended: true}
	case mayEnter, entryUnread:
		return nil
	}
	return []vm.LockUse{use}
}

// futexWait is a thread's wait in the kernel.
type futexWait struct {
	word  mem.Addr
	timed bool
	// frame is the one that made the system call, and managed the first managed frame under it.
	frame, managed int
}

// waitOf returns the wait from which a thread's managed code would go on. A handler, such as the one
// with which the collector stops a thread, may have interrupted it.
func (s *Snapshot) waitOf(frames []unwind.Frame) (wait futexWait, ok bool) {
	wait.managed = slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil })
	for i := wait.managed - 1; i >= 0; i-- {
		if frames[i].Interrupted {
			wait.frame = i
			wait.word, wait.timed = s.cpu.futex(&frames[i].Regs)
			return wait, s.process.CPU.InSystemCall(s.memory, frames[i].Regs.PC)
		}
	}
	return wait, false
}

// awaitedBy returns the monitor that a thread waits for. The frames of the wait point to its object.
func (s *Snapshot) awaitedBy(stack *vm.Stack) (*monitor, vm.LockUse) {
	frames := stack.Frames
	wait, ok := s.waitOf(frames)
	if !ok {
		return nil, vm.LockUse{}
	}
	for i := wait.frame + 1; i < min(wait.managed+2, len(frames)); i++ {
		if frames[i].Code == nil && !s.module.Contains(frames[i].LookupPC()) {
			continue
		}
		for _, addr := range s.pointersOf(frames, i) {
			m := s.monitorOf(addr)
			if m == nil || m.sync == 0 {
				continue
			}
			if relation, ok := s.relationTo(m, wait, siteOf(&frames[wait.managed])); ok {
				return m, vm.LockUse{Lock: s.lockID(m), Relation: relation, Stack: stack, Frame: wait.managed}
			}
		}
	}
	return nil, vm.LockUse{}
}

// relationTo tells by a waiter's futex word what it wants of a monitor, if anything.
func (s *Snapshot) relationTo(m *monitor, wait futexWait, caller *site) (model.LockRelation, bool) {
	const maxWaiters = 1 << 18
	r := s.memory.Reader()
	// Mono 5 has a semaphore where Mono 6 has a mutex, and ends there.
	entry := mem.Span(r.Ptr(m.sync.Add(syncCondition)), conditionSize)
	if _, err := s.memory.Ptr(entry.Start); err != nil || !layout.MayPoint(entry.Start) {
		entry = mem.Span(r.Ptr(m.sync.Add(syncSemaphore)), semaphoreSize)
	}
	if entry.Contains(wait.word) {
		switch {
		case caller.unit.IsNamed(monitorWait):
			return model.LockReacquiring, true
		case wait.timed:
			return model.LockAcquiringTimed, true
		default:
			return model.LockAcquiring, true
		}
	}
	events, _ := eglib.List(s.memory, r.Ptr(m.sync.Add(syncWaiters)), maxWaiters)
	return model.LockWaiting, slices.ContainsFunc(events, func(event mem.Addr) bool { return mem.Span(event, eventSize).Contains(wait.word) })
}
