package arch

import (
	"strings"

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

func (x86) accessOf(code []byte, regs *Regs, addr mem.Addr) Access {
	var f x86Fields
	if _, ok := f.read(code); !ok {
		return ""
	}
	var writes bool
	switch f.table {
	case mapOneByte:
		writes = f.writesOneByte(regs, addr)
	case map0F:
		writes = f.writes0F()
	case map0F38:
		writes = f.writes0F38()
	case map0F3A: // extractions, and the conversion to half precision
		writes = oneOf(f.opcode, "\x14\x15\x16\x17\x19\x1b\x1d\x39\x3b")
	default:
		return ""
	}
	if writes {
		return AccessWrite
	}
	return AccessRead
}

func oneOf(opcode byte, opcodes string) bool { return strings.IndexByte(opcodes, opcode) >= 0 }

// writesOneByte counts an instruction that reads and then writes its operand as a write, as the CPU does.
func (f *x86Fields) writesOneByte(regs *Regs, addr mem.Addr) bool {
	const compare = 7
	sp, _ := regs.Get(RSP)
	switch op := f.opcode; {
	case op < 0x38: // arithmetic into memory
		return op&7 < 2
	case op == 0x80, op == 0x81, op == 0x83:
		return f.selector != compare
	case op == 0xa4, op == 0xa5: // movs does both, and reads first
		source, _ := regs.Get(RSI)
		return !mem.Span(source, 8).Contains(addr)
	case op >= 0xd8 && op <= 0xdf: // x87
		return op&1 == 1 && f.selector != 0 && f.selector != 4 && f.selector != 5
	case op == 0xf6, op == 0xf7: // not and neg
		return f.selector == 2 || f.selector == 3
	case op == 0xff && f.selector >= 2: // call, jmp and push read their operand, and may write the stack
		return addr == sp-8
	default:
		return op >= 0x50 && op <= 0x57 ||
			oneOf(op, "\x68\x6a\x86\x87\x88\x89\x8c\x8f\x9c\xa2\xa3\xaa\xab\xc0\xc1\xc6\xc7\xc8\xd0\xd1\xd2\xd3\xe8\xfe\xff")
	}
}

func (f *x86Fields) writes0F() bool {
	switch op := f.opcode; {
	case op == 0x7e: // with this prefix, movq loads
		return f.repeat != 0xf3
	case op >= 0x90 && op <= 0x9f: // setcc; or kmov
		return !f.vector || op == 0x91
	case op == 0xae: // fxsave, stmxcsr, xsave and xsaveopt
		return f.selector == 0 || f.selector == 3 || f.selector == 4 || f.selector == 6
	case op == 0xba: // bts, btr and btc
		return f.selector > 4
	case op == 0xc7: // all but xrstors
		return f.selector != 3
	default:
		return oneOf(op, "\x11\x13\x17\x29\x2b\x7f\xa4\xa5\xab\xac\xad\xb0\xb1\xb3\xbb\xc0\xc1\xc3\xd6\xe7\xf7")
	}
}

func (f *x86Fields) writes0F38() bool {
	if !f.vector { // movbe, where it is not crc32; and movdiri
		return f.opcode == 0xf1 && f.repeat == 0 || f.opcode == 0xf9
	}
	narrowing := f.repeat == 0xf3 && f.opcode >= 0x10 && f.opcode <= 0x35 && f.opcode&15 <= 5
	return narrowing || oneOf(f.opcode, "\x2e\x2f\x63\x8a\x8b\x8e\xa0\xa1\xa2\xa3") // masked, compressing and scattering stores
}
