package report

import (
	"slices"
	"strconv"
)

// Locks is the answer of the locks command.
type Locks struct {
	Header
	Target    Target     `json:"target"`
	Deadlocks []Deadlock `json:"deadlocks,omitempty"`
	// Locks lists the most contended first.
	Locks []Lock `json:"locks,omitempty"`
	// Threads holds the deadlocked threads, and those that own a lock for which another waits.
	Threads []Thread `json:"threads,omitempty"`
	// MayHoldMore lists the running threads that may hold locks which are not listed. No thread is blocked on those.
	MayHoldMore []ThreadRef `json:"may_hold_more,omitempty"`
}

// LockKind says what sort of lock it is.
type LockKind string

// The kinds of lock.
const (
	LockMonitor LockKind = "monitor"
	// LockSynchronizer is a lock of java.util.concurrent that records its owner.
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
	// It is listed only in a deadlock, and so are the next two.
	LockThread LockKind = "thread"
	// LockFinalizers is the finalizers that are pending, which the finalizer thread owns.
	LockFinalizers LockKind = "finalizers"
	// LockSafepoint is the operation for which a JVM has stopped its threads, which the VM thread owns.
	LockSafepoint LockKind = "safepoint"
)

// IsThread reports whether the wait for such a lock is one for a thread to finish its work.
func (kind LockKind) IsThread() bool {
	return kind == LockThread || kind == LockFinalizers || kind == LockSafepoint
}

// LockID identifies a lock.
type LockID struct {
	Kind LockKind `json:"kind"`
	// Address is that of the object. It is absent if the compiler removed the object, or it is not known.
	Address Addr `json:"address,omitempty"`
	// Class is that of the object or, for LockClassInit, the class being initialised.
	Class string `json:"class"`
	// MirrorOf names the class, if the object is a java.lang.Class.
	MirrorOf string `json:"mirror_of,omitempty"`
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

// FrameLock is a lock that one call holds or waits for.
type FrameLock struct {
	LockID
	Relation LockRelation `json:"relation"`
	// Owner is set if the thread waits to take a lock that another holds.
	Owner *ThreadRef `json:"owner,omitempty"`
	// Blocked counts the threads that wait to take a lock which this call holds.
	Blocked int `json:"blocked,omitempty"`
}

// ThreadRef names a thread.
type ThreadRef struct {
	Name string `json:"name"`
	ID   int64  `json:"id,omitempty"`
	TID  int    `json:"tid,omitempty"`
	Main bool   `json:"main,omitempty"`
	// Ended marks an owner that is gone, so that its lock will never be released.
	Ended bool `json:"ended,omitempty"`
}

// LockUser is a thread that holds a lock or waits for it.
type LockUser struct {
	ThreadRef
	// At is the call that took the lock or, for a waiter, the first outside the class library.
	At string `json:"at,omitempty"`
	// Timed says that the wait to take the lock has a time limit.
	Timed bool `json:"timed,omitempty"`
}

// Lock is a lock with the threads around it.
type Lock struct {
	LockID
	Owner *LockUser `json:"owner,omitempty"`
	// Blocked lists the threads that want to take the lock; Waiting, those that wait for a signal.
	Blocked []LockUser `json:"blocked,omitempty"`
	Waiting []LockUser `json:"waiting,omitempty"`
}

// Deadlock is a cycle: each thread waits for the lock at its index, which the next thread owns.
type Deadlock struct {
	Threads []string `json:"threads"`
	// IDs has zero for a thread that is not managed, and TIDs for a virtual one that is not mounted.
	IDs   []int64  `json:"ids"`
	TIDs  []int    `json:"tids,omitempty"`
	Locks []LockID `json:"locks"`
	// MainID is the id of the main thread, if that is one of them.
	MainID int64 `json:"-"`
}

// Name spells a lock for a person: "java.lang.Object 0xfe12ab00".
func (id LockID) Name() string {
	switch {
	case id.Kind == LockClassInit:
		return "the initialisation of " + id.Class
	case id.Kind == LockThread:
		return "the end of a thread"
	case id.Kind == LockFinalizers:
		return "the pending finalizers"
	case id.Kind == LockSafepoint:
		return "the end of the safepoint"
	case id.MirrorOf != "":
		return "class " + id.MirrorOf
	case id.Address == 0:
		return id.Class
	default:
		return id.Class + " " + id.Address.String()
	}
}

// Label names a thread as Thread.Label does. One that is not managed gets its tid, since such threads inherit their names.
func (ref ThreadRef) Label() string {
	label := (&Thread{Name: ref.Name, ID: ref.ID, TID: ref.TID, Main: ref.Main}).Label()
	if ref.ID == 0 && ref.TID != 0 && ref.Name != "" {
		label += " (tid " + strconv.Itoa(ref.TID) + ")"
	}
	return label
}

// Ref returns what names the thread.
func (t *Thread) Ref() ThreadRef { return ThreadRef{Name: t.Name, ID: t.ID, TID: t.TID, Main: t.Main} }

// Thread names the thread at an index, counting on around the cycle.
func (d Deadlock) Thread(index int) ThreadRef {
	index %= len(d.Threads)
	ref := ThreadRef{Name: d.Threads[index], ID: d.IDs[index], Main: d.MainID != 0 && d.IDs[index] == d.MainID}
	if index < len(d.TIDs) {
		ref.TID = d.TIDs[index]
	}
	return ref
}

// Has reports whether a thread is in the cycle.
func (d Deadlock) Has(thread *Thread) bool {
	if thread.ID != 0 {
		return slices.Contains(d.IDs, thread.ID)
	}
	return thread.TID != 0 && slices.Contains(d.TIDs, thread.TID)
}

// ThreadKey tells a thread from the others of its process. It is zero for one of which nothing is known.
type ThreadKey int64

// Key returns a managed thread's id, and the negated tid of any other.
func (ref ThreadRef) Key() ThreadKey {
	if ref.ID != 0 {
		return ThreadKey(ref.ID)
	}
	return ThreadKey(-ref.TID)
}
