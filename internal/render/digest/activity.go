package digest

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Blocker returns the only holder of the lock that a thread waits to take, or nil.
func Blocker(thread *report.Thread) *report.ThreadRef {
	switch lock := awaitedLock(thread); {
	case lock == nil:
		return nil
	case len(lock.Readers) == 1:
		return &lock.Readers[0]
	default:
		return lock.Owner
	}
}

// awaitedLock returns the lock that a thread waits to take, or nil.
func awaitedLock(thread *report.Thread) *report.FrameLock {
	for i := 0; thread.Activity == model.ActivityBlocked && i < len(thread.Frames); i++ {
		for n := range thread.Frames[i].Locks {
			if lock := &thread.Frames[i].Locks[n]; lock.Relation.Acquires() {
				return lock
			}
		}
	}
	return nil
}

// nativeLockCall returns the C library's function in which a thread waits for a native lock, or "".
func nativeLockCall(thread *report.Thread) string {
	if lock := awaitedLock(thread); lock != nil && lock.Kind != model.LockNative || thread.State == model.StateBlocked || thread.Activity != model.ActivityBlocked {
		return ""
	}
	caller := slices.IndexFunc(thread.Frames, func(f report.Frame) bool { return f.Origin != model.OriginSystem })
	if caller <= 0 {
		return ""
	}
	return thread.Frames[caller-1].Model().PublicName()
}

const readyToRun = "ready to run"

func awaitsCarrier(thread *report.Thread) bool {
	return thread.Virtual && thread.TID == 0 && thread.Carrier == nil && thread.State == model.StateRunning
}

// dutyOf says what a thread does in the runtime for the program, if anything.
func dutyOf(thread *report.Thread) string {
	switch thread.Duty {
	case model.DutyFinalizing:
		return "running a finalizer"
	case model.DutyExiting:
		return "running exit handlers"
	case model.DutyReturned:
		return "Main has returned and other threads keep the process alive"
	default:
		return ""
	}
}

// Where returns such as "in Queue.take, from Shop.work (Shop.java:12)".
func Where(thread *report.Thread) string {
	frameAt := func(index *int) *model.Frame {
		if index == nil {
			return nil
		}
		return thread.Frames[*index].Model()
	}
	if site := model.CallSite(frameAt(thread.LibraryFrame), frameAt(thread.OwnFrame)); site != "" {
		return "in " + site
	}
	return ""
}

// State says in plain words what a thread was doing, or nothing if that is not known.
func State(thread *report.Thread) string {
	switch activity := thread.Activity; {
	case thread.State == model.StateNew:
		return "not started"
	case thread.State == model.StateKernelWorker:
		return "kernel worker, with no stack"
	case thread.State == model.StateTerminated:
		return "ended"
	case thread.Unrecorded && thread.ID == 0: // a log's
		return unrecordedState(thread)
	case thread.RanOut:
		return "out of memory"
	case thread.FrameAtFault() >= 0:
		return "crashed"
	case activity == model.ActivityBlocked:
		return "blocked"
	case thread.State == model.StateTimedWaiting:
		return "waiting with a timeout"
	case activity.Waits() && thread.State == model.StateNative && !thread.Internal && thread.ID != 0:
		return "waiting in native code"
	case activity.Waits():
		return "waiting"
	case activity == "", thread.State == model.StateUnknown && thread.Name == "" && thread.TID == 0: // a cut heap dump has lost its object
		return ""
	case thread.State == model.StateNative && thread.ID != 0:
		return "in native code"
	case thread.State == model.StateRuntime && thread.ID != 0:
		return "in the runtime"
	default:
		return "running"
	}
}
