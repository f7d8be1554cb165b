package vm

import (
	"time"

	"corewalk/internal/report"
)

// Locker is a Snapshot that can tell who holds and awaits which lock.
type Locker interface {
	// Locks lists a frame's locks in the order in which they are shown: what it waits for, then
	// what it holds, the last taken first. The error says that the list is not whole.
	Locks(stacks []*Stack) ([]LockUse, error)
}

// LockHider is an unwind.Code whose frame can hold locks that Locks does not list. No thread is blocked on those.
type LockHider interface {
	// HidesLocks reports whether this frame may. Locks must have been called.
	HidesLocks() bool
}

// RuntimeWaiter is a Snapshot whose native code has locks of its own, which only symbols give away.
type RuntimeWaiter interface {
	// RuntimeWaits lists the waits for those, each followed by its owner if that is known. It runs after the pause.
	RuntimeWaits(stacks []*Stack) []LockUse
}

// NoFrame stands for the frame of a lock that no frame records.
const NoFrame = -1

// OutermostCall stands for the call that a frame is for, whatever is inlined into it.
const OutermostCall = -1

// LockUse is one thread's relation to one lock.
type LockUse struct {
	Lock     report.LockID
	Relation report.LockRelation
	// Stack is one of those given to Locks. It is nil for an owner that has ended.
	Stack *Stack
	// EndedOwner names that owner.
	EndedOwner report.ThreadRef
	// Frame is the index of a physical frame, or NoFrame. Call counts its calls from the innermost inlined one.
	Frame, Call int
	// Free says of a wait that the lock was seen to have no holder. A wait with no time limit for any
	// other lock whose owner is not listed is a gap, and NoOwner may then say why it is not.
	Free    bool
	NoOwner string
}

// StallFinder is a Snapshot that can tell when the runtime is unable to stop its threads.
type StallFinder interface {
	// Stall returns nil for the usual short wait.
	Stall(stacks []Stack) *Stall
}

// Stall is a runtime that waits for one thread to stop.
type Stall struct {
	Stack *Stack
	// Effect completes the sentence "The thread …", as in "keeps the JVM from its safepoint".
	Effect string
	// Lasted is zero if it is not known.
	Lasted time.Duration
	// Unproven says why this may yet be the usual short wait. It is then a gap, and no verdict.
	Unproven string
}
