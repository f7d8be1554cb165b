package findings

import (
	"cmp"
	"slices"
	"time"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// fewestWaiters is how many threads must wait to make an outage, unless tasks are queued behind them.
const fewestWaiters = 4

// poolExhausted finds pools whose workers all wait for a resource, and resources for which many workers wait.
func poolExhausted(evidence *Evidence) (found []Finding) {
	if evidence.Crash != nil {
		return nil
	}
	for _, workers := range evidence.workerGroups() {
		if finding, ok := evidence.exhaustion(workers); ok && !evidence.isStarved(workers.Pool) {
			found = append(found, finding)
		}
	}
	// Workers that wait for another thread may only follow from those that wait for the world outside.
	awaitsThread := func(finding Finding) int {
		if isFromThread(evidence.Activities.Of(finding.Threads[0]).Wants) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(mostThreadsFirst(found), func(a, b Finding) int { return awaitsThread(a) - awaitsThread(b) })
	return found
}

// isFromThread reports whether only another thread of the process can bring a resource.
func isFromThread(wants activity.Resource) bool {
	return wants != "" && !wants.IsLent() && wants != activity.ResourceReply && wants != activity.ResourceFile && wants != activity.ResourceDatabase
}

func mostThreadsFirst(found []Finding) []Finding {
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(len(b.Threads), len(a.Threads)) })
	return found
}

// workersByState sorts the workers that are at a task.
type workersByState struct {
	// waiting has those that want a resource, and sleeping those that only let time pass.
	waiting, sleeping, blocked, running []*model.Thread
	// serving has those whose task is a loop that waits for work. They are lost to the pool, but not stuck.
	serving []*model.Thread
}

func (e *Evidence) sortWorkers(workers workerGroup) (t workersByState) {
	for _, worker := range workers.Workers {
		list := &t.waiting
		switch status := e.Activities.Of(worker); {
		case status.Activity == model.ActivityBlocked:
			list = &t.blocked
		case !status.Waits() || status.Wait == "" || isAwake(worker):
			list = &t.running
		case status.Stage == activity.StageInService && !status.Wants.IsBorrowed():
			list = &t.serving
		case status.Wait == model.RoleSleeps && status.Wants == "":
			list = &t.sleeping
		case status.Wants == "":
			list = &t.serving
		}
		*list = append(*list, worker)
	}
	return t
}

// exhaustion judges one pool. A busy pool that is healthy can look the same at one instant, so the less a file
// could prove, the more it must show. What it can't prove is left for a look at the running process.
func (e *Evidence) exhaustion(workers workerGroup) (Finding, bool) {
	t := e.sortWorkers(workers)
	stuck := t.waiting
	if len(stuck) == 0 && workers.queued() > 0 {
		stuck = slices.Concat(t.sleeping, t.serving)
	}
	if len(stuck) == 0 || len(t.blocked) > len(stuck) { // a lock is then the cause
		return Finding{}, false
	}
	kinds := largestFirst(stuck, func(worker *model.Thread) activity.Resource { return e.Activities.Of(worker).Wants })
	// Those that wait for what is lent are the outage, and the others are likely to hold it.
	main := kinds[max(0, slices.IndexFunc(kinds, func(same []*model.Thread) bool {
		return e.Activities.Of(same[0]).Wants.IsLent() && len(same) >= min(fewestWaiters, len(kinds[0]))
	}))]
	wants, others := e.Activities.Of(main[0]).Wants, len(workers.Workers)-len(t.serving)-len(main)
	lent, many := wants.IsLent(), len(main) >= fewestWaiters
	allWait := workers.Idle == 0 && len(t.running) == 0
	// A pool that may grow is not used up. Of one that the runtime does not describe, the limit is not known.
	usedUp := allWait && (workers.isFull() || workers.Limit == 0 && workers.Queued == nil && many)

	// A sleep that may be short is as good as work.
	atWork := len(t.running) > 0 || slices.ContainsFunc(t.sleeping, func(worker *model.Thread) bool { return !e.sleepsLong(worker) })

	var proved bool
	switch {
	// Threads that are not seen to be a pool's show only a lack of what is lent. Many of them that take turns are healthy.
	case e.Activities.Of(main[0]).Stage == "" && !wants.IsBorrowed() && (!lent || others > 0 || !many || e.mayBeServed(main)):
		return Finding{}, false
	case lent && (many || usedUp && len(main) > 1):
		proved = !atWork && (usedUp || len(main) >= 2*(others-len(t.sleeping)))
	case usedUp && (len(stuck) > 1 || workers.queued() > 0):
		held := len(t.waiting) + len(t.sleeping)
		proved = !atWork && (held > 1 && (workers.queued() > 0 || len(t.waiting) >= fewestWaiters) ||
			held == 1 && len(workers.Workers) == 1 && (e.waitsForGood(main[0]) || e.sleepsLong(main[0])))
	// A wait on a queue with a time limit is how a server holds a long poll.
	case wants == activity.ResourceOther && main[0].State == model.StateTimedWaiting:
		return Finding{}, false
	case allWait && many && len(t.sleeping) == 0 && (!workers.CatchesUp(len(workers.Workers)) || len(main) >= manyRequests):
		proved = wants != activity.ResourceReply && wants != activity.ResourceFile && others == 0 || len(main) >= manyRequests
	default:
		return Finding{}, false
	}
	proved = proved && (!isFromThread(wants) || !e.mayBeServed(main))
	finding := Finding{Kind: model.FindingPoolExhausted, Threads: main, unproven: !proved, followsCollector: !proved, mayPoll: true}
	e.judgeByMotion(&finding, t)
	if last, _ := e.lastInLine(main[0]); last != main[0] {
		finding.follows = []*model.Thread{last}
	}
	e.explainExhaustion(&finding, workers, t)
	return finding, true
}

