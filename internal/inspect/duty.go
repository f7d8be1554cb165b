package inspect

import (
	"slices"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// dutyOf needs the thread's frames to have been described.
func (now *instant) dutyOf(th *thread) report.Duty {
	if th.Virtual {
		return ""
	}
	if slices.ContainsFunc(th.Frames, runsExitHandlers) {
		return report.DutyExiting
	}
	reader, ok := now.snapshot.(vm.DutyReader)
	if !ok {
		return ""
	}
	duty := reader.DutyOf(&th.Thread)
	// A launcher's first thread has nothing to do but wait for the one that runs the program.
	launches := th.TID == now.process.OwnPID && th.ID == 0 && th.blockedOn != nil && th.blockedOn.id.Kind == report.LockThread
	if duty == report.DutyIdle && (!th.Complete || !th.InSystemCall || th.isAcquiring() && !launches) {
		return ""
	}
	return duty
}

func runsExitHandlers(frame report.Frame) bool {
	return frame.InSystemLibrary() && slices.Contains([]string{"exit", "quick_exit", "run_exit_handlers"}, frame.PublicName())
}
