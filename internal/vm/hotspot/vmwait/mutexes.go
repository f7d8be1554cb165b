package vmwait

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/threads"
)

// Up to JDK 12 the VM's mutexes are not the C library's. A waiter queues its ParkEvent on the Monitor, and sleeps on that.
const nativeMutexesSince = 13

// The first words of a Monitor, which the VM does not export.
const (
	lockWord  = iota // the threads that arrived last, and in its lowest bit whether it is held
	ownerWord        // a Thread
	entryListWord
	onDeckWord // the one that is next to take it
	monitorWords
)

// eventSize is the alignment of a ParkEvent, which leaves a byte of the lock word free. Its links lie in its second half.
const eventSize = 256

const rawMutexClass = "a mutex of JVM_RawMonitorEnter"

// mutexWait is a thread's wait for a Monitor.
type mutexWait struct {
	monitor mem.Addr
	frame   int
	// raw says that the VM has lent the mutex to native code.
	raw, held bool
	// owner is nil for a moment after the mutex is taken, and for a thread that the VM does not know.
	owner *vm.Stack
}

// MutexWaits lists the waits for the VM's own mutexes up to JDK 12, each followed by its owner. It needs no
// symbols, and belongs inside the pause. Busy threads wait for the VM's internal ones all the time, and it takes those
// in a fixed order, so they are listed only if they lead to a thread that is stuck on another kind of lock.
func (w *Finder) MutexWaits(stacks []*vm.Stack) (uses []vm.LockUse) {
	if w.Threads.Release >= nativeMutexesSince {
		return nil
	}
	reader := mutexReader{Finder: w, stacks: stacks, waits: map[*vm.Stack]*mutexWait{}}
	if entry, exported := w.Libjvm.Export("JVM_RawMonitorEnter"); exported {
		const largest = 128
		reader.rawEntry = mem.Span(entry, largest)
	}
	listed := map[*vm.Stack]bool{}
	for _, first := range stacks {
		if !reader.mayWait(first) || !reader.leadsToStuckThread(first) {
			continue
		}
		for waiter := first; waiter != nil && !listed[waiter] && reader.waitOf(waiter) != nil; waiter = reader.waitOf(waiter).owner {
			listed[waiter], uses = true, append(uses, reader.waitOf(waiter).uses(waiter)...)
		}
	}
	return uses
}

func (wait *mutexWait) uses(waiter *vm.Stack) []vm.LockUse {
	lock := model.LockID{Kind: model.LockNative, Class: "a mutex of the JVM", Address: wait.monitor}
	if wait.raw {
		lock.Class = rawMutexClass
	}
	use := vm.LockUse{Lock: lock, Relation: model.LockAcquiring, Stack: waiter, Frame: wait.frame, Call: vm.OutermostCall, Free: !wait.held}
	switch {
	case wait.owner != nil:
		return []vm.LockUse{use, {Lock: lock, Relation: model.LockHeld, Stack: wait.owner, Frame: model.NoFrame}}
	case use.Free:
		return []vm.LockUse{use}
	}
	return nil // only symbols tell whether it is changing hands
}

type mutexReader struct {
	*Finder
	stacks   []*vm.Stack
	rawEntry mem.Range
	waits    map[*vm.Stack]*mutexWait
}

// mayWait spares the pause the threads that wait in Java, and the VM's own, which matter only as owners.
func (m *mutexReader) mayWait(walked *vm.Stack) bool {
	thread := m.Threads.ByTID[walked.Thread.TID]
	if thread == nil {
		return m.rawFrame(walked) >= 0
	}
	return !slices.Contains([]model.ThreadState{model.StateBlocked, model.StateWaiting, model.StateTimedWaiting}, thread.Described.State)
}

func (m *mutexReader) rawFrame(walked *vm.Stack) int {
	return slices.IndexFunc(youngest(walked), func(frame unwind.Frame) bool { return m.rawEntry.Contains(frame.LookupPC()) })
}

func (m *mutexReader) leadsToStuckThread(waiter *vm.Stack) bool {
	for range m.stacks {
		wait := m.waitOf(waiter)
		switch {
		case wait == nil:
			return false
		case wait.raw:
			return true
		case wait.owner == nil, m.awaitsVMThread(waiter, wait.owner):
			return false
		case m.wantsNativeLock(wait.owner):
			return true
		}
		waiter = wait.owner
	}
	return true // a cycle
}

