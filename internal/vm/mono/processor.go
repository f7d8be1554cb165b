package mono

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/aot"
)

// processor is what Mono does differently on each CPU.
type processor interface {
	aot.CallTable
	// constants lists the fixed addresses that a short function uses.
	constants(memory *mem.Memory, function mem.Addr) []mem.Addr
	// register translates the JIT's number of a general register.
	register(number int) (arch.Reg, bool)
	// program completes the call frame information for one of Mono's unwind programs.
	program(instructions []byte) cfi.Program
	// context decodes a MonoContext, unless data is too short for one or lacks its pc.
	context(data mem.Slots) (arch.Regs, bool)
	// lastOfJitData returns the last few fields of a MonoJitTlsData, which follow five contexts.
	lastOfJitData(jitData mem.Addr) mem.Range
	// thrownFrom returns the wanted registers that a stub which throws has saved in its frame.
	thrownFrom(stub mem.Slots, wanted func(*arch.Regs) bool) (arch.Regs, bool)
	// delegateStub names the stub around pc that invokes a delegate, where the JIT keeps no record of those.
	delegateStub(memory *mem.Memory, pc mem.Addr) (name string, ok bool)
	// framedStub recognises a stub around pc that makes a frame, though the JIT keeps no record of it.
	framedStub(memory *mem.Memory, pc mem.Addr) (name string, extent mem.Range, ok bool)
	// callerBeyondProgram finds the caller where the unwind program would not.
	callerBeyondProgram(memory *mem.Memory, frame *unwind.Frame, at *site) (arch.Regs, bool)
	// clauseEntry decodes the start of a finally block or a filter.
	clauseEntry(memory *mem.Memory, start mem.Addr) (clauseEntry, bool)
	// clauseReturn returns the pc and sp to which a clause may return, for a frame of its method, which has count such clauses.
	clauseReturn(memory *mem.Memory, regs *arch.Regs, clause clauseEntry, count int) (pc, sp mem.Addr, ok bool)
	// earlierFault is redirection for a fault that the thread's data has forgotten. dispatch holds the frames that handle it.
	earlierFault(memory *mem.Memory, caller *arch.Regs, dispatch mem.Range) (arch.Regs, bool)
	// redirection recognises a native frame that no call made: Mono's signal handler has made the thread
	// resume in it, with caller as its made-up caller. threadData is the thread's MonoJitTlsData, or empty.
	redirection(memory *mem.Memory, caller *arch.Regs, threadData mem.Slots) (redirection, bool)
	// futex returns the word for which a thread in a futex system call waits, and whether it has a time limit.
	futex(regs *arch.Regs) (word mem.Addr, timed bool)
	// lastManagedFrame decodes a MonoLMF, the record that managed code leaves when it calls out.
	lastManagedFrame(memory *mem.Memory, record mem.Addr) (arch.Regs, bool)
}

// redirection is what a signal had interrupted when Mono's handler diverted the thread.
type redirection struct {
	interrupted arch.Regs
	// afterFault says that the handler was the one for SIGSEGV and SIGBUS, and resumeSP the stack pointer that it set.
	afterFault bool
	resumeSP   mem.Addr
}

// processorFor returns nil for a CPU on which Mono can't be read.
func processorFor(cpu *arch.CPU) processor {
	switch cpu.Name {
	case "amd64":
		return x86{cpu}
	case "arm64":
		return arm64{cpu}
	}
	return nil
}

// findContext returns the first MonoContext in data that is wanted.
func findContext(cpu processor, data mem.Slots, wanted func(*arch.Regs) bool) (arch.Regs, bool) {
	for i := range data.Len() {
		if regs, ok := cpu.context(data.From(i)); ok && wanted(&regs) {
			return regs, true
		}
	}
	return arch.Regs{}, false
}
