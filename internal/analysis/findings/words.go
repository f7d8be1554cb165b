package findings

import (
	"fmt"
	"strings"

	"corewalk/internal/model"
)

// counted returns such as "1 task" or "3 tasks".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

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
	return counted(len(threads), "thread")
}

// ownFrame returns the youngest call that is the application's own, or nil.
func (e *Evidence) ownFrame(thread *model.Thread) *model.Frame {
	if own := e.Activities.Of(thread).Own; own != model.NoFrame {
		return thread.Frames[own]
	}
	return nil
}

// where returns such as "Queue.take, from Shop.work (Shop.java:12)". It is empty for a thread with no frames.
func (e *Evidence) where(thread *model.Thread) string {
	var calls []string
	if library := e.Activities.Of(thread).Library; library != model.NoFrame {
		calls = append(calls, thread.Frames[library].ShortName())
	}
	if own := e.ownFrame(thread); own != nil {
		calls = append(calls, own.ShortNameAndLine())
	}
	return strings.Join(calls, ", from ")
}
