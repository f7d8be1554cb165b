package findings

import (
	"fmt"
	"strings"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// counted returns such as "1 task" or "3 tasks".
// agreeing picks the form of a verb that goes with a count.
func agreeing(n int, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

// title names threads, such as `"main"` or `8 "worker-*" threads`.
func title(threads []*model.Thread) string {
	if len(threads) == 1 {
		return threads[0].Ref().Label()
	}
	names := make([]string, len(threads))
	for i, thread := range threads {
		names[i] = thread.Name
	}
	if patterns := model.NamePatterns(names); len(patterns) == 1 {
		return fmt.Sprintf("%d %s threads", len(threads), patterns[0])
	}
	return model.Counted(len(threads), "thread")
}

// ownFrame returns the youngest call that is the application's own, or nil.
func (e *Evidence) ownFrame(thread *model.Thread) *model.Frame {
	if own := e.Activities.Of(thread).Own; own != model.NoFrame {
		return thread.Frames[own]
	}
	return nil
}

// inOwnCall returns such as " in Shop.work". A name that the compiler made up says little, and so comes with its line.
func (e *Evidence) inOwnCall(thread *model.Thread) string {
	switch own := e.ownFrame(thread); {
	case own == nil:
		return ""
	case strings.ContainsAny(own.Function, "$<"):
		return " in " + own.ShortNameAndLine()
	default:
		return " in " + own.ShortName()
	}
}

// where returns such as "Queue.take, from Shop.work (Shop.java:12)". It is empty for a thread with no frames.
func (e *Evidence) where(thread *model.Thread) string {
	var library *model.Frame
	if index := e.Activities.Of(thread).Library; index != model.NoFrame {
		library = thread.Frames[index]
	}
	return model.CallSite(library, e.ownFrame(thread))
}

// doing returns such as "sleeps in Thread.sleep, from Shop.close (Shop.java:12)".
func (e *Evidence) doing(thread *model.Thread) string {
	verb := "runs"
	switch status := e.Activities.Of(thread); {
	case status.Activity == model.ActivityBlocked:
		verb = "waits for a lock"
	case status.Wait == model.RoleSleeps:
		verb = "sleeps"
	case status.Wants == activity.ResourceTask, status.Wants == activity.ResourceReply, status.Wants == activity.ResourcePermit, status.Wants == activity.ResourceSignal:
		verb = "waits for a " + string(status.Wants)
	case status.Wants == activity.ResourceFile:
		verb = "waits for a file or pipe"
	case status.Waits():
		verb = "waits"
	}
	if where := e.where(thread); where != "" {
		return verb + " in " + where
	}
	return verb
}

// places has a line for each of the first few places at which threads stand, and a thread of the commonest.
func (e *Evidence) places(threads []*model.Thread) (lines []string, culprits []*model.Thread) {
	const most = 3
	groups := e.byPlace(threads)
	if len(groups) == 1 {
		return []string{e.where(threads[0])}, threads[:1:1]
	}
	for _, same := range groups[:min(len(groups), most)] {
		lines = append(lines, fmt.Sprintf("%d in %s", len(same), e.where(same[0])))
	}
	return lines, groups[0][:1:1]
}