// judgeByMotion sets what to watch, and once that is done, whether the pool gets on with its tasks.
func (e *Evidence) judgeByMotion(finding *Finding, t workersByState) {
	const fewWorkers, patience = 8, 3 * time.Second
	main := finding.Threads
	wants := e.Activities.Of(main[0]).Wants
	holders := model.Filter(slices.Concat(t.waiting, t.sleeping, t.blocked), func(worker *model.Thread) bool { return e.Activities.Of(worker).Wants != wants })
	switch {
	case wants.IsLent() && len(holders) > 0: // waiters may stay long in a line that moves, or time out in one that does not
		finding.watch, finding.dismissedBy, finding.alsoWatch = holders, (len(holders)+1)/2, main
	case wants.IsLent():
		finding.watch, finding.dismissedBy = main, (len(main)+1)/2
	default:
		finding.watch, finding.dismissedBy = main, fewMoving(main)
		finding.provedBy = len(main) - finding.dismissedBy + 1
		if len(main) <= fewWorkers { // a few slow tasks may all outlast a second
			finding.patience = patience
		}
	}
	if !anyWatched(finding.watch) {
		return
	}
	// Workers that get on while no waiter is served hold nothing.
	finding.unproven = !standStill(finding.watch, finding.dismissedBy) && !standStill(finding.alsoWatch, 1)
	// With no worker using one, waits that end may be timing out. Or else the lender was only starting up.
	if finding.unproven && wants.IsLent() && len(holders) == 0 && len(t.running) <= fewMoving(main) {
		finding.wantsLater, finding.unproven = e.Later == nil, e.Later == nil || !e.Later.lacksLikewise(e.where(main[0]))
	}
}

// lacksLikewise reports whether many workers of a pool wait at a place, and none of the others waits with what they want.
func (e *Evidence) lacksLikewise(place string) bool {
	return slices.ContainsFunc(e.workerGroups(), func(workers workerGroup) bool {
		t := e.sortWorkers(workers)
		there := len(model.Filter(t.waiting, func(worker *model.Thread) bool { return e.where(worker) == place }))
		return there >= fewestWaiters && there == len(t.waiting)+len(t.sleeping)+len(t.blocked) && len(t.running) <= fewMoving(t.waiting)
	})
}

// mayBeServed reports whether what threads want of another thread may be on its way. Failing a known one, any worker may bring it.
func (e *Evidence) mayBeServed(threads []*model.Thread) bool {
	var servers []*model.Thread
	for _, thread := range threads {
		if last, _ := e.lastInLine(thread); last != nil && last != thread {
			servers = append(servers, last)
		}
	}
	if servers == nil {
		servers = model.Filter(e.Threads, func(thread *model.Thread) bool { return e.Activities.Of(thread).Loop != nil })
	}
	return slices.ContainsFunc(servers, func(thread *model.Thread) bool {
		status := e.Activities.Of(thread)
		naps := status.Stage == activity.StageInTask && status.Wait == model.RoleSleeps && status.Wants == "" && !e.sleepsLong(thread)
		return naps || status.Activity == model.ActivityRunning || isAwake(thread)
	})
}

// manyRequests is more than a healthy server has waiting for replies with no thread of the pool to spare.
const manyRequests = 20
