package findings

import (
	"slices"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// Remark is the most notable wait of a process that has no finding. A healthy one can have it too, as for a long poll.
type Remark struct {
	Summary string
	Threads []*model.Thread
}

// RemarkOn returns nil if no thread is seen to be held up.
func RemarkOn(evidence *Evidence) *Remark {
	for _, threads := range evidence.heldUp() {
		lasts := "; one instant can't tell whether that lasts"
		if anyWatched(threads) {
			if !standStill(threads, fewMoving(threads)) {
				continue
			}
			lasts = "; that did not change while the process was watched"
		} else if evidence.Target.Kind == model.TargetProcess {
			continue
		}
		doing, _ := needOf(evidence.Activities.Of(threads[0]))
		summary := title(threads) + " " + agreeing(len(threads), doing[0], doing[1]) + evidence.inOwnCall(threads[0])
		if last, _ := evidence.lastInLine(threads[0]); last != nil && last != threads[0] {
			summary += ", behind " + last.Ref().Label() + ", which " + evidence.doing(last)
			threads = append([]*model.Thread{last}, threads...)
		}
		if pool := evidence.poolOf(threads[len(threads)-1]); pool != nil {
			summary += workerGroup{*pool}.backlog()
		}
		return &Remark{summary + lasts, threads}
	}
	return nil
}

// heldUp lists the first few sets of threads that are held up at one place, the largest first.
func (e *Evidence) heldUp() [][]*model.Thread {
	const most = 3
	if e.Crash != nil {
		return nil
	}
	type place struct {
		model.Activity
		calls string
	}
	idle := map[*model.Thread]bool{}
	for _, c := range e.contentions() {
		if e.isIdleByDesign(c) {
			for _, waiter := range c.waiters {
				idle[waiter] = true
			}
		}
	}
	held := model.Filter(e.Threads, func(thread *model.Thread) bool { return !idle[thread] && e.isHeldUp(thread) })
	groups := largestFirst(held, func(thread *model.Thread) place { return place{e.Activities.Of(thread).Activity, e.where(thread)} })
	groups = slices.DeleteFunc(groups, func(same []*model.Thread) bool { return len(same) == 1 && e.waitsAsUsual(same[0]) })
	return groups[:min(len(groups), most)]
}

// isHeldUp leaves out the loops that wait for their next request, however they do that.
func (e *Evidence) isHeldUp(thread *model.Thread) bool {
	status := e.Activities.Of(thread)
	pool := e.poolOf(thread)
	switch {
	case status.ForRuntime || status.Own == model.NoFrame || isAwake(thread) || !thread.Frames[status.Own].Managed() && status.Activity != model.ActivityBlocked:
		return false
	case status.Activity == model.ActivityBlocked, status.Wants.IsBorrowed():
		return true
	case status.Stage == activity.StageBetweenTasks:
		// The loops of a main thread are mostly those that start the program.
		return status.Wants == activity.ResourceRoom || status.Wants == activity.ResourceReply && (thread.Main || thread.Name == "main")
	case pool != nil && (workerGroup{*pool}).queued() > 0:
		return status.Wait != ""
	default:
		return status.Wants != "" && status.Stage != activity.StageInService
	}
}

// waitsAsUsual is for a thread that waits alone. Most programs have one that waits for their end, for input, or for a holder that runs.
func (e *Evidence) waitsAsUsual(thread *model.Thread) bool {
	status := e.Activities.Of(thread)
	if status.Activity == model.ActivityBlocked {
		last, _ := e.lastInLine(thread)
		return last != nil && e.Activities.Of(last).Activity == model.ActivityRunning
	}
	return status.Stage == "" && status.Wants != activity.ResourceReply && status.Wants != activity.ResourceRoom && !status.Wants.IsBorrowed()
}
