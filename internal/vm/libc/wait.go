package libc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// The parts of a lock's word.
const (
	contended = 2 // glibc's plain locks: 1 is held, and 2 is held with waiters
	// Robust and priority-inheriting mutexes, and all of musl's, keep flags above the owner's tid.
	flagBits = 0xc0000000
	// muslNoOwner is EBUSY, which musl's plain mutex holds in place of a tid.
	muslNoOwner = 16
)

const mutexClass, rwlockClass = "pthread_mutex_t", "pthread_rwlock_t"

// wait is a thread's wait for a lock, or for the end of another thread.
type wait struct {
	waiter *vm.Stack
	lock   model.LockID
	access model.LockAccess
	frame  int
	// interrupted says that the thread has left the wait for a signal handler.
	timed, interrupted bool
	// owner holds the lock alone, and reader shares it. If neither is known, free or unknown tells more, as in a vm.LockUse.
	owner, reader *vm.Stack
	free          bool
	unknown       string
	release       release
	// heldIn is set for a lock that is held only inside the C library, and tells by their names the calls that may hold it.
	heldIn func(libraryCall) bool
	// endedOwner is the tid of an owner that has ended.
	endedOwner int
}

func (found wait) uses() []vm.LockUse {
	use := vm.LockUse{
		Lock: found.lock, Relation: model.LockAcquiring, Stack: found.waiter, Frame: found.frame, Call: vm.OutermostCall,
		LockAccess: found.access, Free: found.free, NoOwner: found.unknown,
	}
	if found.timed {
		use.Relation = model.LockAcquiringTimed
	}
	held := vm.LockUse{Lock: found.lock, Relation: model.LockHeld, Stack: cmp.Or(found.owner, found.reader), Frame: model.NoFrame}
	if found.endedOwner != 0 && !found.free {
		held.EndedOwner, use.NoOwner = model.ThreadRef{TID: found.endedOwner, Ended: true}, ""
		return []vm.LockUse{use, held}
	}
	if held.Stack == nil {
		return []vm.LockUse{use}
	}
	held.Shared, use.NoOwner = found.owner == nil, ""
	return []vm.LockUse{use, held}
}

func (found wait) withClass(class string) (wait, bool) {
	found.lock.Class = class
	return found, true
}

// waitOf tells what a system call waits for, if that is a lock or a thread.
func (w *Waits) waitOf(call *systemCall) (wait, bool) {
	frames := call.stack.Frames
	library := w.libraryCallAt(frames, call.frame)
	found := wait{waiter: call.stack, lock: model.LockID{Kind: model.LockNative}, frame: library.outermost, free: call.returned, interrupted: call.frame > 0}
	if call.futex == nil {
		return w.waitByName(call, library, found)
	}
	found.release = release{call.futex.Word, func(word uint32) bool { return wasReleased(call.futex.Value, word) }}
	found.timed, found.free = call.futex.Timed, found.free || call.lock.read && (call.lock.word == 0 || found.release.shows(call.lock.word))
	if target, joins := w.joined(call, library); joins {
		found.lock, found.owner = model.LockID{Kind: model.LockThread, Address: call.futex.Word}, target
		return found.withClass("pthread_t")
	}
	if library.runs("pthread_rwlock_") || len(library.names) == 0 && isGlibcRWLock(call) {
		return w.rwlockWait(call, found)
	}
	found.lock.Address = call.futex.Word
	if found.owner = w.mutexOwner(call, library); found.owner != nil {
		if found.owner == call.stack && call.futex.LocksInKernel() { // the kernel has just handed it over
			return wait{}, false
		}
		return found.withClass(w.mutexClassAt(call.futex.Word))
	}
	if library.runsExactly("dlopen") {
		return found.withClass(loaderLockClass)
	}
	if library.awaitsSignal() && !library.runs("lll_lock_wait", "pthread_mutex_") {
		return wait{}, false
	}
	if len(library.names) > 0 && library.names[0] == "syscall" {
		return w.waitOutsideLibrary(call, frames[call.frame+1:], found)
	}
	if ownerless, ok := w.ownerlessWait(call, library, found); ok || library.shared {
		return ownerless, ok
	}
	return w.waitOutsideLibrary(call, frames[call.frame:], found)
}

// waitByName is waitOf for a system call that is no futex, or whose arguments are not known.
func (w *Waits) waitByName(call *systemCall, library libraryCall, found wait) (wait, bool) {
	switch {
	case w.locksFile(&call.stack.Frames[call.frame].Regs, library):
		found.unknown = "a file's lock can belong to another process"
		return found.withClass("the lock of a file")
	case library.runs("pthread_mutex_lock", "lll_lock_wait") && !library.runs("pthread_cond_"):
		return found.withClass(mutexClass)
	case library.runs("pthread_rwlock_rdlock", "pthread_rwlock_wrlock"):
		return found.withClass(rwlockClass)
	case library.runsExactly("pthread_join"):
		found.lock.Kind = model.LockThread
		return found.withClass("pthread_t")
	}
	return wait{}, false
}

