package arch

import (
	"corewalk/internal/mem"
)

// What each opcode writes, sixteen opcodes to a row:
//
//	.  no general register     R  the ModRM register    M  the ModRM operand    X  both
//	O  the opcode's register   A  rax                   D  rax and rdx          S  string registers
//
// A small letter stands for a byte operand. The instructions that interpret knows by name are not listed.
const (
	x86OneByteWrites = "" +
		"mMrRAA..mMrRAA.." + "mMrRAA..mMrRAA.." + "mMrRAA..mMrRAA.." + "mMrRAA.........." +
		"................" + "................" + "...R.....R.RSSSS" + "................" +
		"mM.M..xXmMrRMR.." + "........AD.....A" + "AA..SSSS..SSSSSS" + "ooooooooOOOOOOOO" +
		"mM....mM.....A.." + "mMmM...A.......A" + "SSS.AA......AA.." + "......mM......mM"
	x86TwoByteWrites = "" +
		"MSRR.S.........." + "................" + "MM..........RR.." + ".DDD............" +
		"RRRRRRRRRRRRRRRR" + "R..............." + "................" + "..............M." +
		"................" + "mmmmmmmmmmmmmmmm" + "..S.MM.....MMM.R" + "mMRMRRRRR.MMRRRR" +
		"xX...R.MOOOOOOOO" + ".......R........" + "................" + "................"
)

// x86Reg translates a register's number in an encoding to its DWARF number.
func x86Reg(number byte) Reg {
	if number >= 16 {
		return RegUnknown
	}
	return [16]Reg{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15}[number]
}

func (f *x86Fields) interpret(in *Instruction, next mem.Addr) {
	if !f.vector && (f.controlFlow(in, next) || f.table == mapOneByte && (f.stackOp(in) || f.wordOp(in))) {
		return
	}
	f.clobber(in, f.writes())
	in.Clobbers |= f.alsoWrites()
}

func (f *x86Fields) controlFlow(in *Instruction, next mem.Addr) bool {
	// Opcodes of the 0F map are written 0x1nn here.
	switch op := int(f.table)<<8 | int(f.opcode); {
	case op&^15 == 0x70, op&^15 == 0x180, op == 0xe3, op == 0xc7 && f.selector == 7: // xbegin
		in.Flow, in.Target = FlowBranch, next.Add(f.immediate)
	case op >= 0xe0 && op <= 0xe2: // loop
		in.Flow, in.Target, in.Clobbers = FlowBranch, next.Add(f.immediate), setOf(RCX)
	case op == 0xe8:
		in.Flow, in.Target = FlowCall, next.Add(f.immediate)
	case op == 0xe9, op == 0xeb:
		in.Flow, in.Target = FlowJump, next.Add(f.immediate)
	case op == 0xff && f.selector == 2:
		in.Flow = FlowCall
	case op == 0xff && f.selector == 4:
		in.Flow, in.TailCall = FlowJump, f.fixed
	case op == 0xc2, op == 0xc3:
		in.Flow = FlowReturn
		in.add(OpLoad, RegReturn, RSP, 0)
		in.add(OpMove, RSP, RSP, 8+f.immediate)
	case op == 0xca, op == 0xcb, op == 0xcc, op == 0xcf, op == 0xf1, op == 0xf4, // far returns, int3, hlt
		op == 0x10b, op == 0x1b9, op == 0x1ff, op == 0xff && f.selector&1 == 1 && f.selector > 1: // ud2, far jumps
		in.Flow = FlowStop
	case op == 0x90 && f.baseHigh == 0 && f.repeat == 0, op == 0x11f:
		in.Flow = FlowPadding
	case op == 0x1a0, op == 0x1a8: // fs and gs
		f.push(in, RegUnknown)
	case op == 0x1a1, op == 0x1a9:
		f.pop(in, RegUnknown)
	default:
		return false
	}
	return true
}

func (f *x86Fields) stackOp(in *Instruction) bool {
	switch op := f.opcode; {
	case op&^7 == 0x50:
		f.push(in, x86Reg(op&7|f.baseHigh))
	case op&^7 == 0x58:
		f.pop(in, x86Reg(op&7|f.baseHigh))
	case op == 0xff && f.selector == 6 && f.mod == modDirect:
		f.push(in, x86Reg(f.rm))
	case op == 0x8f && f.mod == modDirect:
		f.pop(in, x86Reg(f.rm))
	case op == 0x68, op == 0x6a, op == 0x9c, op == 0xff && f.selector == 6:
		f.push(in, RegUnknown)
	case op == 0x9d, op == 0x8f:
		f.pop(in, RegUnknown)
		f.clobber(in, 'M')
	case op == 0xc9: // leave
		in.add(OpMove, RSP, RBP, 8)
		in.add(OpLoad, RBP, RSP, -8)
	case op == 0xc8 && f.selector == 0: // enter
		in.add(OpStore, RBP, RSP, -8)
		in.add(OpMove, RBP, RSP, -8)
		in.add(OpMove, RSP, RSP, -8-f.immediate)
	case op == 0xc8:
		in.Clobbers = setOf(RSP, RBP)
	default:
		return false
	}
	return true
}

func (f *x86Fields) push(in *Instruction, reg Reg) {
	if f.narrow && !f.wide {
		in.add(OpMove, RSP, RSP, -2)
		return
	}
	in.add(OpStore, reg, RSP, -8)
	in.add(OpMove, RSP, RSP, -8)
}

