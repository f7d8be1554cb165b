package mono

import (
	"slices"
	"strings"
	"sync"

	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

// Classify implements vm.Runtime.
func (rt *Runtime) Classify(call *model.Frame, module *process.Module) {
	if module != nil && rt.owns(module, call.Function) {
		call.Origin = model.OriginRuntime
	}
	if !call.Managed() {
		return
	}
	csharp.Classify(call)
	if call.Class == "System.Environment" && call.Function == "Exit" {
		call.Role = model.RoleExits
	}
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

// owns reports whether a native function is the runtime's. In a host program that links the runtime, only its name can tell.
func (rt *Runtime) owns(module *process.Module, function string) bool {
	if module != rt.engine.Process.Executable {
		return module == rt.engine.Module
	}
	return rt.isDriver() || module == rt.engine.Module && prefix.Any(function, "mono_", "monoeg_", "sgen_", "ves_icall_")
}

// driverTest returns a test of whether the executable is Mono's own, or one that mkbundle made. Those run mono_main, whose
// frame is among the oldest of the first thread. The stack is read at once, and the symbols only when they are needed.
func driverTest(e *engine.Engine, l *loader.Loader) func() bool {
	const searched = 64 << 10 // below the kernel's random bytes, which precede the arguments
	top := e.Process.Auxv[process.AuxRandom]
	var returns []mem.Addr
	for _, value := range e.Memory.Search().Words(mem.Range{Start: top - min(top, searched), End: top}) {
		if e.Module.Contains(value) {
			returns = append(returns, value)
		}
	}
	ranAssembly := l.Layout.LooseAssemblies != 0 || l.EntryAssembly() != nil
	return sync.OnceValue(func() bool {
		inMain := false
		for _, addr := range slices.Backward(returns) {
			symbol, _ := e.Module.SymbolAt(addr - 1)
			if symbol.Name == "mono_main" {
				return true
			}
			inMain = inMain || symbol.Name == "main"
		}
		// The stack or its names may be lost. Then what is left to go by is that the driver always runs an assembly.
		return !inMain && ranAssembly && e.Module == e.Process.Executable && (isMono(e.Module) || e.Module.Missing() != nil)
	})
}

// DutyOf implements vm.Runtime.
func (rt *Runtime) DutyOf(thread *model.Thread) model.Duty {
	frames := thread.Frames
	if threads.IsFinalizer(thread) && slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() }) {
		return model.DutyFinalizing
	}
	// After Main, the runtime calls the handlers of ProcessExit in each domain.
	if each := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Function == "mono_domain_foreach" }); each >= 0 &&
		slices.ContainsFunc(frames[:each], (*model.Frame).Managed) {
		return model.DutyExiting
	}
	// The collector's signal may have stopped the thread in its wait.
	if signal := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Kind == model.FrameSignal }); signal > 0 && vm.Calls(frames[:signal], "sigsuspend") {
		frames = frames[signal+1:]
	}
	switch {
	case thread.Main && thread.Err == nil && vm.Calls(frames, "mono_os_event_wait_multiple") && !slices.ContainsFunc(frames, (*model.Frame).Managed):
		return model.DutyReturned
	case !vm.RunsOnlyRuntime(frames) || !thread.Internal && thread.ID != 0 && !thread.Daemon:
		return ""
	// The finalizer is given its work through a semaphore, whose functions a stripped C library does not name.
	case threads.IsFinalizer(thread) && vm.Calls(frames, "pthread_cond_", "nanosleep", "clock_nanosleep", "read", "write", "wait", "poll"):
		return ""
	}
	return model.DutyIdle
}
