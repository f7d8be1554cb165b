package arch

import (
	"encoding/binary"
	"math/bits"

	"corewalk/internal/mem"
)

// word32 is an instruction of a CPU whose instructions all have 32 bits.
type word32 uint32

func (w word32) is(mask, value uint32) bool { return uint32(w)&mask == value }

func (w word32) field(lowest, width int) uint32 { return uint32(w) >> lowest & (1<<width - 1) }

func (w word32) flag(bit int) bool { return w.field(bit, 1) == 1 }

func (w word32) signed(lowest, width int) mem.Offset {
	return mem.Offset(int32(w) << (32 - lowest - width) >> (32 - width))
}

// reg reads a register field. On arm64, that is one in which 31 means sp.
func (w word32) reg(lowest int) Reg { return Reg(w.field(lowest, 5)) }

// arm64Value reads a register field in which 31 means zero.
func arm64Value(w word32, lowest int) Reg {
	if reg := w.reg(lowest); reg != XSP {
		return reg
	}
	return RegUnknown
}

// The positions of register fields.
const arm64Rd, arm64Rn, arm64Rt2, arm64Rm = 0, 5, 10, 16

// decode follows the encoding index of the Arm Architecture Reference Manual, chapter C4.
func (arm64) decode(code []byte, pc mem.Addr) (Instruction, bool) {
	if len(code) < 4 || pc%4 != 0 {
		return Instruction{}, false
	}
	w, in := word32(binary.LittleEndian.Uint32(code)), Instruction{Len: 4}
	switch {
	case w.is(0x1c000000, 0x14000000):
		arm64Control(w, &in, pc)
	case w.is(0x0a000000, 0x08000000):
		arm64Transfer(w, &in)
	case w.is(0x1c000000, 0x10000000), w.is(0x0e000000, 0x0a000000):
		arm64Integer(w, &in)
	case w.is(0x5f20fc00, 0x1e200000) && w.field(16, 3) != 2 && w.field(16, 3) != 3 && w.field(16, 3) != 7, // from a float
		w.is(0x5f3e0000, 0x1e180000), // to fixed point
		w.is(0xbfe0ec00, 0x0e002c00): // smov, umov
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	case w.is(0xffa0f800, 0x04205000): // addvl, addpl
		in.Clobbers = setOf(w.reg(arm64Rd))
	case w.is(0xffff0000, 0):
		in.Flow = FlowStop
	}
	return in, true
}

