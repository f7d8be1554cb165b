package report

import (
	"slices"

	"corewalk/internal/model"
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
	MayHoldMore []ThreadRef     `json:"may_hold_more,omitempty"`
	Abandoned   []AbandonedLock `json:"abandoned,omitempty"`
	// WaitingHolder blocks others with no time limit while it waits with none itself, as for a future.
	WaitingHolder *ThreadRef `json:"waiting_holder,omitempty"`
	// CarriersPinned is the summary of the finding carriers_pinned, which no cycle of locks shows.
	CarriersPinned string `json:"carriers_pinned,omitempty"`
}

// LockID identifies a lock.
type LockID struct {
	Kind model.LockKind `json:"kind"`
	// Address is that of the object. It is absent if the compiler removed the object, or it is not known.
	Address Addr `json:"address,omitempty"`
	// Class is that of the object or, for LockClassInit, the class being initialised.
	Class string `json:"class"`
	// MirrorOf names the class, if the object stands for one.
	MirrorOf string `json:"mirror_of,omitempty"`
	// Field is one that refers to the lock, such as "Shop.stock", if that was cheap to tell.
	Field string `json:"field,omitempty"`
}

// FrameLock is a lock that one call holds or waits for.
type FrameLock struct {
	LockID
	Relation model.LockRelation `json:"relation"`
	// Shared says that the lock is held or wanted for reading.
	Shared bool `json:"shared,omitempty"`
	// Owner is set if the thread waits to take a lock that another holds. Readers is set in its place if they stand in the way.
	Owner   *ThreadRef  `json:"owner,omitempty"`
	Readers []ThreadRef `json:"readers,omitempty"`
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
	Ended    bool `json:"ended,omitempty"`
	Namesake bool `json:"-"`
}

// LockUser is a thread that holds a lock or waits for it.
type LockUser struct {
	ThreadRef
	// At is the call that took the lock or, for a waiter, the first outside the class library.
	At string `json:"at,omitempty"`
	// Timed says that the wait to take the lock has a time limit.
	Timed bool `json:"timed,omitempty"`
	// Shared says that the lock is held or wanted for reading.
	Shared bool `json:"shared,omitempty"`
}

// Lock is a lock with the threads around it.
type Lock struct {
	LockID
	Owner *LockUser `json:"owner,omitempty"`
	// Readers lists the threads that are known to hold it for reading.
	Readers []LockUser `json:"readers,omitempty"`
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
	// ReadLocked has the indices of the locks that the next thread holds for reading.
	ReadLocked []int `json:"read_locked,omitempty"`
	// MainID is the id of the main thread, if that is one of them. Namesakes has the ids of those whose names others have too.
	MainID    int64   `json:"-"`
	Namesakes []int64 `json:"-"`
}

// Name spells a lock for a person.
func (id LockID) Name() string { return model.LockID(id).Name() }

// Label names a thread for a person.
func (ref ThreadRef) Label() string { return model.ThreadRef(ref).Label() }

// Ref returns what names the thread.
func (t *Thread) Ref() ThreadRef {
	return ThreadRef{Name: t.Name, ID: t.ID, TID: t.TID, Main: t.Main, Namesake: t.Namesake}
}

// Bare returns a thread that has nothing but what names it.
func (ref ThreadRef) Bare() *Thread {
	return &Thread{Name: ref.Name, ID: ref.ID, TID: ref.TID, Main: ref.Main, Namesake: ref.Namesake}
}

// Thread names the thread at an index, counting on around the cycle.
func (d Deadlock) Thread(index int) ThreadRef {
	index %= len(d.Threads)
	id := d.IDs[index]
	ref := ThreadRef{Name: d.Threads[index], ID: id, Main: d.MainID != 0 && id == d.MainID, Namesake: slices.Contains(d.Namesakes, id)}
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
