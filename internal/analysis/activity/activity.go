// Package activity tells what each thread was doing, and where, from the origins and roles of its frames.
package activity

import (
	"slices"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// Status is what a thread was doing.
type Status struct {
	model.Activity
	// ForRuntime says that the thread does the runtime's work, and none of the program's.
	ForRuntime bool
	// Own is the index of the youngest frame that is the program's own, and Library that of the library
	// function which it called. Either may be model.NoFrame.
	Own, Library int
	Work
}

// Table works out the status of each thread of one snapshot once.
type Table struct {
	locks *waits.Graph
	known map[*model.Thread]Status
	// byStack has what follows from the frames alone, which the threads of a pool share.
	byStack map[stackKey]Status
}

type stackKey struct {
	frames **model.Frame
	awaits model.FrameRole
}

// NewTable takes the snapshot's locks.
func NewTable(locks *waits.Graph) *Table {
	return &Table{locks, map[*model.Thread]Status{}, map[stackKey]Status{}}
}

// Of needs the thread's frames.
func (t *Table) Of(thread *model.Thread) Status {
	status, known := t.known[thread]
	if !known {
		status = t.statusOf(thread)
		t.known[thread] = status
	}
	return status
}

func (t *Table) ofFrames(thread *model.Thread) (status Status) {
	shared := len(thread.Frames) > 0 && thread.AtFault == nil
	if shared {
		if status, known := t.byStack[stackKey{&thread.Frames[0], thread.Awaits}]; known {
			return status
		}
	}
	status.Own, status.Library = position(thread)
	status.Work = workOf(thread.Frames, thread.Awaits)
	if shared {
		t.byStack[stackKey{&thread.Frames[0], thread.Awaits}] = status
	}
	return status
}

func (t *Table) statusOf(thread *model.Thread) Status {
	status := t.ofFrames(thread)
	status.Activity, status.ForRuntime = activityOf(thread, t.locks), worksForRuntime(thread)
	switch {
	case status.ForRuntime || thread.Carrying != nil:
		status.Work = Work{}
	case status.Activity != model.ActivityWaiting:
		status.Wait, status.Wants = "", ""
	case isHeldByRuntime(thread):
		// It may have asked the runtime for something, such as a collection, but that is no resource of the program's.
		if call := slices.IndexFunc(thread.Frames, (*model.Frame).Managed); status.Wants == ResourceOther && call >= 0 && thread.Frames[call].NativeMethod {
			status.Activity = model.ActivityAwaitingResult
		}
		status.Wait, status.Wants = "", ""
	case status.Wants != "":
		status.Activity = model.ActivityAwaitingResult
	}
	return status
}

// isHeldByRuntime reports whether a thread that sleeps would run but for its runtime, which has stopped it for
// a collection or the like. The method that it happens to be in then says nothing of a wait.
func isHeldByRuntime(thread *model.Thread) bool {
	signal := slices.IndexFunc(thread.Frames, func(f *model.Frame) bool { return f.Kind == model.FrameSignal })
	interrupted := signal > 0 && signal+1 < len(thread.Frames) && thread.Frames[signal-1].Origin == model.OriginRuntime && thread.Frames[signal+1].Origin != model.OriginSystem
	return interrupted || thread.State == model.StateRuntime
}

func activityOf(thread *model.Thread, locks *waits.Graph) model.Activity {
	switch state := thread.State; {
	case state == model.StateBlocked, locks.IsBlocked(thread): // a runtime may call it waiting if the lock is no monitor
		return model.ActivityBlocked
	case state == model.StateWaiting, state == model.StateTimedWaiting, state == model.StateNew, state == model.StateTerminated:
		return model.ActivityWaiting
	case thread.InSystemCall && !thread.Waking:
		return inSystemCall(thread.Frames)
	// With no code to read, a system call can't be told from any other instruction.
	case len(thread.Frames) == 0, thread.Frames[0].Elided, thread.Err != nil && thread.Frames[0].Function == "" && state != model.StateRunning:
		return ""
	default:
		return model.ActivityRunning
	}
}

func inSystemCall(frames []*model.Frame) model.Activity {
	for _, frame := range frames {
		switch {
		case frame.Origin != model.OriginSystem:
			return model.ActivityWaiting
		case frame.Role == model.RoleTakesLock:
			return model.ActivityBlocked
		case frame.Role == model.RoleNeverWaits:
			return model.ActivityRunning
		}
	}
	return model.ActivityWaiting
}

// worksForRuntime holds for a thread that says so, or runs nothing else. A managed one must be in the
// background, as a pool's thread with no task is.
func worksForRuntime(thread *model.Thread) bool {
	if thread.Duty.ServesProgram() {
		return false
	}
	inRuntime := false
	for _, frame := range thread.Frames {
		if !frame.InPlatform() {
			return thread.Internal
		}
		inRuntime = inRuntime || frame.Origin == model.OriginRuntime
	}
	return thread.Internal || inRuntime && (thread.ID == 0 || thread.Daemon)
}
