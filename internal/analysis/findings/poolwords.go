package findings

import (
	"fmt"
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// explainExhaustion puts a finding about a pool into words.
func (e *Evidence) explainExhaustion(finding *Finding, workers workerGroup, t workersByState) {
	main, first := finding.Threads, e.Activities.Of(finding.Threads[0])
	what, next := needOf(first)
	finding.Summary = someOf(main, len(workers.Workers)+workers.Idle) + agreeing(len(main), " "+what[0], " "+what[1])
	finding.Summary += e.inOwnCall(e.byPlace(main)[0][0])
	finding.Evidence, finding.Culprits = e.places(main)
	inMain := make(map[*model.Thread]bool, len(main))
	for _, thread := range main {
		inMain[thread] = true
	}
	others := model.Filter(slices.Concat(t.waiting, t.sleeping, t.blocked, t.running), func(thread *model.Thread) bool { return !inMain[thread] })
	if len(others) > 0 {
		same := e.byPlace(others)[0]
		doing, _ := needOf(e.Activities.Of(same[0]))
		finding.Summary += fmt.Sprintf(", while %d %s", len(same), agreeing(len(same), doing[0], doing[1]))
		finding.Summary += e.inOwnCall(same[0])
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s in %s", title(same), e.where(same[0])))
		finding.Culprits = append(finding.Culprits, same[0])
	}
	finding.Summary += workers.backlog()
	if first.Stage == activity.StageInTask || first.Stage == activity.StageInService {
		finding.Evidence = append(finding.Evidence, workers.size())
	}
	if e.Target.Kind != model.TargetProcess && (!first.Wants.IsLent() || len(others) > 0) && !e.waitsForGood(main[0]) {
		finding.Evidence = append(finding.Evidence, "One instant does not show for how long: a pool that is only very busy looks the same")
	}
	switch finding.Next = next; {
	case first.Wants.IsLent() && len(others) > 0:
		finding.Next = "See why the other threads, which are the likely holders, keep what they took for so long."
	case first.Wants.IsLent():
		finding.Next = "No worker is using one, so look for a path that takes one and never gives it back, or for a task that takes two."
	}
}

// needOf says what a worker does, of one and of several, and what to do if all of them do that.
func needOf(status activity.Status) (doing [2]string, next string) {
	waitsFor := func(what string) [2]string { return [2]string{"waits for " + what, "wait for " + what} }
	switch status.Wants {
	case activity.ResourceConnection:
		return waitsFor("a connection"), ""
	case activity.ResourcePooled:
		return waitsFor("an object from a pool"), ""
	case activity.ResourcePermit:
		return waitsFor("a semaphore's permit"), ""
	case activity.ResourceReply:
		return waitsFor("a remote reply"), "Check the service that is called there, and give the call a timeout."
	case activity.ResourceFile:
		return waitsFor("a file or pipe"), "Check the disk or the mount that holds the file, or whoever is at the pipe's other end."
	case activity.ResourceDatabase:
		return waitsFor("a locked database"), "Look for a transaction that is left open on that database, in this process or in another."
	case activity.ResourceTask:
		return waitsFor("another task's result"), "See what keeps that task from ending, in the other threads: corewalk stacks TARGET"
	case activity.ResourceSignal:
		return waitsFor("a signal from another thread"), "See which thread should give that signal: corewalk stacks TARGET"
	case activity.ResourceRoom:
		return waitsFor("room in a full queue"), "See why that queue's consumers don't keep up, or have ended: corewalk stacks TARGET"
	case activity.ResourceOther:
		return [2]string{"waits", "wait"}, "See what that call waits for, and which thread should bring it: corewalk stacks TARGET --locals"
	}
	switch {
	case status.Activity == model.ActivityBlocked:
		return [2]string{"is blocked on a lock", "are blocked on a lock"}, ""
	case status.Wait == model.RoleSleeps:
		return [2]string{"sleeps", "sleep"}, "A task that sleeps keeps its thread: schedule the rest of it, or give the pool more threads."
	case status.Wait != "":
		return [2]string{"stays in a task that waits for work", "stay in tasks that wait for work"}, "Such tasks never end: give each a thread of its own, outside the pool."
	default:
		return [2]string{"runs", "run"}, ""
	}
}
