package mono

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// nullRange holds the addresses that Mono takes for a null reference: the first page.
const nullRange = 4096

// undoRedirection gives a caller its true registers. Mono's handler for faults returns at once, after
// making the thread "call" the code that throws or reports, so the stack has no signal frame. One is
// put back, unless the fault is how managed code raises an exception.
func (g *guide) undoRedirection(stack []unwind.Frame, caller *unwind.Frame, diverted redirection) []unwind.Frame {
	faked := caller.Regs
	*caller = unwind.Frame{Regs: diverted.interrupted, Interrupted: true, FoundBy: report.FoundBySignalContext}
	if !diverted.afterFault {
		return nil
	}
	context := g.kernelContext(diverted)
	if context == nil {
		context = &arch.SignalContext{Signal: g.unrecordedFault(stack)}
	}
	context.Interrupted = diverted.interrupted
	if g.raisesException(caller, context.Signal) {
		return nil
	}
	return []unwind.Frame{{Regs: faked, Signal: context, FoundBy: report.FoundByRuntime}}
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
// reports it. The kernel's record must agree with the call that the handler faked, and that must still be
// on the stack. Mono survives no such fault, so the record is not one that was left behind.
func (g *guide) lostFault(stack []unwind.Frame, reached mem.Addr) (frame unwind.Frame, ok bool) {
	if reached == 0 || g.system.Fatal == nil || slices.ContainsFunc(stack, func(f unwind.Frame) bool { return f.Code != nil }) {
		return frame, false
	}
	cpu := g.process.CPU
	var diverted redirection
	context := g.recordedFault(func(context *arch.SignalContext) (found bool) {
		sp, _ := context.Interrupted.Get(cpu.SP)
		if sp <= reached || !g.thread.stack.Contains(sp) || !g.module.Contains(context.Interrupted.PC) {
			return false
		}
		caller := arch.Regs{PC: g.memory.Reader().Ptr(sp)}
		caller.Set(cpu.SP, sp.Add(word))
		diverted, found = g.cpu.redirection(g.memory, &caller, g.threadData)
		return found && diverted.afterFault && g.code.At(diverted.interrupted.PC) == nil
	})
	if context == nil {
		return frame, false
	}
	frame = unwind.Frame{Regs: context.Interrupted, Signal: context, FoundBy: report.FoundByRuntime}
	context.Interrupted = diverted.interrupted
	return frame, true
}

// unrecordedFault names a fault that left nothing on the signal stack. SIGBUS shares the handler of
// SIGSEGV but not its stack; or else a later fault has overwritten the record, and it could be either.
func (g *guide) unrecordedFault(younger []unwind.Frame) arch.Signal {
	const busError = 7
	faulted := func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault }
	_, err := g.memory.Slots(g.signalStack().End.Add(-word), 1)
	if fatal := g.system.Fatal; err != nil || slices.ContainsFunc(younger, faulted) || fatal != nil && fatal.Fault {
		return arch.Signal{Fault: true}
	}
	return arch.Signal{Number: busError, Name: g.process.CPU.LinuxSignalName(busError), Fault: true}
}
