package crash

import (
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// RunsOwnCode implements vm.CrashReader.
func (d *Diagnoser) RunsOwnCode(frame unwind.Frame) bool { return d.InRuntime(&frame) }

// Routine implements vm.CrashReader.
func (d *Diagnoser) Routine(crash *vm.Crash) model.RoutineFault {
	switch frames := crash.Stack.Frames; {
	case crash.Frame >= len(frames) || !frames[crash.Frame].Interrupted || !d.unwinder.RaisesException(&frames[crash.Frame], crash.Signal):
		return ""
	case crash.Signal.IsFloatTrap():
		return ""
	case crash.Signal.IsMemory():
		return model.RoutineNullCheck
	default:
		return model.RoutineZeroDivisor
	}
}
