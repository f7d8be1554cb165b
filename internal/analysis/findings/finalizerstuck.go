package findings

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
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
	case thread.Motion == model.MotionSpinning: // so do many short finalizers of one class seem to
		return empty || queue == model.MotionStill
	case thread.Motion == model.MotionMoving:
		return queue == model.MotionStill
	case queue == model.MotionStill, thread.Motion == model.MotionStill:
		return !paused
	default: // a wait that will end by itself does no harm with nothing queued
		return e.choseToWait(last) && (!empty || !e.isNap(last))
	}
}

// lastInLine follows a thread's waits for locks to the thread that waits for none with a known holder.
// It is explained if they end in a deadlock or at an owner that has ended, which are told by themselves.
func (e *Evidence) lastInLine(thread *model.Thread) (last *model.Thread, explained bool) {
	for seen := map[*model.Thread]bool{}; !seen[thread]; {
		seen[thread] = true
		lock := e.Waits.AwaitedBy(thread)
		if lock == nil || len(lock.Holders()) == 0 {
			return thread, false
		}
		if lock.EndedHolder() != nil {
			break
		}
		thread = lock.Holders()[0].Thread
	}
	return nil, true
}

// choseToWait reports whether a thread sleeps for as long as its code or another party likes. That leaves out what a
// healthy thread is often seen in: a lock, a pause for the collector, and a system call on a file.
func (e *Evidence) choseToWait(thread *model.Thread) bool {
	status := e.Activities.Of(thread)
	switch {
	case !status.Waits() || !thread.InSystemCall && !thread.Virtual:
		return false
	case slices.ContainsFunc(thread.Frames, func(f *model.Frame) bool { return f.Managed() && f.Role == model.RoleTakesLock }):
		return false
	case thread.State == model.StateWaiting, thread.State == model.StateTimedWaiting:
		return true
	case status.Wait == model.RoleAwaitsReply: // a runtime may make the calls on sockets itself
		return !slices.ContainsFunc(thread.Frames, isSignal) && slices.ContainsFunc(thread.Frames, receives)
	case status.Wait == model.RoleSleeps, status.Wait == model.RoleAwaitsWork:
		return !isHeldByRuntime(thread)
	default:
		return false
	}
}

// receives tells the system calls that wait for a peer from those on a socket that mostly return at once, such as close and send.
func receives(frame *model.Frame) bool {
	return frame.Origin == model.OriginSystem && prefix.Any(strings.TrimPrefix(frame.PublicName(), "libc_"), "recv", "read", "poll", "connect", "getaddrinfo")
}

func isSignal(frame *model.Frame) bool { return frame.Kind == model.FrameSignal }

// isHeldByRuntime reports whether a thread sleeps in a call that the runtime's native code has made.
func isHeldByRuntime(thread *model.Thread) bool {
	caller := slices.IndexFunc(thread.Frames, func(f *model.Frame) bool { return f.Origin != model.OriginSystem })
	return thread.InSystemCall && caller >= 0 && thread.Frames[caller].Origin == model.OriginRuntime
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
		finding.Summary += fmt.Sprintf(", and %s %s queued behind it", counted(thread.Backlog.Count, "object"), agreeing(thread.Backlog.Count, "is", "are"))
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
	case status.Waits():
		verb = "waits"
	}
	if where := e.where(thread); where != "" {
		return verb + " in " + where
	}
	return verb
}
