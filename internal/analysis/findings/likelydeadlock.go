package findings

import (
	"fmt"
	"slices"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// unfollowedWait returns the lock of this process for which a thread waits with no time limit, if its holders are not known.
func (e *Evidence) unfollowedWait(thread *model.Thread) *waits.Lock {
	lock := e.Waits.AwaitedBy(thread)
	if lock == nil || lock.Address == 0 || lock.Kind.IsThread() || thread.Motion == model.MotionMoving ||
		!slices.ContainsFunc(e.Waits.Unowned, func(unowned *waits.UnownedWaits) bool { return slices.Contains(unowned.Threads, thread) }) {
		return nil
	}
	return lock
}

// asLikelyDeadlock rewords the finding about a holder that is itself stuck, on a lock which its own waiters may have.
func asLikelyDeadlock(finding Finding, c *contention, awaited *waits.Lock) Finding {
	root, waiters := c.root.Ref().Label(), title(c.waiters)
	finding.Kind, finding.Culprits = model.FindingLikelyDeadlock, append(finding.Culprits, c.waiters[0])
	finding.Summary = fmt.Sprintf("%s waits for %s, which may be held by %s, blocked behind it on %s", root, awaited.Name(), waiters, c.lock.Name())
	finding.Next = "See whether the code of " + waiters + " has taken the lock that " + root + " waits for. If so, take the two in one order everywhere."
	return finding
}
