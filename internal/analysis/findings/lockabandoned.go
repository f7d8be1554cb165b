package findings

import "fmt"

// lockAbandoned finds threads that wait for good, since their locks' owners have ended.
func lockAbandoned(evidence Evidence) *Finding {
	locks := evidence.Waits.Abandoned()
	if len(locks) == 0 || evidence.Crash != nil {
		return nil
	}
	finding := &Finding{Kind: "lock_abandoned", Next: "Which locks, and who waits: corewalk locks TARGET"}
	for _, lock := range locks {
		finding.Threads = append(finding.Threads, lock.Stuck()...)
	}
	who := fmt.Sprintf("%d threads are", len(finding.Threads))
	if len(finding.Threads) == 1 {
		who = "1 thread is"
	}
	switch owner := locks[0].Owner.User(); {
	case len(locks) > 1:
		finding.Summary = fmt.Sprintf("%s stuck on %d locks whose owners have ended", who, len(locks))
	case owner.ID == 0: // the runtime keeps nothing of it
		finding.Summary = who + " stuck on a lock whose owner has ended"
	default:
		finding.Summary = fmt.Sprintf("%s stuck on a lock whose owner, %s, has ended", who, owner.Label())
	}
	return finding
}
