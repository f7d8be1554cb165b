package findings

import (
	"fmt"

	"corewalk/internal/model"
)

// lockAbandoned finds threads that wait for good, since their locks' owners have ended.
func lockAbandoned(evidence *Evidence) []Finding {
	locks := evidence.Waits.Abandoned()
	if len(locks) == 0 || evidence.Crash != nil {
		return nil
	}
	finding := Finding{Kind: model.FindingLockAbandoned, Next: "Only a restart frees them. Look for a path that takes that lock and leaves without releasing it, as by an exception."}
	for _, lock := range locks {
		finding.Threads = append(finding.Threads, lock.Stuck()...)
	}
	who := counted(len(finding.Threads), "thread") + agreeing(len(finding.Threads), " is", " are")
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
		stuck := lock.Stuck()
		line := title(stuck) + agreeing(len(stuck), " waits for ", " wait for ") + lock.Name()
		if place := evidence.where(stuck[0]); place != "" {
			line += " in " + place
		}
		finding.Evidence = append(finding.Evidence, line)
	}
	finding.Culprits = finding.Threads[:1]
	return []Finding{finding}
}
