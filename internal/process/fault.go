package process

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// FaultOf returns the signal that an instruction of x86-64 must have raised, given that it raised SIGSEGV or SIGBUS. It has no name.
func (p *Process) FaultOf(regs *arch.Regs) (arch.Signal, bool) {
	const sigBus, sigSegv = 7, 11
	if p.CPU.Name != "amd64" {
		return arch.Signal{}, false
	}
	at := func(number int, addr mem.Addr, access arch.Access) arch.Signal {
		return arch.Signal{Number: number, Fault: true, Addr: addr, HasAddr: true, Access: access}
	}
	if !p.allows(regs.PC, arch.AccessExecute) {
		return at(sigSegv, regs.PC, arch.AccessExecute), true
	}
	operands, known := p.CPU.X86Operands(p.Memory, regs)
	if !known {
		return arch.Signal{}, false
	}
	var possible []arch.Signal
	for _, operand := range operands {
		switch {
		case operand.OnStack && !isCanonical(operand.Start):
			return at(sigBus, operand.Start, operand.Access), true
		case !p.allows(operand.Start, operand.Access):
			return at(sigSegv, operand.Start, operand.Access), true
		}
		mapping, _ := p.MappingAt(operand.Start)
		if operand.End > mapping.End && !p.allows(mapping.End, operand.Access) {
			possible = append(possible, at(sigSegv, mapping.End, operand.Access))
		}
		// A page of a file is a bus error if the file has no such page, or can't be read.
		if mapping.Path != "" && p.ModuleAt(operand.Start) == nil {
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

func (p *Process) allows(addr mem.Addr, access arch.Access) bool {
	mapping, _ := p.MappingAt(addr)
	switch access {
	case arch.AccessExecute:
		return mapping.Execute
	case arch.AccessWrite:
		return mapping.Write
	default:
		return mapping.Read || mapping.Write
	}
}
