package digest

import (
	"slices"
	"strings"

	"corewalk/internal/report"
)

// Activity is what a thread was doing, as far as its state and its youngest frames tell.
type Activity uint8

// The activities, from the one that most deserves a look.
const (
	Running Activity = iota
	Blocked          // on a lock
	Waiting          // for a signal, time or input
	Unknown
)

// ActivityOf tells what a thread was doing. A runtime counts a thread in a system call as running.
func ActivityOf(thread *report.Thread) Activity {
	if awaitedLock(thread) != nil { // Java calls it waiting if the lock is no monitor
		return Blocked
	}
	switch thread.State { //nolint:exhaustive // for the others, the frames decide
	case report.StateBlocked:
		return Blocked
	case report.StateWaiting, report.StateTimedWaiting, report.StateNew, report.StateTerminated:
		return Waiting
	}
	if !thread.InSystemCall {
		// With no code to read, a system call can't be told from any other instruction.
		if len(thread.Frames) == 0 || !thread.Complete && thread.Frames[0].Function == "" && thread.State != report.StateRunning {
			return Unknown
		}
		return Running
	}
	for i := range thread.Frames {
		frame := &thread.Frames[i]
		switch name := frame.PublicName(); {
		case !frame.InSystemLibrary():
			return Waiting
		case hasPrefix(name, "lll_lock_wait", "pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock"):
			return Blocked
		case hasPrefix(name, "raise", "abort", "sched_yield", "mmap", "munmap", "mprotect", "madvise", "clone"): // these never wait
			return Running
		}
	}
	return Waiting
}

// Blocker returns the owner of the lock that a thread waits to take, or nil.
func Blocker(thread *report.Thread) *report.ThreadRef {
	if lock := awaitedLock(thread); lock != nil {
		return lock.Owner
	}
	return nil
}

// awaitedLock returns the lock that a thread waits to take, or nil. It need have no owner on record, as a read lock has none.
func awaitedLock(thread *report.Thread) *report.FrameLock {
	for i := range thread.Frames {
		for n := range thread.Frames[i].Locks {
			if lock := &thread.Frames[i].Locks[n]; isAcquiring(lock) {
				return lock
			}
		}
	}
	return nil
}

// nativeLockCall returns the C library's function in which a thread waits for a native lock, or "".
func nativeLockCall(thread *report.Thread) string {
	if lock := awaitedLock(thread); lock != nil && lock.Kind != report.LockNative || thread.State == report.StateBlocked || ActivityOf(thread) != Blocked {
		return ""
	}
	caller := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return !f.InSystemLibrary() })
	if caller <= 0 {
		return ""
	}
	return thread.Frames[caller-1].PublicName()
}

// awaitsResult reports whether the program's own code waits for something that it asked for, such as a
// future, a permit or a reply. A thread that sleeps, or waits for work, is as it should be.
func awaitsResult(thread *report.Thread) bool {
	if ActivityOf(thread) != Waiting || thread.Carrying != nil || BelongsToRuntime(thread) {
		return false
	}
	library, own := whereabouts(thread)
	if library == nil || own == nil {
		return false
	}
	call := strings.ToLower(library.PublicName())
	switch {
	case strings.Contains(call, "sleep"), strings.Contains(library.Class, "Console"), strings.Contains(library.Class, "Selector"):
		return false
	case hasPrefix(call, "take", "trytake", "poll", "remove", "accept", "select", "epoll", "park", "pause", "sigwait", "pthread_cond_"):
		return false
	case library.Class == "java.lang.Object", library.Class == "System.Threading.Monitor", strings.HasSuffix(library.Class, "$ConditionObject"):
		return false // queues of the program's own are built on these
	}
	return true
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

const readyToRun = "ready to run"

func awaitsCarrier(thread *report.Thread) bool {
	return thread.Virtual && thread.TID == 0 && thread.State == report.StateRunning
}

// dutyOf names the program's work that a thread does for the runtime, if any. Much else waits while that lasts.
func dutyOf(thread *report.Thread) string {
	switch thread.Duty {
	case report.DutyFinalizing:
		return "running a finalizer"
	case report.DutyExiting:
		return "running exit handlers"
	case report.DutyIdle:
	}
	return ""
}

// BelongsToRuntime reports whether a thread does the runtime's work: it says so, or runs nothing else.
// A managed one must be in the background, as a pool's thread with no task is.
func BelongsToRuntime(thread *report.Thread) bool {
	if dutyOf(thread) != "" {
		return false
	}
	inRuntime := false
	for i := range thread.Frames {
		if frame := &thread.Frames[i]; frame.InRuntime() {
			inRuntime = true
		} else if !frame.InSystemLibrary() {
			return thread.Internal
		}
	}
	return thread.Internal || inRuntime && (thread.ID == 0 || thread.Daemon)
}
