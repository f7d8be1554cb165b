package digest

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// LockLine says what a frame has to do with a lock. Threads that are shown as one group may each
// have a lock of their own: then it leaves out the address.
func LockLine(lock *report.FrameLock, grouped bool) string {
	id := lock.LockID
	if grouped && !isContended(lock) {
		id.Address, id.Field = 0, ""
	}
	line := id.Name()
	switch lock.Relation {
	case model.LockHeld:
		line = "holds " + line
	case model.LockEliminated:
		line = "would hold " + line + ", but the compiler removed the lock"
	case model.LockReleased:
		line = "entered " + line + ", and let go of it to wait"
	case model.LockAcquiring:
		line = "waits for " + line
	case model.LockAcquiringTimed:
		line = "waits a limited time for " + line
	case model.LockReacquiring:
		line = "waits to get back " + line
	case model.LockWaiting:
		line = "waits on " + line
	}
	if lock.Shared {
		line += " to read"
	}
	switch {
	case lock.Owner != nil && lock.Kind.IsThread():
		what, whose := Awaited(id, *lock.Owner)
		return strings.TrimSuffix(line, id.Name()) + what + " " + whose
	case lock.Owner != nil:
		return line + ", held by " + Owner(*lock.Owner)
	case len(lock.Readers) > 0:
		return line + ", held for reading by " + FirstOf(report.Each(lock.Readers, Owner), 3)
	case lock.Blocked > 0:
		return fmt.Sprintf("%s, which blocks %s", line, Counted(lock.Blocked, "thread"))
	default:
		return line
	}
}

// Awaited says in two parts what a thread waits for, such as "the end" and `of "saver"`.
func Awaited(lock report.LockID, owner report.ThreadRef) (what, whose string) {
	switch lock.Kind {
	case model.LockThread:
		return "the end", "of " + Owner(owner)
	case model.LockFinalizers, model.LockTask:
		return lock.Name(), "run by " + Owner(owner)
	default:
		return lock.Name(), "held by " + Owner(owner)
	}
}

// CycleStep is one thread of a deadlock, with what it waits for.
type CycleStep struct{ Thread, What, Whose string }

// Steps spells out a deadlock.
func Steps(cycle report.Deadlock) []CycleStep {
	steps := make([]CycleStep, len(cycle.Locks))
	for i, lock := range cycle.Locks {
		steps[i].Thread = cycle.Thread(i).Label()
		steps[i].What, steps[i].Whose = Awaited(lock, cycle.Thread(i+1))
		if slices.Contains(cycle.ReadLocked, i) {
			steps[i].Whose = "held for reading by " + Owner(cycle.Thread(i+1))
		}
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
func isContended(lock *report.FrameLock) bool { return lock.Relation.Acquires() || lock.Blocked > 0 }

// appendLockKey adds to a stack's key a frame's locks, as they are printed.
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
