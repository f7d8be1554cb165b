// Package abi holds the conventions of Mono's generated code and signal handlers that differ between CPUs.
package abi

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/aot"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/eglib"
)

const word = eglib.Word

// JITDataSize covers a MonoJitTlsData on x86-64.
const JITDataSize = 270 * word

// ABI is what Mono does differently on each CPU.
type ABI interface {
	aot.CallTable
	// Constants lists the fixed addresses that a short function uses.
	Constants(memory *mem.Memory, function mem.Addr) []mem.Addr
	// Register translates the JIT's number of a general register.
	Register(number int) (arch.Reg, bool)
	// Program completes the call frame information for one of Mono's unwind programs.
	Program(instructions []byte) cfi.Program
	// LastOfJITData returns the last few fields of a MonoJitTlsData, which follow five contexts.
	LastOfJITData(jitData mem.Addr) mem.Range
	// ThrownFrom returns the wanted registers that a stub which throws has saved in its frame.
	ThrownFrom(stub mem.Slots, wanted func(*arch.Regs) bool) (arch.Regs, bool)
	// DelegateStub names the stub around pc that invokes a delegate, where the JIT keeps no record of those.
	DelegateStub(memory *mem.Memory, pc mem.Addr) (name string, ok bool)
	// FramedStub recognises a stub around pc that makes a frame, though the JIT keeps no record of it.
	FramedStub(memory *mem.Memory, pc mem.Addr) (name string, extent mem.Range, ok bool)
	// CallerBeyondProgram finds the caller where the unwind program would not.
	CallerBeyondProgram(memory *mem.Memory, frame *unwind.Frame, unit *code.Unit) (arch.Regs, bool)
	// ClauseEntry decodes the start of a finally block or a filter.
	ClauseEntry(memory *mem.Memory, start mem.Addr) (ClauseEntry, bool)
	// ClauseReturn returns the pc and sp to which a clause may return, for a frame of its method, which has count such clauses.
	ClauseReturn(memory *mem.Memory, regs *arch.Regs, clause ClauseEntry, count int) (pc, sp mem.Addr, ok bool)
	// EarlierFault is Redirection for a fault that the thread's data has forgotten. dispatch holds the frames that handle it.
	EarlierFault(memory *mem.Memory, caller *arch.Regs, dispatch mem.Range) (arch.Regs, bool)
	// Redirection recognises a native frame that no call made: Mono's signal handler has made the thread
	// resume in it, with caller as its made-up caller. threadData is the thread's MonoJitTlsData, or empty.
	Redirection(memory *mem.Memory, caller *arch.Regs, threadData mem.Slots) (Redirection, bool)
	// LastManagedFrame decodes a MonoLMF, the record that managed code leaves when it calls out.
	LastManagedFrame(memory *mem.Memory, record mem.Addr) (arch.Regs, bool)
}

// Redirection is what a signal had interrupted when Mono's handler diverted the thread.
type Redirection struct {
	Interrupted arch.Regs
	// AfterFault says that the handler was the one for SIGSEGV and SIGBUS, and ResumeSP the stack pointer that it set.
	AfterFault bool
	ResumeSP   mem.Addr
}

// For returns nil for a CPU on which Mono can't be read.
func For(cpu *arch.CPU) ABI {
	switch cpu.Name {
	case "amd64":
		return x86{cpu}
	case "arm64":
		return arm64{cpu}
	}
	return nil
}

// ClauseCaller is the stub through which the runtime runs a finally block or a filter for an exception. It does
// so on top of the frames that threw, with the frame pointer of the clause's method. So the method's unwind
// program would skip them all.
const ClauseCaller = "call_filter"

// ClauseEntry is how a clause starts that ClauseCaller runs.
type ClauseEntry struct {
	start mem.Addr
	// The clause saves its way back at this offset from base: the stack pointer on x86-64, and the link register on arm64.
	base   arch.Reg
	offset mem.Offset
	// room is what it then takes from the stack for the arguments of its calls. Only arm64 needs that.
	room mem.Offset
}

// clauseThatSaves recognises a clause whose first instruction stores a register.
func clauseThatSaves(reg arch.Reg, cpu *arch.CPU, memory *mem.Memory, start mem.Addr) (ClauseEntry, bool) {
	in, _ := cpu.InstructionAt(memory, start)
	if effects := in.Effects(); len(effects) == 1 && effects[0].Op == arch.OpStore && effects[0].Reg == reg {
		return ClauseEntry{start: start, base: effects[0].Base, offset: effects[0].Offset}, true
	}
	return ClauseEntry{}, false
}

// Follower returns one that stays within some code, and accepts only a caller that has made a call.
func Follower(cpu *arch.CPU, memory *mem.Memory, within mem.Range) arch.Follower {
	return arch.Follower{CPU: cpu, Memory: memory, Within: within.Contains, Accept: func(caller *arch.Regs) bool {
		_, found, _ := cpu.CallBefore(memory, caller.PC)
		return found
	}}
}
