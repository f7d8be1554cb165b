package mono

import (
	"errors"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
)

// Linux's numbers on x86-64, the only CPU on which Mono's handler returns before it reports a fault.
const (
	sigBus  = 7
	sigSegv = 11
)

// unrecordedFault works out a fault of which the signal stack has no record. SIGBUS shares the handler of
// SIGSEGV but not its stack; or else a later fault has overwritten the record, as when Mono's own
// backtrace goes astray. The registers at the fault survive, and the instruction says what it used them for.
func (g *guide) unrecordedFault(younger []unwind.Frame, regs *arch.Regs) arch.Signal {
	faulted := func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault }
	_, err := g.memory.Slots(g.signalStack().End.Add(-word), 1)
	fatal := g.system.Fatal
	// Managed code may have faulted again, and recovered, in a filter or a finally block.
	overwritten := err != nil || slices.ContainsFunc(younger, faulted) || fatal != nil && fatal.Fault || g.code.At(regs.PC) != nil

	signal, found := g.faultOf(regs)
	switch {
	case found && (overwritten || signal.Number == sigBus):
	case overwritten:
		signal = arch.Signal{}
		g.lose("the signal and address of the fault",
			errors.New("the kernel's record of it is gone, and the instruction does not show what it could not reach"))
	default:
		signal = arch.Signal{Number: sigBus}
		g.lose("the address of the fault", errors.New("the runtime keeps none for a SIGBUS, and the instruction does not show it"))
	}
	signal.Name, signal.Fault = g.process.CPU.LinuxSignalName(signal.Number), true
	return signal
}

// faultOf returns the signal that an instruction must have raised, given that it raised SIGSEGV or SIGBUS.
func (s *Snapshot) faultOf(regs *arch.Regs) (arch.Signal, bool) {
	at := func(number int, addr mem.Addr, access arch.Access) arch.Signal {
		return arch.Signal{Number: number, Addr: addr, HasAddr: true, Access: access}
	}
	if !s.allows(regs.PC, arch.AccessExecute) {
		return at(sigSegv, regs.PC, arch.AccessExecute), true
	}
	operands, known := s.process.CPU.X86Operands(s.memory, regs)
	if !known {
		return arch.Signal{}, false
	}
	var possible []arch.Signal
	for _, operand := range operands {
		switch {
		case operand.OnStack && !isCanonical(operand.Start):
			return at(sigBus, operand.Start, operand.Access), true
		case !s.allows(operand.Start, operand.Access):
			return at(sigSegv, operand.Start, operand.Access), true
		}
		mapping, _ := s.process.MappingAt(operand.Start)
		if operand.End > mapping.End && !s.allows(mapping.End, operand.Access) {
			possible = append(possible, at(sigSegv, mapping.End, operand.Access))
		}
		// A page of a file is a bus error if the file has no such page, or can't be read.
		if mapping.Path != "" && s.process.ModuleAt(operand.Start) == nil {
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

func (s *Snapshot) allows(addr mem.Addr, access arch.Access) bool {
	mapping, _ := s.process.MappingAt(addr)
	switch access {
	case arch.AccessExecute:
		return mapping.Execute
	case arch.AccessWrite:
		return mapping.Write
	default:
		return mapping.Read || mapping.Write
	}
}
