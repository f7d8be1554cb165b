package inspect

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Locks says who holds what, who waits, and which threads are deadlocked. With all set, it adds the locks
// that only a search of the heap finds.
func (t *Target) Locks(ctx context.Context, all bool) (*report.Locks, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{OnlyLockUsers: true, SearchLocks: all})
	if err != nil {
		return nil, withFix(err)
	}
	locks := waits.New(snapshot.Locks)
	activities := activity.NewTable(locks)
	answer := &report.Locks{
		Header: report.NewHeader(snapshot.Gaps, verdict.LockGaps(snapshot, locks)), Target: t.info(),
		Deadlocks: report.Each(locks.Deadlocks, reportDeadlock), Locks: reportLocks(locks),
		Threads:   report.Each(locks.Blockers(), newThreadReporter(snapshot, locks, activities).thread),
		Abandoned: report.Each(locks.Abandoned(), reportAbandoned), WaitingHolder: report.RefTo(locks.WaitingHolder()),
	}
	answer.CarriersPinned = findings.PinnedCarriers(&findings.Evidence{Snapshot: snapshot, Waits: locks, Activities: activities})
	answer.MayHoldMore = slices.Compact(report.Each(snapshot.UnlistedLocks, func(call model.FrameRef) report.ThreadRef { return *report.RefTo(call.Thread) }))
	return answer, nil
}

// reportLocks lists the most contended first.
func reportLocks(locks *waits.Graph) []report.Lock {
	reported := report.Each(locks.Locks, func(lock *waits.Lock) report.Lock {
		reported := report.Lock{
			LockID: report.LockID(lock.LockID), Readers: report.Each(lock.Readers, reportUser),
			Blocked: report.Each(lock.Blocked, reportUser), Waiting: report.Each(lock.Waiting, reportUser),
		}
		if lock.Owner != nil {
			reported.Owner = new(reportUser(lock.Owner))
		}
		return reported
	})
	slices.SortStableFunc(reported, func(a, b report.Lock) int { return cmp.Compare(len(b.Blocked), len(a.Blocked)) })
	return reported
}

func reportUser(use *model.LockUse) report.LockUser {
	user := report.LockUser{ThreadRef: report.ThreadRef(use.User()), Timed: use.Relation == model.LockAcquiringTimed, Shared: use.Shared}
	if call := waits.CallOf(use); call != nil {
		user.At = call.NameAndSource()
	}
	return user
}

func reportDeadlock(cycle waits.Deadlock) (reported report.Deadlock) {
	for i, thread := range cycle.Threads {
		reported.Threads, reported.IDs = append(reported.Threads, thread.Name), append(reported.IDs, thread.ID)
		reported.TIDs, reported.Locks = append(reported.TIDs, thread.TID), append(reported.Locks, report.LockID(cycle.Locks[i].LockID))
		if cycle.Locks[i].Owner == nil {
			reported.ReadLocked = append(reported.ReadLocked, i)
		}
		if thread.Namesake {
			reported.Namesakes = append(reported.Namesakes, thread.ID)
		}
		if thread.Main {
			reported.MainID = thread.ID
		}
	}
	return reported
}

func reportAbandoned(lock *waits.Lock) report.AbandonedLock {
	return report.AbandonedLock{LockID: report.LockID(lock.LockID), Owner: report.ThreadRef(lock.EndedHolder().User()), Blocked: len(lock.Stuck())}
}
