// Package libc finds the threads that wait for a lock of glibc or musl, or for the end of another thread.
// A stripped library names few of its functions, so the arguments of the system call count as well.
package libc

import (
	"cmp"
	"slices"
	"sort"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// Waits holds the system calls that threads were in at one instant.
type Waits struct {
	process *process.Process
	// stacks is sorted by thread pointer.
	stacks []*vm.Stack
	byTID  map[int]*vm.Stack
	calls  []systemCall
	// youngest leads from a thread that is in a system call to its index in calls.
	youngest map[*vm.Stack]int
	// running lists the threads that were in no system call.
	running []*vm.Stack
	// asleep has the frames that sleep on a futex.
	asleep     map[*unwind.Frame]bool
	onceOwners map[mem.Addr]*vm.Stack
	// countedReaders has, for each read-write lock, the number of readers that sleep on it.
	countedReaders map[mem.Addr]uint32
	// names caches nameOf by pc.
	names map[mem.Addr]string
	// static says that the C library is part of the program.
	static, neverHadThreads bool
}

// systemCall is a thread's youngest one, or one that a signal interrupted.
type systemCall struct {
	stack *vm.Stack
	frame int
	// futex is nil for any other call.
	futex  *arch.Futex
	lock   lockWords
	rwlock rwlock
	// returned says that the call is over, though the thread has not run since.
	returned bool
}

// lockWords is the memory around a futex word, which means something only if that is a lock's.
type lockWords struct {
	read bool
	word uint32
	// owner and users follow in glibc's mutex. In the lock of a stream, ownerRecord takes their place.
	owner, users uint32
	ownerRecord  mem.Addr
	// next is the word that follows, and before holds those at 8 and 12 bytes before. Only static programs need them.
	next   uint32
	before [2]uint32
}

// Read notes what Locks needs of the memory. It belongs inside the pause.
func Read(p *process.Process, stacks []*vm.Stack) *Waits {
	w := &Waits{process: p, byTID: map[int]*vm.Stack{}, static: !slices.ContainsFunc(p.Modules, isCLibrary)}
	w.asleep, w.onceOwners = map[*unwind.Frame]bool{}, map[mem.Addr]*vm.Stack{}
	w.countedReaders, w.names = map[mem.Addr]uint32{}, map[mem.Addr]string{}
	w.youngest = make(map[*vm.Stack]int, len(stacks))
	for _, stack := range stacks {
		if stack.Thread.TID == 0 {
			continue
		}
		w.stacks, w.byTID[stack.Thread.TID] = append(w.stacks, stack), stack
		for i := range stack.Frames {
			switch frame := &stack.Frames[i]; {
			case frame.Code != nil || !frame.Interrupted:
			case p.CPU.InSystemCall(p.Memory, frame.Regs.PC):
				if i == 0 {
					w.youngest[stack] = len(w.calls)
				}
				w.calls = append(w.calls, w.readCall(stack, i))
			case i == 0:
				w.running = append(w.running, stack)
			}
		}
	}
	w.neverHadThreads = len(w.calls) > 0 && w.calls[0].rwlock.address != 0 && neverHadThreads(p, w.stacks)
	slices.SortFunc(w.stacks, func(a, b *vm.Stack) int { return cmp.Compare(a.Thread.ThreadPointer, b.Thread.ThreadPointer) })
	return w
}

func (w *Waits) readCall(stack *vm.Stack, frame int) systemCall {
	call, memory := systemCall{stack: stack, frame: frame}, w.process.Memory
	call.returned = w.process.CPU.SystemCallReturned(memory, &stack.Frames[frame].Regs)
	futex, ok := w.process.CPU.FutexOf(memory, &stack.Frames[frame].Regs)
	if _, mapped := w.process.MappingAt(futex.Word); !ok || !mapped {
		return call
	}
	call.futex, w.asleep[&stack.Frames[frame]] = &futex, true
	if futex.Value == 0 && !futex.LocksInKernel() { // as for most conditions, and no lock
		return call
	}
	r := memory.Reader()
	call.lock.word = r.U32(futex.Word)
	call.lock.read = r.Err() == nil
	call.lock.owner, call.lock.users, call.lock.ownerRecord = r.U32(futex.Word+8), r.U32(futex.Word+12), r.Ptr(futex.Word+8)
	if call.rwlock = readRWLock(memory, &futex); call.isCountedReader() {
		w.countedReaders[call.rwlock.address]++
	}
	if w.static {
		call.lock.next = r.U32(futex.Word + 4)
		call.lock.before = [...]uint32{r.U32(futex.Word - 8), r.U32(futex.Word - 12)}
	}
	return call
}

// Locks returns the waits, with the owners that are known. It loads symbols, so it belongs after the pause.
func (w *Waits) Locks() (uses []vm.LockUse) {
	var waits []wait
	waiting := map[*vm.Stack]bool{}
	for i := range w.calls {
		if call := &w.calls[i]; !waiting[call.stack] {
			if found, ok := w.waitOf(call); ok {
				waiting[call.stack], waits = true, append(waits, found)
			}
		}
	}
	for _, stack := range w.running {
		if spin, ok := w.spinOf(stack); ok && !waiting[stack] {
			waits = append(waits, spin)
		}
	}
	w.findHolders(waits)
	w.awaitReleases(waits)
	for _, found := range waits {
		found.lock.Field = w.variableAt(found.lock)
		uses = append(uses, found.uses()...)
	}
	return uses
}

// Stacks returns the stacks of the threads that have a tid.
func (w *Waits) Stacks() []*vm.Stack { return w.stacks }

// threadWithRecordAt returns the thread whose record in the C library holds addr, or nil.
func (w *Waits) threadWithRecordAt(addr mem.Addr) *vm.Stack {
	record := func(i int) mem.Range {
		if pointer := w.stacks[i].Thread.ThreadPointer; pointer != 0 {
			return w.process.CPU.ThreadRecord(pointer)
		}
		return mem.Range{}
	}
	if i := sort.Search(len(w.stacks), func(i int) bool { return record(i).End > addr }); i < len(w.stacks) && record(i).Contains(addr) {
		return w.stacks[i]
	}
	return nil
}
