package model

import (
	"slices"

	"corewalk/internal/arch"
)

// Handling is what signal handlers had to do with a crash.
type Handling struct {
	// Delivery is empty unless the crash is a fault, and it is known where that went.
	Delivery Delivery
	// Handler is the program's function that got the fault, if that is known.
	Handler *Frame
	// Routine is set if the runtime provoked the fault on purpose, and its own handler did not get it.
	Routine RoutineFault
	// During is the signal in whose handler the code at fault ran. It is zero if there is none.
	During arch.Signal
	// Later lists the faults in the handlers of the first, in their order, and Beside those of other threads.
	Later, Beside []FurtherFault
	// SystemCall names the call for which a seccomp filter ended the process.
	SystemCall string
	// Shutdown is for a log, which has no stack of the thread that exits.
	Shutdown Shutdown
}

// Shutdown says that a runtime had been shut down. It is empty if it had not, or if that is not known.
type Shutdown string

// The kinds of shutdown.
const (
	ProcessEnding Shutdown = "process_ending"
	// RuntimeEnded is in a program that embeds the runtime, and may go on without it.
	RuntimeEnded Shutdown = "runtime_ended"
)

// Delivery says where the signal of a fault went.
type Delivery string

// The places that a fault can go.
const (
	DeliveredToRuntime Delivery = "runtime"
	// DeliveredToProgram is to a handler that is still running, and that has not passed the fault on to the runtime's.
	DeliveredToProgram Delivery = "program"
	// DeliveredAndReturned is to a handler of the program's that has returned. Only its traces can tell which.
	DeliveredAndReturned Delivery = "returned"
	// RaisedAgain says that a handler has sent the signal anew, and that the fault itself is not on record, as in a log.
	RaisedAgain Delivery = "raised_again"
	// NoHandler is the kernel's default, which it also takes if a fault is ignored.
	NoHandler Delivery = "none"
	// SignalBlocked is the same default, which the kernel takes whatever the handler.
	SignalBlocked Delivery = "blocked"
	// HeldByDebugger says that a debugger wrote the core before the kernel had chosen.
	HeldByDebugger Delivery = "debugger"
)

// RoutineFault is a fault that a runtime provokes on purpose, and that its handler recovers from.
type RoutineFault string

// The routine faults.
const (
	RoutineNullCheck   RoutineFault = "null_check"
	RoutineZeroDivisor RoutineFault = "zero_divisor"
	RoutinePoll        RoutineFault = "poll"
	RoutineStackCheck  RoutineFault = "stack_check"
	RoutineSafeRead    RoutineFault = "safe_read"
	RoutineCPUProbe    RoutineFault = "cpu_probe"
)

// FurtherFault is a fault besides the one that began a crash.
type FurtherFault struct {
	Cause  Cause
	Signal arch.Signal
	TID    int
	// Frames lists the call at fault and its nearest callers, up to the handler that it ran in.
	Frames []*Frame
	// Step is the part of the runtime's report that it broke off. A log tells that, and nothing else.
	Step string
	// Fatal says that it ended the process.
	Fatal bool
}

// Instigator returns another thread's fault in the program's native code, if the thread that crashed ran only the runtime's own code.
// That thread is then probably a victim. It needs the crashed thread's frames, and returns nil if there is no such fault.
func (c *Crash) Instigator() *FurtherFault {
	inProgram := func(f *Frame) bool { return f.Kind == FrameNative && f.Module != "" && !f.InPlatform() }
	if c.Thread == nil || c.Thread.AtFault == nil || !c.MayComeFromDamage() ||
		slices.ContainsFunc(c.Thread.Frames[*c.Thread.AtFault:], func(f *Frame) bool { return !f.InPlatform() }) {
		return nil
	}
	for i, fault := range c.Handling.Beside {
		if first := slices.IndexFunc(fault.Frames, func(f *Frame) bool { return inProgram(f) || f.Managed() }); first >= 0 && inProgram(fault.Frames[first]) {
			return &c.Handling.Beside[i]
		}
	}
	return nil
}
