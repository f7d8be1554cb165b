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
	if Blocker(thread) != nil { // Java calls it waiting if the lock is no monitor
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
		switch name := strings.TrimLeft(strings.TrimPrefix(frame.Function, "__GI_"), "_"); {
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
	for i := range thread.Frames {
		for _, lock := range thread.Frames[i].Locks {
			if lock.Owner != nil {
				return lock.Owner
			}
		}
	}
	return nil
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// whereabouts picks the frames that say best where a thread is: the youngest of the program's own, and the
// library function which that one called. Either may be nil.
func whereabouts(thread *report.Thread) (library, own *report.Frame) {
	if fault := thread.FrameAtFault(); fault >= 0 {
		return nil, &thread.Frames[fault]
	}
	managed := slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.Managed() })
	var telling *report.Frame
	for i := range thread.Frames {
		frame := &thread.Frames[i]
		if managed && !frame.Managed() || frame.Kind == report.FrameSignal || frame.Kind == report.FrameStub ||
			strings.Contains(frame.Class, "$$Lambda") {
			continue
		}
		if !frame.InSystemLibrary() && !frame.InClassLibrary() && frame.Wrapper == "" {
			return library, frame
		}
		if library = frame; telling == nil && !isPlumbing(frame) {
			telling = frame
		}
	}
	return telling, nil
}

// BelongsToRuntime reports whether a thread does the runtime's work: it says so, or runs nothing else.
func BelongsToRuntime(thread *report.Thread) bool {
	inRuntime := false
	for i := range thread.Frames {
		if frame := &thread.Frames[i]; frame.InRuntime() {
			inRuntime = true
		} else if !frame.InSystemLibrary() {
			return thread.Internal
		}
	}
	return thread.Internal || inRuntime && thread.ID == 0
}

// isPlumbing reports whether a library frame is common to all waits, and so tells none from another.
func isPlumbing(f *report.Frame) bool {
	return f.Function == "" || f.Managed() && (f.NativeMethod || f.Wrapper != "" || hasPrefix(f.Class,
		"java.lang.Object", "java.lang.VirtualThread", "java.lang.System$", "java.util.concurrent.locks.", "jdk.internal.misc.", "jdk.internal.vm.") ||
		strings.HasSuffix(f.Function, "anagedBlock"))
}

// shortName returns a frame's name without its package or namespace.
func shortName(f *report.Frame) string {
	if f.Class == "" || f.Function == "" {
		return f.Name()
	}
	outer, _, _ := strings.Cut(f.Class, "[") // generic arguments have dots of their own
	return f.Class[strings.LastIndexByte(outer, '.')+1:] + "." + f.Function
}

// Where returns such as "in LinkedBlockingQueue.take, from Shop.work (Shop.java:12)".
func Where(thread *report.Thread) string {
	library, own := whereabouts(thread)
	var places []string
	if library != nil {
		places = append(places, shortName(library))
	}
	if own != nil && own.Line > 0 {
		places = append(places, shortName(own)+" ("+own.Source()+")")
	} else if own != nil {
		places = append(places, shortName(own))
	}
	if len(places) == 0 {
		return ""
	}
	return "in " + strings.Join(places, ", from ")
}
