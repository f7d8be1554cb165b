package mono

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
)

// nullRange holds the addresses that Mono takes for a null reference: the first page.
const nullRange = 4096

// undoRedirection gives a caller its true registers. Mono's handler for faults returns at once, after
// making the thread "call" the code that throws or reports, so the stack has no signal frame. One is
// put back, unless the fault is how managed code raises an exception.
func (g *guide) undoRedirection(stack []unwind.Frame, caller *unwind.Frame, diverted redirection) []unwind.Frame {
	faked := caller.Regs
	*caller = unwind.Frame{Regs: diverted.interrupted, Interrupted: true, FoundBy: model.FoundBySignalContext}
	if !diverted.afterFault {
		return nil
	}
	context := g.kernelContext(diverted)
	if context == nil {
		context = &arch.SignalContext{Signal: g.unrecordedFault(stack, &diverted.interrupted)}
	}
	context.Interrupted = diverted.interrupted
	if g.raisesException(caller, context.Signal) {
		return nil
	}
	return []unwind.Frame{{Regs: faked, Signal: context, FoundBy: model.FoundByRuntime}}
}

// raisesException reports whether Mono answers a fault in a frame with an exception.
func (s *Snapshot) raisesException(frame *unwind.Frame, signal arch.Signal) bool {
	unit := s.code.At(frame.Regs.PC)
	if !signal.Fault || unit == nil || unit.Freed {
		return false
	}
	return signal.Name == "SIGFPE" || signal.Name == "SIGSEGV" && signal.HasAddr && signal.Addr < nullRange
}

func (g *guide) signalStack() mem.Range {
	if g.threadData.Len() == 0 {
		return mem.Range{}
	}
	const largest = 1 << 20
	r, field := g.memory.Reader(), g.thread.jitData.Add(jitDataSignalStack)
	start, size := r.Ptr(field), r.U32(field.Add(word))
	return mem.Span(start, mem.Offset(min(size, largest)))
}

// kernelContext finds the kernel's record of the fault, which is still on the signal stack as the handler left it.
func (g *guide) kernelContext(diverted redirection) *arch.SignalContext {
	cpu := g.process.CPU
	return g.recordedFault(func(context *arch.SignalContext) bool {
		sp, _ := context.Interrupted.Get(cpu.SP)
		fp, _ := context.Interrupted.Get(cpu.FP)
		want, _ := diverted.interrupted.Get(cpu.FP)
		return sp == diverted.resumeSP && fp == want
	})
}

// recordedFault returns the outermost of the kernel's records on the signal stack that is wanted, or nil.
func (g *guide) recordedFault(wanted func(*arch.SignalContext) bool) *arch.SignalContext {
	cpu, stack := g.process.CPU, g.signalStack()
	read := func(memory *mem.Memory, at mem.Addr) *arch.SignalContext {
		var regs arch.Regs
		regs.Set(cpu.SP, at)
		context, err := cpu.SignalContext(memory, &regs, 0)
		if err != nil || !context.Signal.Fault || !wanted(context) {
			return nil
		}
		return context
	}
	for at := stack.End.AlignDown(word); at > stack.Start; at = at.Add(-word) {
		if read(g.memory.Search(), at) != nil {
			return read(g.memory, at)
		}
	}
	return nil
}

// lostFault returns the signal frame of a fault in native code, for a walk that broke off in the code which
// reports it. Mono survives no such fault, so its traces are not ones that were left behind.
func (g *guide) lostFault(stack []unwind.Frame, reached mem.Addr) (frame unwind.Frame, ok bool) {
	if reached == 0 || g.system.Fatal == nil || slices.ContainsFunc(stack, func(f unwind.Frame) bool { return f.Code != nil }) {
		return frame, false
	}
	// The kernel's record must agree with the call that the handler faked, and that must still be on the stack.
	var diverted redirection
	context := g.recordedFault(func(context *arch.SignalContext) (found bool) {
		sp, _ := context.Interrupted.Get(g.process.CPU.SP)
		if sp <= reached || !g.thread.stack.Contains(sp) || !g.module.Contains(context.Interrupted.PC) {
			return false
		}
		_, diverted, found = g.nativeFaultAt(g.memory, sp, g.threadData)
		return found
	})
	if context != nil {
		frame = unwind.Frame{Regs: context.Interrupted, Signal: context, FoundBy: model.FoundByRuntime}
		context.Interrupted = diverted.interrupted
		return frame, true
	}
	// Without that record, only the handler's copy of the registers is proof enough.
	const largestReport = 256 << 10
	for sp := reached.AlignUp(word); sp < min(reached.Add(largestReport), g.thread.stack.End); sp = sp.Add(word) {
		if _, _, found := g.nativeFaultAt(g.memory.Search(), sp, mem.Slots{}); found {
			faked, diverted, found := g.nativeFaultAt(g.memory, sp, mem.Slots{})
			context = &arch.SignalContext{Signal: g.unrecordedFault(stack, &diverted.interrupted), Interrupted: diverted.interrupted}
			return unwind.Frame{Regs: faked, Signal: context, FoundBy: model.FoundByRuntime}, found
		}
	}
	return frame, false
}

// nativeFaultAt reports whether the word at sp is the return address of a call that the handler faked for native code.
func (g *guide) nativeFaultAt(memory *mem.Memory, sp mem.Addr, threadData mem.Slots) (faked arch.Regs, diverted redirection, found bool) {
	faked.PC, _ = memory.Slot(sp)
	faked.Set(g.process.CPU.SP, sp.Add(word))
	diverted, found = g.cpu.redirection(memory, &faked, threadData)
	return faked, diverted, found && diverted.afterFault && g.code.At(diverted.interrupted.PC) == nil
}
