package callstack

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
)

// nullRange holds the addresses that Mono takes for a null reference: the first page.
const nullRange = 4096

// undoRedirection gives a caller its true registers. Mono's handler for faults returns at once, after
// making the thread "call" the code that throws or reports, so the stack has no signal frame. One is
// put back, unless the fault is how managed code raises an exception.
func (g *guide) undoRedirection(stack []unwind.Frame, caller *unwind.Frame, diverted abi.Redirection) []unwind.Frame {
	faked := caller.Regs
	*caller = unwind.Frame{Regs: diverted.Interrupted, Interrupted: true, FoundBy: model.FoundBySignalContext}
	if !diverted.AfterFault {
		return nil
	}
	context := g.kernelContext(diverted)
	if context == nil {
		context = &arch.SignalContext{Signal: g.unrecordedFault(stack, &diverted.Interrupted)}
	}
	context.Interrupted = diverted.Interrupted
	if g.RaisesException(caller, context.Signal) {
		return nil
	}
	return []unwind.Frame{{Regs: faked, Signal: context, FoundBy: model.FoundByRuntime}}
}

// RaisesException reports whether Mono answers a fault in a frame with an exception.
func (u *Unwinder) RaisesException(frame *unwind.Frame, signal arch.Signal) bool {
	unit := u.code.At(frame.Regs.PC)
	if !signal.Fault || unit == nil || unit.Freed {
		return false
	}
	return signal.Name == "SIGFPE" || signal.Name == "SIGSEGV" && signal.HasAddr && signal.Addr < nullRange
}

// kernelContext finds the kernel's record of the fault, which is still on the signal stack as the handler left it.
func (g *guide) kernelContext(diverted abi.Redirection) *arch.SignalContext {
	cpu := g.Process.CPU
	return g.recordedFault(func(context *arch.SignalContext) bool {
		sp, _ := context.Interrupted.Get(cpu.SP)
		fp, _ := context.Interrupted.Get(cpu.FP)
		want, _ := diverted.Interrupted.Get(cpu.FP)
		return sp == diverted.ResumeSP && fp == want
	})
}

// recordedFault returns the outermost of the kernel's records on the signal stack that is wanted, or nil.
func (g *guide) recordedFault(wanted func(*arch.SignalContext) bool) *arch.SignalContext {
	cpu, stack := g.Process.CPU, g.thread.SignalStack(g.Memory)
	read := func(memory *mem.Memory, at mem.Addr) *arch.SignalContext {
		var regs arch.Regs
		regs.Set(cpu.SP, at)
		context, err := cpu.SignalContext(memory, &regs, 0)
		if err != nil || !context.Signal.IsMemory() && !context.Signal.Fault || !wanted(context) {
			return nil
		}
		return context
	}
	for at := stack.End.AlignDown(word); at > stack.Start; at = at.Add(-word) {
		if read(g.Memory.Search(), at) != nil {
			return read(g.Memory, at)
		}
	}
	return nil
}

// lostFault returns the signal frame of a fault in native code, for a walk that broke off in the code which
// reports it. Mono survives no such fault, so its traces are not ones that were left behind.
func (g *guide) lostFault(stack []unwind.Frame, reached mem.Addr) (frame unwind.Frame, ok bool) {
	if reached == 0 || g.system.Fatal == nil || slices.ContainsFunc(stack, IsManaged) {
		return frame, false
	}
	// The kernel's record must agree with the call that the handler faked, and that must still be on the stack.
	var diverted abi.Redirection
	context := g.recordedFault(func(context *arch.SignalContext) (found bool) {
		sp, _ := context.Interrupted.Get(g.Process.CPU.SP)
		if !context.Signal.Fault || sp <= reached || !g.thread.Stack.Contains(sp) || !g.Module.Contains(context.Interrupted.PC) {
			return false
		}
		_, diverted, found = g.nativeFaultAt(g.Memory, sp, g.threadData)
		return found
	})
	if context != nil {
		frame = unwind.Frame{Regs: context.Interrupted, Signal: context, FoundBy: model.FoundByRuntime}
		context.Interrupted = diverted.Interrupted
		return frame, true
	}
	// Without that record, only the handler's copy of the registers is proof enough.
	const largestReport = 256 << 10
	for sp := reached.AlignUp(word); sp < min(reached.Add(largestReport), g.thread.Stack.End); sp = sp.Add(word) {
		if _, _, found := g.nativeFaultAt(g.Memory.Search(), sp, mem.Slots{}); found {
			faked, diverted, found := g.nativeFaultAt(g.Memory, sp, mem.Slots{})
			context = &arch.SignalContext{Signal: g.unrecordedFault(stack, &diverted.Interrupted), Interrupted: diverted.Interrupted}
			return unwind.Frame{Regs: faked, Signal: context, FoundBy: model.FoundByRuntime}, found
		}
	}
	return frame, false
}

// nativeFaultAt reports whether the word at sp is the return address of a call that the handler faked for native code.
func (g *guide) nativeFaultAt(memory *mem.Memory, sp mem.Addr, threadData mem.Slots) (faked arch.Regs, diverted abi.Redirection, found bool) {
	faked.PC, _ = memory.Slot(sp)
	faked.Set(g.Process.CPU.SP, sp.Add(word))
	diverted, found = g.ABI.Redirection(memory, &faked, threadData)
	return faked, diverted, found && diverted.AfterFault && g.code.At(diverted.Interrupted.PC) == nil
}

// Linux's number on x86-64, the only CPU on which Mono's handler returns before it reports a fault.
const sigBus = 7

const fixLostFault model.Fix = "`corewalk frame` shows the instruction and its registers; to catch the signal before Mono does, run the program under gdb"

// unrecordedFault works out a fault of which the signal stack has no record. SIGBUS shares the handler of
// SIGSEGV but not its stack; or else a later fault has overwritten the record, as when Mono's own
// backtrace goes astray. The registers at the fault survive, and the instruction says what it used them for.
func (g *guide) unrecordedFault(younger []unwind.Frame, regs *arch.Regs) arch.Signal {
	faulted := func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault }
	_, err := g.Memory.Slots(g.thread.SignalStack(g.Memory).End.Add(-word), 1)
	fatal := g.system.Fatal
	// Managed code may have faulted again, and recovered, in a filter or a finally block.
	overwritten := err != nil || slices.ContainsFunc(younger, faulted) || fatal != nil && fatal.Fault || g.code.At(regs.PC) != nil

	signal, found := g.Process.FaultOf(regs)
	switch {
	case found && (overwritten || signal.Number == sigBus):
	case overwritten:
		signal = arch.Signal{}
		g.loader.AddGap("the signal and address of the fault",
			model.Because("the kernel's record of it is gone, and the instruction does not show what it could not reach", fixLostFault))
	default:
		signal = arch.Signal{Number: sigBus}
		g.loader.AddGap("the address of the fault", model.Because("the runtime keeps none for a SIGBUS, and the instruction does not show it", fixLostFault))
	}
	signal.Name, signal.Fault = g.Process.CPU.LinuxSignalName(signal.Number), true
	return signal
}
