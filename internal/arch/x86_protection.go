package arch

import "corewalk/internal/mem"

// ProtectionFault is why x86-64 refused an access with no address for the kernel to report.
type ProtectionFault struct {
	// Pointer is the value that is no address, unless the access was only Misaligned.
	Pointer    mem.Addr
	Misaligned bool
	// IsReturn says that Pointer is where the function was to return.
	IsReturn bool
}

// IsCanonical reports whether x86-64 takes a value for an address, with four levels of page tables.
func IsCanonical(value mem.Addr) bool { return int64(value)<<16>>16 == int64(value) }

// ProtectionFaultAt works out such a fault from the instruction at regs.PC. It reports false if that does not tell.
func (c *CPU) ProtectionFaultAt(memory *mem.Memory, regs *Regs) (ProtectionFault, bool) {
	const generalRegisters, ret = 16, 0xc3
	var f x86Fields
	code, err := c.codeAt(memory, regs.PC)
	if _, isX86 := c.family.(x86); !isX86 || err != nil {
		return ProtectionFault{}, false
	}
	length, valid := f.read(code)
	if !valid || f.segment || f.shortAddress {
		return ProtectionFault{}, false
	}
	register := func(number byte) mem.Addr {
		value, _ := regs.Get(x86Reg(number % generalRegisters))
		return value
	}
	var pointers []mem.Addr
	load := func(slot mem.Addr) {
		value, _ := memory.Ptr(slot)
		pointers = append(pointers, value)
	}
	jumps, returns := f.table == mapOneByte && f.opcode == 0xff && (f.selector == 2 || f.selector == 4), f.table == mapOneByte && f.opcode == ret
	switch {
	case returns:
		sp, _ := regs.Get(RSP)
		load(sp)
	case f.hasModRM && f.mod != modDirect:
		operand, known := f.memoryOperand(regs, regs.PC.Add(length))
		switch {
		case f.hasBase && !IsCanonical(register(f.rm)) && (!known || !IsCanonical(operand.Start)):
			pointers = append(pointers, register(f.rm))
		case !known:
		case !IsCanonical(operand.Start):
			pointers = append(pointers, operand.Start)
		case f.needsAlignment() && (operand.Start%16 != 0 || f.vector):
			return ProtectionFault{Misaligned: true}, operand.Start%64 != 0
		case jumps:
			load(operand.Start)
		}
	case jumps:
		pointers = append(pointers, register(f.rm))
	default:
		operands, _ := c.X86Operands(memory, regs)
		for _, operand := range operands {
			pointers = append(pointers, operand.Start)
		}
	}
	for _, pointer := range pointers {
		if !IsCanonical(pointer) {
			return ProtectionFault{Pointer: pointer, IsReturn: returns}, true
		}
	}
	return ProtectionFault{}, false
}

// needsAlignment knows the aligned moves and, without a vector prefix, the arithmetic on whole registers.
func (f *x86Fields) needsAlignment() bool {
	if f.table != map0F || f.repeat != 0 {
		return false
	}
	op := f.opcode
	return oneOf(op, "\x28\x29\x2b") || f.narrow && oneOf(op, "\x6f\x7f\xe7") ||
		!f.vector && (op >= 0x51 && op <= 0x5f && op != 0x5a || f.narrow && (op >= 0x60 && op <= 0x76 && op != 0x6e || op >= 0xd8 && op != 0xf7 && op != 0xff))
}
