package model

import "corewalk/internal/mem"

// LockKind says what sort of lock it is.
type LockKind string

// The kinds of lock.
const (
	LockMonitor LockKind = "monitor"
	// LockSynchronizer is a lock of Java's class library that records its owner.
	LockSynchronizer LockKind = "synchronizer"
	// LockClassInit is a class's initialisation, which other threads that need the class wait for.
	LockClassInit LockKind = "class_init"
	// LockBlocker is anything else that a thread parks on, such as a condition or a future.
	LockBlocker LockKind = "blocker"
	// LockLibrary is a lock of Mono's class library, such as a Mutex or a ReaderWriterLockSlim.
	LockLibrary LockKind = "library"
	// LockNative is a lock of native code, such as a mutex of the C library.
	LockNative LockKind = "native"
	// LockThread is a thread's life: the thread owns it, and those that join the thread wait for it.
	// It is listed only in a deadlock, and so are the next three.
	LockThread LockKind = "thread"
	// LockTask is the result of a future or a task, which the thread that runs it owns.
	LockTask LockKind = "task"
	// LockFinalizers is the finalizers that are pending, which the finalizer thread owns.
	LockFinalizers LockKind = "finalizers"
	// LockSafepoint is the operation for which a JVM has stopped its threads, which the VM thread owns.
	LockSafepoint LockKind = "safepoint"
)

// IsThread reports whether the wait for such a lock is one for a thread to finish its work.
func (kind LockKind) IsThread() bool {
	return kind == LockThread || kind == LockTask || kind == LockFinalizers || kind == LockSafepoint
}

// LockID identifies a lock.
type LockID struct {
	Kind            LockKind
	Address         mem.Addr
	Class, MirrorOf string
	// Field is one that refers to the lock, such as "Shop.stock", if that was cheap to tell.
	Field string
}

// Name spells a lock for a person, mostly as its class and its address.
func (id LockID) Name() string {
	switch {
	case id.Kind == LockClassInit:
		return "the initialisation of " + id.Class
	case id.Kind == LockThread:
		return "the end of a thread"
	case id.Kind == LockTask:
		return "the result of a task"
	case id.Kind == LockFinalizers:
		return "the pending finalizers"
	case id.Kind == LockSafepoint:
		return "the end of the safepoint"
	case id.MirrorOf != "":
		return "class " + id.MirrorOf
	case id.Field != "":
		if id.Kind == LockNative { // as it is passed in C, so that a variable such as "a" can't be taken for a word
			id.Field = "&" + id.Field
		}
		return id.Field + " (" + LockID{Kind: id.Kind, Address: id.Address, Class: id.Class}.Name() + ")"
	case id.Address == 0:
		return id.Class
	default:
		return id.Class + " " + id.Address.String()
	}
}

// LockRelation says what a thread has to do with a lock.
type LockRelation string

// The relations of a thread to a lock.
const (
	LockHeld LockRelation = "held"
	// LockEliminated is a lock that the compiler proved needless, and so never took.
	LockEliminated LockRelation = "eliminated"
	// LockReleased is a monitor that a frame entered, and that the thread has let go of while it waits on it.
	LockReleased LockRelation = "released"
	// LockAcquiring is a wait to take the lock, with no time limit. Only such waits make a deadlock.
	LockAcquiring      LockRelation = "acquiring"
	LockAcquiringTimed LockRelation = "acquiring_timed"
	// LockReacquiring is like LockAcquiring, for a thread whose wait on a monitor is over.
	LockReacquiring LockRelation = "reacquiring"
	// LockWaiting is a wait to be notified or unparked.
	LockWaiting LockRelation = "waiting"
)

// Acquires reports whether the thread waits to take the lock.
func (r LockRelation) Acquires() bool {
	return r == LockAcquiring || r == LockAcquiringTimed || r == LockReacquiring
}

// NoFrame stands in for the index of a frame where there is none.
const NoFrame = -1

// LockAccess qualifies the use of a lock that several threads can hold at once.
type LockAccess struct {
	// Shared says that the lock is held or wanted for reading.
	Shared bool
	// Upgrades says of a wait that the thread's own hold does not stand in its way.
	Upgrades bool
	// Upgradeable says of a shared hold or wait that it is of the kind which only one reader at a time may have.
	Upgradeable bool
	// AmongOthers says of a wait that the thread needs the locks of all its waits with this mark.
	AmongOthers bool
	// MoreHolders says of a wait that the lock has holders besides those that are listed.
	MoreHolders bool
	// MayBeHeir says of a hold that the thread may only have been given the number of a holder that has ended.
	MayBeHeir bool
}

// Sleep says how a thread sleeps in the kernel. It is empty for any other way, and if that is not known.
type Sleep string

// The ways to sleep.
const (
	// SleepUntilWoken is on a futex, with no time limit.
	SleepUntilWoken Sleep = "until_woken"
	// SleepInterruptible is in another system call that the snapshot broke off. A read from a disk is never broken off.
	SleepInterruptible Sleep = "interruptible"
)

// LockUse is one thread's relation to one lock.
type LockUse struct {
	Lock     LockID
	Relation LockRelation
	// The Thread is nil for an owner that has ended, which EndedOwner then names.
	FrameRef
	EndedOwner ThreadRef
	LockAccess
	// Free says of a wait that nothing was seen to stand in its way. NoOwner may say why a holder can't be named.
	Free    bool
	NoOwner error
	// Sleep is set for a hold.
	Sleep Sleep
}

// User names the thread.
func (use *LockUse) User() ThreadRef {
	if use.Thread == nil {
		return use.EndedOwner
	}
	return use.Thread.Ref()
}