func (f *x86Fields) pop(in *Instruction, reg Reg) {
	if f.narrow && !f.wide {
		in.add(OpMove, RSP, RSP, 2)
		in.Clobbers = setOf(reg)
		return
	}
	in.add(OpMove, RSP, RSP, 8)
	in.add(OpLoad, reg, RSP, -8)
}

// wordOp covers the 64-bit moves and the arithmetic with constants that build and remove frames.
func (f *x86Fields) wordOp(in *Instruction) bool {
	const add, and, sub = 0, 4, 5
	reg, rm, direct := x86Reg(f.reg), x86Reg(f.rm), f.mod == modDirect
	constant := direct && (f.opcode == 0x81 || f.opcode == 0x83)
	switch op := f.opcode; {
	case !f.wide:
		return false
	case op == 0x89 && direct:
		in.add(OpMove, rm, reg, 0)
	case op == 0x8b && direct:
		in.add(OpMove, reg, rm, 0)
	case op == 0x89 && f.plain:
		in.add(OpStore, reg, rm, f.displacement)
	case op == 0x8b && f.plain:
		in.add(OpLoad, reg, rm, f.displacement)
	case op == 0x8d && f.plain:
		in.add(OpMove, reg, rm, f.displacement)
	case constant && f.selector == add:
		in.add(OpMove, rm, rm, f.immediate)
	case constant && f.selector == sub:
		in.add(OpMove, rm, rm, -f.immediate)
	case constant && f.selector == and:
		in.add(OpAnd, rm, rm, f.immediate)
	default:
		return false
	}
	return true
}

// writes returns the letter for what the instruction writes.
func (f *x86Fields) writes() byte {
	op := f.opcode
	switch f.table {
	case mapOneByte:
		return f.oneByteWrites()
	case map0F, mapHalf:
		return f.twoByteWrites()
	case map0F38:
		if op == 0xf1 && f.repeat == 0 { // movbe to memory
			return 'M'
		}
		if op >= 0xf0 && op <= 0xf7 && op != 0xf3 { // crc32, adcx and the bit manipulation set
			return 'R'
		}
	case map0F3A:
		switch {
		case op >= 0x14 && op <= 0x17: // extracts
			return 'M'
		case op == 0x61 || op == 0x63: // string comparisons
			return 'S'
		case op == 0xf0: // rorx
			return 'R'
		}
	}
	return '.'
}

func (f *x86Fields) oneByteWrites() byte {
	switch op, test := f.opcode, f.opcode|1 == 0xf7; {
	case op >= 0x80 && op <= 0x83 && f.selector == 7, // cmp
		test && f.selector < 2,
		op == 0xc6 && f.selector == 7, // xabort
		op == 0x90 && f.baseHigh == 0: // pause
		return '.'
	case test && f.selector >= 4: // mul and div
		return 'D'
	case op&^7 == 0x90: // xchg with rax
		return 'O'
	}
	return x86OneByteWrites[f.opcode]
}

func (f *x86Fields) twoByteWrites() byte {
	op := f.opcode
	switch {
	case op == 0x7e && f.repeat != 0, op == 0xba && f.selector == 4: // movq between vectors; bt
		return '.'
	case f.vector && (op == 0x93 || op|1 == 0x79 && f.repeat != 0): // kmov; conversions to unsigned
		return 'R'
	case f.vector && op != 0x2c && op != 0x2d && op != 0x50 && op != 0x7e && op != 0xc5 && op != 0xd7:
		return '.'
	case f.repeat == 0xf3 && f.mod == modDirect && (op == 0xae && f.selector < 2 || op == 0x1e && f.selector == 1):
		return 'M' // rdfsbase, rdssp
	}
	return x86TwoByteWrites[op]
}

// alsoWrites returns the registers that change besides the one that writes names.
func (f *x86Fields) alsoWrites() RegSet {
	switch op := int(f.table)<<8 | int(f.opcode); {
	case f.table == mapAPX, f.table >= mapXOP8 && f.table != mapXOP8 && f.opcode < 0x20:
		return ^RegSet(0)
	case f.vector && (op == 0x2f3 || op == 0x2f6): // blsr, mulx
		return setOf(x86Reg(f.third))
	case f.vector:
	case op > 0x90 && op <= 0x97, op == 0x90 && f.baseHigh != 0, op|1 == 0x1b1: // xchg, cmpxchg
		return setOf(RAX)
	case op == 0x1c7: // cmpxchg16b
		return setOf(RAX, RDX)
	case op == 0x1a2: // cpuid
		return setOf(RBX)
	case op == 0x105: // syscall
		return setOf(R11)
	}
	return 0
}

func (f *x86Fields) clobber(in *Instruction, letter byte) {
	register := func(number byte) {
		if letter >= 'a' && !f.hasREX { // 4 to 7 mean ah, ch, dh and bh
			number &= 3
		}
		in.Clobbers |= setOf(x86Reg(number))
	}
	const lowerCase = 'a' - 'A'
	kind := letter &^ lowerCase
	if kind == 'R' || kind == 'X' {
		register(f.reg)
	}
	switch {
	case (kind == 'M' || kind == 'X') && f.mod == modDirect:
		register(f.rm)
	case (kind == 'M' || kind == 'X') && f.plain && !f.vector:
		in.add(OpStore, RegUnknown, x86Reg(f.rm), f.displacement)
	case kind == 'O':
		register(f.opcode&7 | f.baseHigh)
	case kind == 'A':
		in.Clobbers |= setOf(RAX)
	case kind == 'D':
		in.Clobbers |= setOf(RAX, RDX)
	case kind == 'S':
		in.Clobbers |= setOf(RAX, RCX, RDX, RSI, RDI)
	}
}
