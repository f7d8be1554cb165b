package callstack

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
)

// Linux's numbers on x86-64, the only CPU on which Mono's handler returns before it reports a fault.
const (
	sigBus  = 7
	sigSegv = 11
)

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

	signal, found := g.faultOf(regs)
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

// faultOf returns the signal that an instruction must have raised, given that it raised SIGSEGV or SIGBUS.
func (u *Unwinder) faultOf(regs *arch.Regs) (arch.Signal, bool) {
	at := func(number int, addr mem.Addr, access arch.Access) arch.Signal {
		return arch.Signal{Number: number, Addr: addr, HasAddr: true, Access: access}
	}
	if !u.allows(regs.PC, arch.AccessExecute) {
		return at(sigSegv, regs.PC, arch.AccessExecute), true
	}
	operands, known := u.Process.CPU.X86Operands(u.Memory, regs)
	if !known {
		return arch.Signal{}, false
	}
	var possible []arch.Signal
	for _, operand := range operands {
		switch {
		case operand.OnStack && !isCanonical(operand.Start):
			return at(sigBus, operand.Start, operand.Access), true
		case !u.allows(operand.Start, operand.Access):
			return at(sigSegv, operand.Start, operand.Access), true
		}
		mapping, _ := u.Process.MappingAt(operand.Start)
		if operand.End > mapping.End && !u.allows(mapping.End, operand.Access) {
			possible = append(possible, at(sigSegv, mapping.End, operand.Access))
		}
		// A page of a file is a bus error if the file has no such page, or can't be read.
		if mapping.Path != "" && u.Process.ModuleAt(operand.Start) == nil {
			possible = append(possible, at(sigBus, operand.Start, operand.Access))
		}
	}
	if len(possible) == 1 {
		return possible[0], true
	}
	return arch.Signal{}, false
}

// isCanonical reports whether x86-64 takes a value for an address at all.
func isCanonical(addr mem.Addr) bool { return addr>>47 == 0 || int64(addr)>>47 == -1 }

func (u *Unwinder) allows(addr mem.Addr, access arch.Access) bool {
	mapping, _ := u.Process.MappingAt(addr)
	switch access {
	case arch.AccessExecute:
		return mapping.Execute
	case arch.AccessWrite:
		return mapping.Write
	default:
		return mapping.Read || mapping.Write
	}
}
