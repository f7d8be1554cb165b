package findings

import (
	"slices"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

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
	case isTakingLock(thread):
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

// waitsForGood reports whether only another thread can end a wait.
func (e *Evidence) waitsForGood(thread *model.Thread) bool {
	wait := e.Activities.Of(thread).Wait
	return thread.State == model.StateWaiting && wait != model.RoleSleeps && wait != model.RoleAwaitsReply && wait != model.RoleAwaitsConnection
}

// sleepsLong reports whether a thread is seen to be in a longer sleep than a healthy task takes.
func (e *Evidence) sleepsLong(thread *model.Thread) bool {
	const long = 2 * time.Second
	return thread.LeastTimeout >= long && e.Activities.Of(thread).Wait == model.RoleSleeps
}

// isAwake reports whether a thread that its runtime calls waiting is on its way in or out of that wait.
func isAwake(thread *model.Thread) bool {
	return thread.Woken || thread.TID != 0 && !thread.InSystemCall
}

func isTakingLock(thread *model.Thread) bool {
	return slices.ContainsFunc(thread.Frames, func(f *model.Frame) bool { return f.Managed() && f.Role == model.RoleTakesLock })
}
