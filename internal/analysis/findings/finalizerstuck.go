package findings

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// finalizerStuck finds a thread that does not return from one finalizer or cleaner, and so runs no other.
func finalizerStuck(evidence *Evidence) (found []Finding) {
	if evidence.Crash != nil || evidence.Stall != nil {
		return nil
	}
	for _, thread := range evidence.Threads {
		if thread.Duty != model.DutyFinalizing {
			continue
		}
		last, explained := evidence.lastInLine(thread)
		if explained {
			continue
		}
		finding := evidence.describeFinalizer(thread, last)
		finding.unproven = !evidence.isStuckFinalizer(thread, last)
		if backlog := thread.Backlog; backlog == nil || backlog.Motion == "" || backlog.Motion == model.MotionStill && finding.unproven {
			finding.watch = finding.Threads
		}
		found = append(found, finding)
	}
	return found
}

// isStuckFinalizer goes by the best evidence there is: the queue, which shrinks with each finalizer that starts;
// the thread's motion; or, as in a file, what the last in line waits in.
func (e *Evidence) isStuckFinalizer(thread, last *model.Thread) bool {
	var queue model.Motion
	if thread.Backlog != nil {
		queue = thread.Backlog.Motion
	}
	empty := thread.Backlog != nil && thread.Backlog.Count == 0
	paused := isHeldByRuntime(thread) && !e.Waits.IsBlocked(thread) && !e.choseToWait(thread)
	switch {
	case queue == model.MotionMoving:
		return false
	case queue == model.MotionStill && e.Waits.IsBlocked(thread) && e.Waits.AwaitedBy(thread) != nil:
		// A busy lock is unfair, and can pass a waiter over for long. But each release wakes that waiter.
		return e.choseToWait(last) && !last.Napping || thread.Motion == model.MotionStill && !e.isPaused(last)
	case thread.Motion == model.MotionSpinning: // so do many short finalizers of one class seem to
		return empty || queue == model.MotionStill
	case thread.Motion == model.MotionMoving:
		return queue == model.MotionStill
	case queue == model.MotionStill, thread.Motion == model.MotionStill:
		return !paused
	default: // a wait that will end by itself does no harm with nothing queued
		return e.choseToWait(last) && !last.Napping && (!empty || !e.isNap(last))
	}
}

func (e *Evidence) isNap(thread *model.Thread) bool {
	return thread.State == model.StateTimedWaiting || thread.State != model.StateWaiting && e.Activities.Of(thread).Wait == model.RoleSleeps
}

func (e *Evidence) describeFinalizer(thread, last *model.Thread) Finding {
	finding := Finding{
		Kind: model.FindingFinalizerStuck, Threads: []*model.Thread{thread}, Culprits: []*model.Thread{thread},
		Summary: "the " + thread.Ref().Label() + " thread is stuck",
		Next:    "Make that code return at once: release the resource explicitly, or hand the work to another thread.",
	}
	if finding.Frame = finalizerOf(thread); finding.Frame != nil {
		finding.Summary += " in " + finding.Frame.ShortNameAndLine()
	}
	if thread.Backlog != nil && thread.Backlog.Count > 0 {
		finding.Summary += fmt.Sprintf(", and %s %s queued behind it", model.Counted(thread.Backlog.Count, "object"), agreeing(thread.Backlog.Count, "is", "are"))
	}
	if lock := e.Waits.AwaitedBy(thread); last != thread {
		finding.Evidence = []string{"It waits for " + lock.Name() + ", held by " + lock.Holders()[0].User().Label(), last.Ref().Label() + " " + e.doing(last)}
		finding.Culprits = append(finding.Culprits, last)
		finding.Next = "See why " + last.Ref().Label() + " does not go on, and keep finalizers from waiting for other threads."
	} else {
		finding.Evidence = []string{"It " + e.doing(thread)}
	}
	finding.Evidence = append(finding.Evidence, "Until it returns, no object in its queue is freed, nor what that holds")
	return finding
}

// finalizerOf returns the call of the finalizer, or else the application's first in a cleaner. It may be nil.
func finalizerOf(thread *model.Thread) (oldest *model.Frame) {
	cleaning := false
	for _, frame := range slices.Backward(thread.Frames) {
		switch {
		case !frame.Managed() || frame.Wrapper != "" || frame.Role == model.RoleGlue:
		case strings.EqualFold(frame.Function, "finalize"):
			return frame
		case !cleaning && frame.Origin == model.OriginLibrary && frame.Function == "clean": // what is older only started the thread
			cleaning, oldest = true, nil
		case oldest == nil && frame.Origin == model.OriginApplication:
			oldest = frame
		}
	}
	return oldest
}
