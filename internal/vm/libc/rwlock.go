package libc

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// The words of a pthread_rwlock_t of glibc, from 2.25 on.
const (
	rwlockState, rwlockPhase, rwlockWriters, rwlockPadding, rwlockWriter = 0, 8, 12, 16, 24
	rwlockAlignment                                                      = 8
)

// The parts of its state, which ends in the number of readers.
const (
	inWritePhase, writerHoldsOrWaits, readersHeldBack = 1, 2, 4
	readerShift                                       = 3
)

// The values on which threads sleep: the first writer waits for a read phase to end, and others for a writer.
const awaitsReaders, awaitsWriter = 2, 3

// rwlock is a read-write lock of glibc, as a thread that sleeps on it finds it.
type rwlock struct {
	address       mem.Addr
	state, writer uint32
	// shared says that the thread wants to read.
	shared bool
	// toldOfWritePhase is what the word on which threads await a phase says. It lags behind the state.
	toldOfWritePhase bool
}

// readRWLock returns the lock that a futex belongs to, if the call is one of a read-write lock. Only frames can tell that.
// The address is zero if it can't be one, or the target lacks its words.
func readRWLock(memory *mem.Memory, futex *arch.Futex) (lock rwlock) {
	const flags = 1<<readerShift - 1
	switch {
	case futex.Op != arch.FutexWaitBitset:
		return rwlock{}
	case futex.Value&flags == writerHoldsOrWaits|readersHeldBack:
		lock = rwlock{address: futex.Word - rwlockState, shared: true}
	case futex.Value == awaitsWriter && futex.Word%rwlockAlignment == rwlockWriters%rwlockAlignment:
		lock = rwlock{address: futex.Word - rwlockWriters}
	case futex.Value == awaitsWriter, futex.Value == awaitsReaders:
		lock = rwlock{address: futex.Word - rwlockPhase, shared: futex.Value == awaitsWriter}
	default:
		return rwlock{}
	}
	r := memory.Reader()
	lock.state, lock.writer = r.U32(lock.address+rwlockState), r.U32(lock.address+rwlockWriter)
	// Older releases count their waiters where this one has padding.
	if r.U32(lock.address+rwlockPadding)|r.U32(lock.address+rwlockPadding+4) != 0 || r.Err() != nil || lock.address%rwlockAlignment != 0 {
		return rwlock{}
	}
	lock.toldOfWritePhase = r.U32(lock.address+rwlockPhase)&inWritePhase != 0 // an older pack may lack it
	return lock
}

// rwlockWait is waitOf for a call that is known to be a read-write lock's.
func (w *Waits) rwlockWait(call *systemCall, found wait) (wait, bool) {
	lock := call.rwlock
	if lock.address == 0 {
		return found.withClass(rwlockClass)
	}
	found.lock.Address, found.access.Shared = lock.address, lock.shared
	switch readers := lock.state >> readerShift; {
	case lock.writer != 0:
		found.owner, found.free = w.byTID[int(lock.writer)], false
		found.unknown = "its writer has ended, or is another process's"
		found.release = release{lock.address + rwlockWriter, func(writer uint32) bool { return writer != lock.writer }}
	// A writer records itself before its call returns, so with none on record the lock is changing hands.
	// So it is if all its readers have just been let in, and are still asleep, or if the first has yet to announce their phase.
	case lock.state&inWritePhase != 0, lock.toldOfWritePhase, lock.state&writerHoldsOrWaits == 0, readers <= w.countedReaders[lock.address], call.isCountedReader():
		found.free = true
	case w.neverHadThreads && call.futex.Private:
		found.reader, found.free = call.stack, false
	default:
		found.access.MoreHolders, found.free = true, false
		found.unknown = "its readers are only counted, and the thread may be one of them"
		found.release = release{lock.address + rwlockState, func(state uint32) bool { return state&inWritePhase != 0 || state>>readerShift == 0 }}
	}
	return found.withClass(rwlockClass)
}

// isCountedReader reports whether the thread has added itself to the readers, and sleeps until their phase begins.
func (call *systemCall) isCountedReader() bool {
	return call.rwlock.shared && call.futex.Value == awaitsWriter
}

// neverHadThreads reports whether glibc says that the one thread is the only one that there has been.
func neverHadThreads(p *process.Process, stacks []*vm.Stack) bool {
	at := slices.IndexFunc(p.Modules, (*process.Module).IsCLibrary)
	if len(stacks) != 1 || at < 0 {
		return false
	}
	flag, exported := p.Modules[at].Export("__libc_single_threaded")
	return exported && p.Memory.Reader().U8(flag) == 1
}

// isGlibcRWLock recognizes the lock by its first word, in which a flag says that a writer holds or wants it.
func isGlibcRWLock(call *systemCall) bool {
	value, before := call.futex.Value, call.lock.before
	return call.futex.Op == arch.FutexWaitBitset && call.lock.word == value &&
		(value == awaitsReaders && before[0]&writerHoldsOrWaits != 0 || value == awaitsWriter && (before[0]|before[1])&writerHoldsOrWaits != 0)
}
