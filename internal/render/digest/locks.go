package digest

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/report"
)

// LockLine says what a frame has to do with a lock. Threads that are shown as one group may each
// have a lock of their own: then it leaves out the address.
func LockLine(lock *report.FrameLock, grouped bool) string {
	id := lock.LockID
	if grouped && !isContended(lock) {
		id.Address = 0
	}
	line := id.Name()
	switch lock.Relation {
	case report.LockHeld:
		line = "holds " + line
	case report.LockEliminated:
		line = "would hold " + line + ", but the compiler removed the lock"
	case report.LockReleased:
		line = "entered " + line + ", and let go of it to wait"
	case report.LockAcquiring:
		line = "waits for " + line
	case report.LockAcquiringTimed:
		line = "waits a limited time for " + line
	case report.LockReacquiring:
		line = "waits to get back " + line
	case report.LockWaiting:
		line = "waits on " + line
	}
	switch {
	case lock.Owner != nil && lock.Kind.IsThread():
		what, whose := Awaited(id, *lock.Owner)
		return strings.TrimSuffix(line, id.Name()) + what + " " + whose
	case lock.Owner != nil:
		return line + ", held by " + Owner(*lock.Owner)
	case lock.Blocked > 0:
		return fmt.Sprintf("%s, which blocks %s", line, Counted(lock.Blocked, "thread"))
	default:
		return line
	}
}

// Awaited says in two parts what a thread waits for, such as "the end" and `of "saver"`.
func Awaited(lock report.LockID, owner report.ThreadRef) (what, whose string) {
	switch lock.Kind { //nolint:exhaustive // the others are held
	case report.LockThread:
		return "the end", "of " + Owner(owner)
	case report.LockFinalizers:
		return lock.Name(), "run by " + Owner(owner)
	default:
		return lock.Name(), "held by " + Owner(owner)
	}
}

// CycleStep is one thread of a deadlock, with what it waits for.
type CycleStep struct{ Thread, What, Whose string }

// Steps spells out a deadlock.
func (Overview) Steps(cycle report.Deadlock) []CycleStep {
	steps := make([]CycleStep, len(cycle.Locks))
	for i, lock := range cycle.Locks {
		steps[i].Thread = cycle.Thread(i).Label()
		steps[i].What, steps[i].Whose = Awaited(lock, cycle.Thread(i+1))
	}
	return steps
}

// Owner names the owner of a lock.
func Owner(owner report.ThreadRef) string {
	switch {
	case !owner.Ended:
		return owner.Label()
	case owner.ID == 0: // the runtime keeps nothing of it
		return "a thread that has ended"
	default:
		return owner.Label() + ", which has ended"
	}
}

// isContended reports whether the lock keeps a thread from running, so that a reader needs to know which it is.
func isContended(lock *report.FrameLock) bool { return isAcquiring(lock) || lock.Blocked > 0 }

func isAcquiring(lock *report.FrameLock) bool {
	return lock.Relation == report.LockAcquiring || lock.Relation == report.LockAcquiringTimed || lock.Relation == report.LockReacquiring
}

// appendLockKey adds to a stack's key what a reader compares of a frame's locks.
func appendLockKey(key []byte, frame *report.Frame) []byte {
	for i := range frame.Locks {
		key = append(key, LockLine(&frame.Locks[i], true)...)
	}
	return key
}

// blocksOthers reports whether a frame took a lock that threads wait for, and so must not be folded away.
func blocksOthers(frame *report.Frame) bool {
	return slices.ContainsFunc(frame.Locks, func(lock report.FrameLock) bool { return lock.Blocked > 0 })
}

// WaitingHolder returns a thread that blocks others with no time limit while it waits with none itself, as for
// a future. Those that it blocks may be the ones to end its wait. It is nil if there is no such thread.
func WaitingHolder(answer *report.Locks) *report.Thread {
	for _, lock := range answer.Locks {
		if lock.Owner == nil || !blocksUntimed(lock) {
			continue
		}
		for i := range answer.Threads {
			if thread := &answer.Threads[i]; thread.Ref() == lock.Owner.ThreadRef && thread.State == report.StateWaiting {
				return thread
			}
		}
	}
	return nil
}

// HasAbandonedLock reports whether a thread waits with no time limit for a lock whose owner has ended.
func HasAbandonedLock(answer *report.Locks) bool {
	return slices.ContainsFunc(answer.Locks, func(lock report.Lock) bool { return lock.Owner != nil && lock.Owner.Ended && blocksUntimed(lock) })
}

func blocksUntimed(lock report.Lock) bool {
	return slices.ContainsFunc(lock.Blocked, func(user report.LockUser) bool { return !user.Timed })
}
