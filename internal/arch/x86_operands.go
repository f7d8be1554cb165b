package arch

import (
	"corewalk/internal/mem"
)

// Operand is memory that an instruction uses.
type Operand struct {
	// Range starts at the operand, and may be longer.
	mem.Range
	Access Access
	// OnStack says that the address counts from the stack or frame pointer, for which x86 has a fault of its own.
	OnStack bool
}

// X86Operands returns the memory that the instruction at regs.PC uses, in the order of its use.
// It reports false if any address can't be told from the general registers.
func (c *CPU) X86Operands(memory *mem.Memory, regs *Regs) ([]Operand, bool) {
	code, err := c.codeAt(memory, regs.PC)
	var f x86Fields
	length, valid := f.read(code)
	if err != nil || !valid || f.segment || f.shortAddress {
		return nil, false
	}
	var operands []Operand
	if f.hasModRM && f.mod != modDirect {
		operand, ok := f.memoryOperand(regs, regs.PC.Add(length))
		if operand.Access = c.accessOf(code, regs, operand.Start); !ok || operand.Access == "" {
			return nil, false
		}
		operands = append(operands, operand)
	}
	known := true
	implied := func(reg Reg, offset mem.Offset, access Access) {
		base, ok := regs.Get(reg)
		operands, known = append(operands, Operand{mem.Span(base.Add(offset), 8), access, reg == RSP}), known && ok
	}
	switch op := f.opcode; {
	case f.table != mapOneByte:
	case op == 0xa4, op == 0xa5: // movs
		implied(RSI, 0, AccessRead)
		implied(RDI, 0, AccessWrite)
	case op == 0xa6, op == 0xa7: // cmps
		implied(RSI, 0, AccessRead)
		implied(RDI, 0, AccessRead)
	case op == 0xaa, op == 0xab: // stos
		implied(RDI, 0, AccessWrite)
	case op == 0xac, op == 0xad: // lods
		implied(RSI, 0, AccessRead)
	case op == 0xae, op == 0xaf: // scas
		implied(RDI, 0, AccessRead)
	case op&0xf8 == 0x50, op == 0xe8, op == 0xff && (f.selector == 2 || f.selector == 6): // push and call
		implied(RSP, -8, AccessWrite)
	}
	return operands, known
}

// memoryOperand works out the address that the ModRM byte describes. Next is that of the next instruction.
func (f *x86Fields) memoryOperand(regs *Regs, next mem.Addr) (operand Operand, known bool) {
	const widestLegacy, widestVector, generalRegisters = 16, 64, 16
	addr, known := mem.Addr(0), !f.hasScatteredOperand()
	add := func(number, scale byte) {
		value, ok := regs.Get(x86Reg(number % generalRegisters))
		addr, known = addr+value*mem.Addr(scale), known && ok && number < generalRegisters
	}
	if f.fixed {
		addr = next
	}
	if f.hasBase {
		add(f.rm, 1)
	}
	if f.scale != 0 {
		add(f.index, f.scale)
	}
	displacement, size := f.displacement, mem.Offset(widestLegacy)
	if f.vector {
		size = widestVector
	}
	// EVEX counts a short displacement in units that depend on the instruction.
	if f.hasEVEX && f.mod == 1 && displacement != 0 {
		displacement, known = displacement*16<<(f.evex>>5&3), known && f.usesWholeVector()
	}
	return Operand{Range: mem.Span(addr.Add(displacement), size), OnStack: f.hasBase && (f.rm == rmHasSIB || f.rm == rmNoBase)}, known
}

// hasScatteredOperand reports whether the instruction may leave out the first bytes of its operand, or reach beyond it.
func (f *x86Fields) hasScatteredOperand() bool {
	const maskRegister = 7
	return f.hasEVEX && f.evex&maskRegister != 0 ||
		f.table == map0F && oneOf(f.opcode, "\xa3\xab\xb3\xbb") || // tests of a bit in a string
		f.table == map0F38 && f.vector && oneOf(f.opcode, "\x2c\x2d\x2e\x2f\x8c\x8e\x90\x91\x92\x93\xa0\xa1\xa2\xa3") // masked moves, gathers
}

// usesWholeVector knows the moves and comparisons of which the C library's string functions are made.
func (f *x86Fields) usesWholeVector() bool {
	const broadcast = 0x10
	return f.evex&broadcast == 0 && (f.table == map0F && oneOf(f.opcode, "\x28\x29\x6f\x74\x75\x76\x7f\xda\xe7\xef") ||
		f.table == map0F && oneOf(f.opcode, "\x10\x11") && f.repeat == 0 ||
		f.table == map0F3A && oneOf(f.opcode, "\x1e\x1f\x25\x3e\x3f"))
}