func arm64Control(w word32, in *Instruction, pc mem.Addr) {
	switch {
	case w.is(0x7c000000, 0x14000000): // b, bl
		if in.Flow, in.Target = FlowJump, pc.Add(4*w.signed(0, 26)); w.flag(31) {
			in.Flow = FlowCall
		}
	case w.is(0x7e000000, 0x34000000), w.is(0xff000000, 0x54000000): // cbz, b.cond
		in.Flow, in.Target = FlowBranch, pc.Add(4*w.signed(5, 19))
	case w.is(0x7e000000, 0x36000000): // tbz
		in.Flow, in.Target = FlowBranch, pc.Add(4*w.signed(5, 14))
	case w.is(0xfefff000, 0xd63f0000): // blr, with or without authentication
		in.Flow = FlowCall
	case w.is(0xfefff000, 0xd61f0000): // br; the calling convention keeps x16 and x17 for veneers
		in.Flow, in.TailCall = FlowJump, w.reg(arm64Rn)|1 == 17
	case w.is(0xfffffc1f, 0xd65f0000):
		in.Flow = FlowReturn
		in.add(OpMove, RegReturn, w.reg(arm64Rn), 0)
	case w.is(0xfffffbff, 0xd65f0bff): // retaa, retab
		in.Flow = FlowReturn
		in.add(OpMove, RegReturn, X30, 0)
	case w.is(0xffe0001f, 0xd4000001): // svc
		in.Clobbers = setOf(0)
	case w.is(0xff000000, 0xd4000000), w.is(0xfe000000, 0xd6000000): // brk, hlt, eret
		in.Flow = FlowStop
	case w == 0xd503201f:
		in.Flow = FlowPadding
	case w.is(0xffe00000, 0xd5200000): // mrs
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

func arm64Integer(w word32, in *Instruction) {
	sign := 1 - 2*mem.Offset(w.field(30, 1))
	switch {
	case w.is(0xbf800000, 0x91000000): // add or sub, a constant
		in.add(OpMove, w.reg(arm64Rd), w.reg(arm64Rn), sign*mem.Offset(w.field(10, 12))<<(12*w.field(22, 1)))
	case w.is(0xbfe0e000, 0x8b206000): // add or sub, a whole register
		in.add(OpAddScaled, w.reg(arm64Rd), w.reg(arm64Rn), sign<<w.field(10, 3))
		in.effects[0].Index = arm64Value(w, arm64Rm)
	case w.is(0xffc00000, 0x92400000): // and, with one run of ones
		ones := uint64(1)<<(w.field(10, 6)+1) - 1
		in.add(OpAnd, w.reg(arm64Rd), arm64Value(w, arm64Rn), mem.Offset(bits.RotateLeft64(ones, -int(w.field(16, 6)))))
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		in.add(OpMove, arm64Value(w, arm64Rd), arm64Value(w, arm64Rm), 0)
	case w.is(0x7f800000, 0x52800000): // movz
		in.add(OpSet, arm64Value(w, arm64Rd), RegUnknown, mem.Offset(w.field(5, 16))<<(16*w.field(21, 2)))
	case w.is(0x3f000000, 0x11000000), w.is(0x3f200000, 0x0b200000), // the other forms that can write sp
		w.is(0x1f800000, 0x12000000) && w.field(29, 2) != 3:
		in.Clobbers = setOf(w.reg(arm64Rd))
	case w.is(0x1fe00000, 0x1a400000), w.is(0xffffc000, 0xdac10000), w.is(0xfffff800, 0xdac14000):
		// A conditional comparison has flags in place of a destination. Signing keeps the address.
	default:
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

func arm64Transfer(w word32, in *Instruction) {
	base, vector, load := w.reg(arm64Rn), w.flag(26), w.flag(22)
	switch {
	case w.is(0x3a000000, 0x28000000): // a pair
		size := mem.Offset(4) << w.field(31, 1)
		if vector {
			size = 4 << w.field(30, 2)
		}
		offset, at := size*w.signed(15, 7), size*w.signed(15, 7)
		if w.field(23, 2) == 1 { // post-indexed
			at = 0
		}
		first, second := arm64Value(w, arm64Rd), arm64Value(w, arm64Rt2)
		if load && first == base { // the base must be changed last
			first, second, at, size = second, first, at+size, -size
		}
		if !vector {
			arm64Move(in, load, w.flag(31), first, base, at)
			arm64Move(in, load, w.flag(31), second, base, at+size)
		}
		if w.flag(23) {
			in.add(OpMove, base, base, offset)
		}
	case w.is(0x3b000000, 0x39000000), w.is(0x3b200000, 0x38000000):
		arm64Single(w, in)
	case w.is(0xbfa00000, 0x0c800000) && w.reg(arm64Rm) == XSP: // whole vectors, post-indexed by their size
		count := [16]mem.Offset{0: 4, 2: 4, 4: 3, 6: 3, 7: 1, 8: 2, 10: 2}[w.field(12, 4)]
		in.add(OpMove, base, base, count*8<<w.field(30, 1))
	case w.is(0xbe800000, 0x0c800000):
		in.Clobbers = setOf(base)
	case vector, w.is(0xff000000, 0xd8000000), w.is(0xffe00c00, 0xf8a00800): // or prefetches
	case w.is(0x3f000000, 0x08000000): // exclusive and ordered accesses, compare and swap
		in.Clobbers = setOf(arm64Value(w, arm64Rm))
		if load {
			in.Clobbers |= setOf(arm64Value(w, arm64Rd), arm64Value(w, arm64Rt2))
		}
	case !w.is(0x3fe00c00, 0x38200800): // all but a store by register offset
		in.Clobbers = setOf(arm64Value(w, arm64Rd))
	}
}

// arm64Single decodes a load or store of one register at a constant offset.
func arm64Single(w word32, in *Instruction) {
	const postIndexed, preIndexed = 1, 3
	base, offset, indexing := w.reg(arm64Rn), w.signed(12, 9), w.field(10, 2)
	if w.flag(24) {
		offset, indexing = mem.Offset(w.field(10, 12))<<w.field(30, 2), 0
	}
	at, whole := offset, w.field(30, 2) == 3
	if indexing == postIndexed {
		at = 0
	}
	if prefetch := whole && w.flag(23); !w.flag(26) && !prefetch {
		arm64Move(in, w.field(22, 2) != 0, whole, arm64Value(w, arm64Rd), base, at)
	}
	if indexing == postIndexed || indexing == preIndexed {
		in.add(OpMove, base, base, offset)
	}
}

func arm64Move(in *Instruction, load, whole bool, reg, base Reg, offset mem.Offset) {
	switch {
	case load && whole:
		in.add(OpLoad, reg, base, offset)
	case load:
		in.Clobbers |= setOf(reg)
	case whole:
		in.add(OpStore, reg, base, offset)
	default:
		in.add(OpStore, RegUnknown, base, offset)
	}
}

func (arm64) accessOf(code []byte, _ *Regs, _ mem.Addr) Access {
	w := word32(mem.NewCursor(code, binary.LittleEndian).U32())
	switch {
	case w.is(0xffffffe0, 0xd50b7420), // dc zva
		w.is(0xff200000, 0xd9200000) && w.field(10, 2) != 0,        // stores of memory tags
		w.is(0xfe000000, 0xe4000000),                               // scalable vectors
		w.is(0x3fa00000, 0x08a00000), w.is(0xbfa00000, 0x08200000), // compare and swap
		w.is(0x3f200c00, 0x38200000) && w.field(12, 4) != 0xc: // atomic operations, but for ldapr
		return AccessWrite
	case w.is(0x9e000000, 0x84000000): // scalable vectors
		return AccessRead
	case !w.is(0x0a000000, 0x08000000):
		return ""
	case w.flag(22), w.is(0x3b000000, 0x18000000), w.is(0x3c800000, 0x38800000): // loads: plain, of a literal, signed
		return AccessRead
	default:
		return AccessWrite
	}
}
