package inspect

import (
	"fmt"

	"corewalk/internal/report"
)

// abandoned lists the locks for which threads wait with no time limit, though their owners have ended.
func (table *lockTable) abandoned() (locks []report.AbandonedLock) {
	for _, lock := range table.list {
		if lock.owner == nil || !lock.owner.user().Ended {
			continue
		}
		found := report.AbandonedLock{LockID: lock.id, Owner: lock.owner.user(), Blocked: lock.untimed()}
		if found.Blocked > 0 {
			locks = append(locks, found)
		}
	}
	return locks
}

func summarizeAbandoned(locks []report.AbandonedLock) string {
	blocked := 0
	for _, lock := range locks {
		blocked += lock.Blocked
	}
	who := fmt.Sprintf("%d threads are", blocked)
	if blocked == 1 {
		who = "1 thread is"
	}
	switch owner := locks[0].Owner; {
	case len(locks) > 1:
		return fmt.Sprintf("%s stuck on %d locks whose owners have ended", who, len(locks))
	case owner.ID == 0: // the runtime keeps nothing of it
		return who + " stuck on a lock whose owner has ended"
	default:
		return fmt.Sprintf("%s stuck on a lock whose owner, %s, has ended", who, owner.Label())
	}
}
