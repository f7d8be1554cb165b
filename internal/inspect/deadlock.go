package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/report"
)

// blocker returns the thread that must release a lock before this one can go on, or nil.
func (th *thread) blocker() *thread {
	if th.blockedOn == nil || th.blockedOn.owner == nil {
		return nil
	}
	// A thread that joins itself means to wait for ever.
	if owner := th.blockedOn.owner.thread; owner != th || th.blockedOn.id.Kind != report.LockThread {
		return owner
	}
	return nil
}

// deadlocks finds the cycles of threads that wait for each other's locks with no time limit.
// A thread waits for one lock at most, so following the owners visits each thread once.
func (table *lockTable) deadlocks() []report.Deadlock {
	var deadlocks []report.Deadlock
	visitedFrom := map[*thread]*lock{}
	for _, start := range slices.Concat(table.list, table.joins) {
		if start.owner == nil || visitedFrom[start.owner.thread] != nil {
			continue
		}
		th := start.owner.thread
		for ; th != nil && visitedFrom[th] == nil; th = th.blocker() {
			visitedFrom[th] = start
		}
		if th != nil && visitedFrom[th] == start {
			deadlocks = append(deadlocks, cycleThrough(th))
		}
	}
	slices.SortFunc(deadlocks, func(a, b report.Deadlock) int { return compareThreads(a.Thread(0), b.Thread(0)) })
	return deadlocks
}

func compareThreads(a, b report.ThreadRef) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.TID-b.TID) }

// cycleThrough describes a cycle, starting at the thread with the lowest id.
func cycleThrough(member *thread) report.Deadlock {
	first := member
	for th := member.blocker(); th != member; th = th.blocker() {
		if compareThreads(th.Ref(), first.Ref()) < 0 {
			first = th
		}
	}
	var cycle report.Deadlock
	for th := first; th != first || cycle.IDs == nil; th = th.blocker() {
		cycle.Threads, cycle.IDs = append(cycle.Threads, th.Name), append(cycle.IDs, th.ID)
		cycle.TIDs, cycle.Locks = append(cycle.TIDs, th.TID), append(cycle.Locks, th.blockedOn.id)
		if th.Main {
			cycle.MainID = th.ID
		}
	}
	return cycle
}

func deadlockVerdict(deadlocks []report.Deadlock) report.Verdict {
	const mostNamed = 6
	first := deadlocks[0]
	var labels []string
	for i := range first.Threads[:min(len(first.Threads), mostNamed)] {
		labels = append(labels, first.Thread(i).Label())
	}
	if more := len(first.Threads) - mostNamed; more > 0 {
		labels = append(labels, fmt.Sprintf("%d more threads", more))
	}
	summary := labels[0] + " waits for a lock that it holds itself"
	if last := len(labels) - 1; last > 0 {
		summary = strings.Join(labels[:last], ", ") + " and " + labels[last] + " wait for each other"
		if !slices.ContainsFunc(first.Locks, func(id report.LockID) bool { return id.Kind.IsThread() }) {
			summary += "'s locks"
		}
	}
	if len(deadlocks) > 1 {
		summary += fmt.Sprintf(", in one of %d cycles", len(deadlocks))
	}
	return report.Verdict{Kind: report.VerdictDeadlock, Summary: summary}
}