// locksFile reports whether a system call is one that waits for the lock of a file.
func (w *Waits) locksFile(regs *arch.Regs, library libraryCall) bool {
	const shared, exclusive, setLockAndWait, setOpenFileLockAndWait = 1, 2, 7, 38
	args, _ := w.process.CPU.SystemCallArguments(regs)
	switch number := w.process.CPU.SystemCallOf(w.process.Memory, regs); {
	case number == arch.CallFlock || library.runsExactly("flock"):
		return args[1] == shared || args[1] == exclusive
	case number == arch.CallFcntl || library.runs("fcntl", "libc_fcntl", "lockf"):
		return args[1] == setLockAndWait || args[1] == setOpenFileLockAndWait
	}
	return false
}

// ownerlessWait recognises the locks whose words name no thread of the process.
func (w *Waits) ownerlessWait(call *systemCall, library libraryCall, found wait) (wait, bool) {
	futex := call.futex
	switch inMutex := library.runs("pthread_mutex_", "mtx_"); {
	case futex.Value == 0 && !futex.LocksInKernel():
		// When the kernel refuses a mutex since that would close a cycle, glibc sleeps for ever on a word of its own.
		found.lock.Address, found.unknown = 0, "the kernel refused it, since it would close a cycle or its owner has ended"
		found.lock.Class = mutexClass
		return found, inMutex || library.shared && w.inFrames(futex.Word, call.stack.Frames, call.frame, library.outermost) ||
			len(library.names) == 0 && w.onOwnStack(call) && w.blocksInKernel(call.stack)
	case inMutex || futex.LocksInKernel():
		found.unknown = "it names no thread of this process: its kind records none, or that thread has ended or is another process's"
		if futex.Value == contended && call.lock.owner == 0 {
			found.heldIn = libraryCall.mayHandleMutex
		}
		found.endedOwner = w.endedOwner(call)
		return found.withClass(w.mutexClassAt(futex.Word))
	case futex.Op != arch.FutexWait:
		return wait{}, false
	case library.allocates():
		found.heldIn = libraryCall.mayHoldArena
		return found.withClass("the lock of malloc")
	case library.shared || library.runs("lll_lock_wait", "pthread_once", "lockfile") || len(library.names) == 0 && w.isLockWord(call):
		if found.owner = w.onceOwner(call); found.owner != nil {
			return found.withClass("pthread_once_t")
		}
		if found.owner = w.streamOwner(call); found.owner == nil && futex.Value == contended {
			found.heldIn = library.sharesEntryWith
		}
		return found.withClass("a lock of the C library")
	}
	return wait{}, false
}

// joined reports whether a call waits for a thread to end, and which, if that is known. The kernel
// then wakes the waiters on a word in the thread's record, which up to glibc 2.42 holds its tid.
func (w *Waits) joined(call *systemCall, library libraryCall) (target *vm.Stack, joins bool) {
	const muslJoinable, muslRecordSize = 2, 256
	futex := call.futex
	if target = w.threadWithRecordAt(futex.Word); target == nil && call.stack.Thread.ThreadPointer == 0 && !futex.Private {
		target = w.byTID[int(futex.Value)]
	}
	switch {
	case library.runs("pthread_join", "pthread_clockjoin", "pthread_timedjoin", "thrd_join"):
		return target, true
	case target == nil || futex.Value == 0 || library.awaitsSignal() || library.runs("pthread_mutex_", "pthread_rwlock_", "lll_lock_wait"):
		return nil, false
	}
	near := mem.Span(target.Thread.ThreadPointer-muslRecordSize, 2*muslRecordSize)
	return target, !futex.Private || futex.Value == muslJoinable && near.Contains(futex.Word) && target != call.stack
}

// mutexOwner returns the thread that a mutex names, or nil.
func (w *Waits) mutexOwner(call *systemCall, library libraryCall) *vm.Stack {
	futex, lock := call.futex, call.lock
	inMutex, tid := library.runs("pthread_mutex_", "mtx_"), lock.word&^flagBits
	switch {
	case lock.word == 0 || library.runs("pthread_barrier_") || !library.shared && !w.static || library.runsExactly("syscall"):
		return nil
	case futex.LocksInKernel(), futex.Value&flagBits != 0 && (lock.owner == tid || inMutex && tid != muslNoOwner):
		return w.byTID[int(tid)]
	case futex.Value == contended && lock.word <= contended && (inMutex || lock.users > 0 && futex.Op == arch.FutexWait):
		// A thread that takes its mutex back after waiting on a condition has no frame that says so.
		// musl's conditions sleep on such a word too, in their own frame.
		if inMutex || library.shared && !w.inFrames(futex.Word, call.stack.Frames, call.frame, library.outermost) || !w.onOwnStack(call) {
			return w.byTID[int(lock.owner)]
		}
	}
	return nil
}

