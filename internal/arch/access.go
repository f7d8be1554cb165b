package arch

import (
	"encoding/binary"
	"strings"

	"corewalk/internal/mem"
)

// accessDecoder is a family that can tell from an instruction how it used an address.
type accessDecoder interface {
	accessOf(code []byte, regs *Regs, addr mem.Addr) Access
}

// AccessOf tells what the instruction at regs.PC tried to do to addr. The kernel tells that to a
// signal handler, but leaves it out of a core. The result is empty if it can't be told.
func (c *CPU) AccessOf(memory *mem.Memory, regs *Regs, addr mem.Addr) Access {
	if addr == regs.PC {
		return AccessExecute
	}
	decoder, ok := c.family.(accessDecoder)
	code, err := memory.Bytes(regs.PC, c.maxInstruction)
	if err != nil { // the instruction may be the last of its mapping
		code, err = memory.Source.View(regs.PC, c.maxInstruction)
	}
	if !ok || err != nil {
		return ""
	}
	return decoder.accessOf(code, regs, addr)
}

func (x86) accessOf(code []byte, regs *Regs, addr mem.Addr) Access {
	c := mem.NewCursor(code, binary.LittleEndian)
	var f x86Fields
	f.readOpcode(c)
	if !f.readOperands(c) || c.Err() != nil {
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
