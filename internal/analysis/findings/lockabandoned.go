package findings

import (
	"fmt"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

const nextForAbandoned = "Only a restart frees them. Look for a path that takes that lock and leaves without releasing it, as by an exception."

// lockAbandoned finds threads that wait for good, since the threads or tasks that took their locks have ended.
func lockAbandoned(evidence *Evidence) []Finding {
	if evidence.Crash != nil {
		return nil
	}
	return append(evidence.locksOfEndedThreads(), evidence.leakedLocks()...)
}

func (e *Evidence) locksOfEndedThreads() []Finding {
	locks := e.Waits.Abandoned()
	if len(locks) == 0 {
		return nil
	}
	finding := Finding{Kind: model.FindingLockAbandoned, Next: nextForAbandoned}
	for _, lock := range locks {
		finding.Threads = append(finding.Threads, lock.Stuck()...)
	}
	who := model.Counted(len(finding.Threads), "thread") + agreeing(len(finding.Threads), " is", " are")
	switch owner := locks[0].EndedHolder().User(); {
	case len(locks) > 1:
		finding.Summary = fmt.Sprintf("%s stuck on %d locks whose owners have ended", who, len(locks))
	case owner.ID == 0: // the runtime keeps nothing of it
		finding.Summary = who + " stuck on a lock whose owner has ended"
	default:
		finding.Summary = fmt.Sprintf("%s stuck on a lock whose owner, %s, has ended", who, owner.Label())
	}
	const mostLines = 3
	for _, lock := range locks[:min(len(locks), mostLines)] {
		finding.Evidence = append(finding.Evidence, e.describeStuck(lock))
	}
	finding.Culprits = finding.Threads[:1]
	return []Finding{finding}
}

func (e *Evidence) describeStuck(lock *waits.Lock) string {
	stuck := lock.Stuck()
	line := title(stuck) + agreeing(len(stuck), " waits for ", " wait for ") + lock.Name()
	if place := e.where(stuck[0]); place != "" {
		line += " in " + place
	}
	return line
}
