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
	if len(g.threadData) == 0 {
		return mem.Range{}
	}
	const largest = 1 << 20
	start, size := g.process.CPU.Word(g.threadData[jitDataSignalStack:]), g.memory.Order.Uint32(g.threadData[jitDataSignalStack+word:])
	return mem.Span(start, mem.Offset(min(size, largest)))
}

// kernelContext finds the kernel's record of the fault, which is still on the signal stack as the handler left it.
func (g *guide) kernelContext(diverted redirection) *arch.SignalContext {
	cpu, stack := g.process.CPU, g.signalStack()
	matches := func(memory *mem.Memory, at mem.Addr) *arch.SignalContext {
		var regs arch.Regs
		regs.Set(cpu.SP, at)
		context, err := cpu.SignalContext(memory, &regs, 0)
		if err != nil || !context.Signal.Fault {
			return nil
		}
		sp, _ := context.Interrupted.Get(cpu.SP)
		fp, _ := context.Interrupted.Get(cpu.FP)
		if want, _ := diverted.interrupted.Get(cpu.FP); sp != diverted.resumeSP || fp != want {
			return nil
		}
		return context
	}
	for at := stack.End.AlignDown(word); at > stack.Start; at = at.Add(-word) {
		if matches(g.memory.Search(), at) != nil {
			return matches(g.memory, at)
		}
	}
	return nil
}

// unrecordedFault names a fault that left nothing on the signal stack. SIGBUS shares the handler of
// SIGSEGV but not its stack; or else a later fault has overwritten the record, and it could be either.
func (g *guide) unrecordedFault(younger []unwind.Frame) arch.Signal {
	const busError = 7
	faulted := func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault }
	_, err := g.memory.Bytes(g.signalStack().End.Add(-word), int(word))
	if fatal := g.system.Fatal; err != nil || slices.ContainsFunc(younger, faulted) || fatal != nil && fatal.Fault {
		return arch.Signal{Fault: true}
	}
	return arch.Signal{Number: busError, Name: g.process.CPU.LinuxSignalName(busError), Fault: true}
}