// awaitsVMThread tells the mutex with which the VM thread stops the others. Such a wait is one for the safepoint's end.
func (m *mutexReader) awaitsVMThread(waiter, owner *vm.Stack) bool {
	thread := m.Threads.ByTID[waiter.Thread.TID]
	return thread != nil && thread.State == threads.Blocked && m.Threads.ByTID[owner.Thread.TID] == nil
}

// waitOf returns nil if the thread waits for no mutex of the VM's.
func (m *mutexReader) waitOf(walked *vm.Stack) *mutexWait {
	wait, known := m.waits[walked]
	if !known {
		wait = m.readWait(walked)
		m.waits[walked] = wait
	}
	return wait
}

// readWait tries the registers of the frames that sleep. The one that leads to a queue with the thread's event is the Monitor.
func (m *mutexReader) readWait(walked *vm.Stack) *mutexWait {
	const framesTried = 3
	top := youngest(walked)
	first := slices.IndexFunc(top, func(frame unwind.Frame) bool { return m.Libjvm.Contains(frame.LookupPC()) })
	if first <= 0 {
		return nil
	}
	futex, asleep := m.Process.CPU.FutexOf(m.Process.Memory, &walked.Thread.Regs)
	if !asleep || futex.Timed {
		return nil
	}
	event, tried := futex.Word.AlignDown(eventSize), map[mem.Addr]bool{}
	for i := first + 1; i < min(len(top), first+framesTried); i++ {
		for monitor := range top[i].Regs.Values() {
			if !tried[monitor] && monitor != event && m.queues(m.Process.Memory.Search(), monitor, event) {
				return m.describe(walked, i, monitor, event)
			}
			tried[monitor] = true
		}
	}
	return nil
}

func (m *mutexReader) describe(walked *vm.Stack, frame int, monitor, event mem.Addr) *mutexWait {
	memory := m.Process.Memory.Metadata()
	m.queues(memory, monitor, event) // so that a pack has the proof too
	r := memory.Reader()
	wait := &mutexWait{monitor: monitor, frame: frame, held: r.Ptr(monitor)&1 != 0}
	if raw := m.rawFrame(walked); raw >= 0 {
		wait.frame, wait.raw = raw, true
	}
	wait.owner = m.threadAt(memory, r.Ptr(monitor.Add(ownerWord*memory.WordSize)))
	return wait
}

// queues reports whether an address is that of a Monitor for which an event is queued.
func (m *mutexReader) queues(memory *mem.Memory, monitor, event mem.Addr) bool {
	if mapping, _ := m.Process.MappingAt(monitor); !mapping.Write {
		return false
	}
	var words [monitorWords]mem.Addr
	r := memory.Reader()
	for i := range words {
		words[i] = r.Ptr(monitor.Add(mem.Offset(i) * memory.WordSize))
	}
	heads := []mem.Addr{words[onDeckWord], words[entryListWord], words[lockWord] &^ 1}
	if r.Err() != nil || slices.ContainsFunc(heads, func(head mem.Addr) bool { return head%eventSize != 0 }) {
		return false
	}
	if owner := words[ownerWord]; owner != 0 && m.threadAt(memory.Search(), owner) == nil {
		return false
	}
	return heads[0] == event || slices.ContainsFunc(heads[1:], func(queued mem.Addr) bool {
		for range m.stacks {
			if queued == 0 || queued == event {
				break
			}
			queued = m.nextEvent(memory, queued)
		}
		return queued == event
	})
}

// threadAt returns the stack of the Thread at an address, or nil if none is there.
func (m *mutexReader) threadAt(memory *mem.Memory, addr mem.Addr) *vm.Stack {
	if addr == 0 {
		return nil
	}
	r := memory.Reader()
	tid := m.Threads.TIDOf(r, addr)
	at := slices.IndexFunc(m.stacks, func(stack *vm.Stack) bool { return stack.Thread.TID == tid })
	if thread := m.Threads.ByTID[tid]; at < 0 || tid == 0 || r.Err() != nil || thread != nil && thread.Addr != addr {
		return nil
	}
	return m.stacks[at]
}

// nextEvent returns ParkEvent::ListNext, whose place varies. The only other pointer near it is to the event's thread.
func (m *mutexReader) nextEvent(memory *mem.Memory, event mem.Addr) mem.Addr {
	const linksStart, linksEnd = 0x90, 0xd8
	for slot, value := range memory.Search().Words(mem.Range{Start: event + linksStart, End: event + linksEnd}) {
		if mapping, _ := m.Process.MappingAt(value); mapping.Write && value%eventSize == 0 && m.threadAt(memory.Search(), value) == nil {
			return memory.Reader().Ptr(slot)
		}
	}
	return 0
}
