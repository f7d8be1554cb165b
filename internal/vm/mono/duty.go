package mono

import (
	"slices"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// DutyOf implements vm.DutyReader.
func (s *Snapshot) DutyOf(thread *report.Thread) report.Duty {
	frames := thread.Frames
	if isFinalizer(thread) && slices.ContainsFunc(frames, func(f report.Frame) bool { return f.Managed() }) {
		return report.DutyFinalizing
	}
	// The collector's signal may have stopped the thread in its wait.
	if signal := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Kind == report.FrameSignal }); signal > 0 && vm.Calls(frames[:signal], "sigsuspend") {
		frames = frames[signal+1:]
	}
	switch {
	case !vm.RunsOnlyRuntime(frames) || !thread.Internal && thread.ID != 0 && !thread.Daemon:
		return ""
	// The finalizer is given its work through a semaphore, whose functions a stripped C library does not name.
	case isFinalizer(thread) && vm.Calls(frames, "pthread_cond_", "nanosleep", "clock_nanosleep", "read", "write", "wait", "poll"):
		return ""
	}
	return report.DutyIdle
}
