package mono

import (
	"slices"
	"strings"

	"corewalk/internal/lang/csharp"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// Classify implements vm.Runtime.
func (rt *Runtime) Classify(call *model.Frame, module *process.Module) {
	if module == rt.module {
		call.Origin = model.OriginRuntime
	}
	if !call.Managed() {
		return
	}
	csharp.Classify(call)
	call.Primitive = call.Primitive || call.Wrapper != ""
	switch helper, generated := strings.CutPrefix(call.Function, "__icall_wrapper_"); {
	case !generated:
	case strings.Contains(helper, "monitor_enter"), strings.Contains(helper, "monitor_try_enter"):
		call.Alias, call.Role, call.Primitive = "Monitor.Enter", model.RoleTakesLock, false
	case strings.Contains(helper, "class_init"):
		call.Alias, call.Role, call.Primitive = "a class's initialisation", model.RoleAwaitsResult, false
	default:
		call.Role = model.RoleGlue
	}
}

// DutyOf implements vm.Runtime.
func (rt *Runtime) DutyOf(thread *model.Thread) model.Duty {
	frames := thread.Frames
	if isFinalizer(thread) && slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() }) {
		return model.DutyFinalizing
	}
	// The collector's signal may have stopped the thread in its wait.
	if signal := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Kind == model.FrameSignal }); signal > 0 && vm.Calls(frames[:signal], "sigsuspend") {
		frames = frames[signal+1:]
	}
	switch {
	case !vm.RunsOnlyRuntime(frames) || !thread.Internal && thread.ID != 0 && !thread.Daemon:
		return ""
	// The finalizer is given its work through a semaphore, whose functions a stripped C library does not name.
	case isFinalizer(thread) && vm.Calls(frames, "pthread_cond_", "nanosleep", "clock_nanosleep", "read", "write", "wait", "poll"):
		return ""
	}
	return model.DutyIdle
}