// endedOwner returns the tid in a mutex of glibc's that names no thread, if that proves that its owner has ended, or else zero.
// It does not if another process may share the mutex, or after a fork: the thread that forked keeps its locks, under its old tid.
func (w *Waits) endedOwner(call *systemCall) int {
	futex, lock := call.futex, call.lock
	plain := futex.Op == arch.FutexWait && futex.Value == contended && lock.word == contended && lock.users > 0
	if !plain || !futex.Private || !w.process.NotForked || len(w.process.Gaps) > 0 || w.byTID[int(lock.owner)] != nil {
		return 0
	}
	return int(lock.owner)
}

// streamOwner returns the thread that a recursive lock names, such as that of a FILE, or nil.
func (w *Waits) streamOwner(call *systemCall) *vm.Stack {
	const muslMayHaveWaiters = 0x40000000
	switch {
	case call.futex.Value&flagBits == muslMayHaveWaiters:
		return w.byTID[int(call.lock.word&^flagBits)]
	case call.futex.Value == contended && call.lock.word != 0 && call.lock.ownerRecord != 0:
		return w.threadWithRecordAt(call.lock.ownerRecord)
	}
	return nil
}

// isLockWord tells by its value alone that a thread of a stripped static program waits for a lock.
func (w *Waits) isLockWord(call *systemCall) bool {
	const muslEmptySemaphore, oldMuslEmptySemaphore, glibcOnce, muslOnce = 0x80000000, 0xffffffff, 1, 3
	value := call.futex.Value
	// The word of glibc's barrier counts the threads that have passed, and the next word those that it waits for.
	isLock := (value == contended || value == muslOnce) && call.lock.next != value || value == glibcOnce
	return w.static && (isLock && !w.onOwnStack(call) ||
		value&flagBits != 0 && value != muslEmptySemaphore && value != oldMuslEmptySemaphore)
}

// blocksInKernel reports whether a thread owns a priority-inheriting mutex that another waits for.
func (w *Waits) blocksInKernel(owner *vm.Stack) bool {
	return slices.ContainsFunc(w.calls, func(call systemCall) bool {
		return call.futex != nil && call.futex.LocksInKernel() && int(call.lock.word&^flagBits) == owner.Thread.TID
	})
}

// onOwnStack reports whether a futex word lies in the few youngest frames of its call.
func (w *Waits) onOwnStack(call *systemCall) bool {
	const reach = 384
	sp, _ := w.process.CPU.StackPointer(&call.stack.Frames[call.frame].Regs)
	return mem.Span(sp, reach).Contains(call.futex.Word)
}

// inFrames reports whether an address lies in a run of frames.
func (w *Waits) inFrames(addr mem.Addr, frames []unwind.Frame, youngest, oldest int) bool {
	if oldest+1 == len(frames) {
		return false
	}
	start, _ := w.process.CPU.StackPointer(&frames[youngest].Regs)
	end, _ := w.process.CPU.StackPointer(&frames[oldest+1].Regs)
	return mem.Range{Start: start, End: end}.Contains(addr)
}

const loaderLockClass = "the dynamic loader's lock"

func (w *Waits) mutexClassAt(addr mem.Addr) string {
	if module := w.process.ModuleAt(addr); module != nil && strings.HasPrefix(module.Name, "ld-") {
		return loaderLockClass
	}
	return mutexClass
}

// variableAt names the variable that holds a lock, if a symbol covers it. The loader's locks have a better name.
func (w *Waits) variableAt(lock model.LockID) string {
	module := w.process.ModuleAt(lock.Address)
	if module == nil || lock.Kind != model.LockNative || lock.Class == loaderLockClass {
		return ""
	}
	switch symbol, covered := module.SymbolAt(lock.Address); {
	case !covered || symbol.Function:
		return ""
	case symbol.Start == lock.Address:
		return symbol.Bare()
	default:
		return fmt.Sprintf("%s+%#x", symbol.Bare(), int64(lock.Address.Sub(symbol.Start)))
	}
}

// spinOf tells whether a running thread spins for a lock.
func (w *Waits) spinOf(stack *vm.Stack) (wait, bool) {
	found := wait{waiter: stack, lock: model.LockID{Kind: model.LockNative, Class: "pthread_spinlock_t"}}
	library := w.libraryCallAt(stack.Frames, 0)
	return found, library.runsExactly("pthread_spin_lock") ||
		w.static && len(library.names) == 0 && w.process.CPU.InSpinLock(w.process.Memory, stack.Frames[0].Regs.PC)
}
