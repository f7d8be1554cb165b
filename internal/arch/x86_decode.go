package arch

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

const x86MaxLength = 15

// The operands that follow each opcode in 64-bit mode, sixteen opcodes to a row:
//
//	.  none            m  ModRM               x  invalid, or a prefix
//	b  8 bits          B  ModRM and 8 bits    w  16 bits
//	z  16 or 32 bits   Z  ModRM and z         v  16, 32 or 64 bits
//	d  32 bits         a  an address          e  16 and 8 bits
//	t  B for the test instruction, else m     T  likewise Z
const (
	x86OneByteOperands = "" +
		"mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" +
		"xxxxxxxxxxxxxxxx" + "................" + "xxxmxxxxzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.xxBZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbddxb...." + "x.xx..tT......mm"
	x86TwoByteOperands = "" +
		"mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "mmmmxxxxmmmmmmmm" + "......x.xxxxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmxxmmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// x86Map is a table of opcodes, numbered as in the VEX, EVEX and XOP prefixes.
type x86Map uint8

const (
	mapOneByte x86Map = 0
	map0F      x86Map = 1
	map0F38    x86Map = 2
	map0F3A    x86Map = 3
	mapAPX     x86Map = 4
	mapHalf    x86Map = 5
	mapXOP8    x86Map = 8
	mapXOP10   x86Map = 10
)

// x86Fields holds the parts of an encoded instruction. Registers are numbered as in the encoding.
type x86Fields struct {
	table  x86Map
	opcode byte
	// vector says that the instruction has a VEX, EVEX or XOP prefix, which names a third register.
	vector bool
	third  byte
	// evex is the last byte of an EVEX prefix, if hasEVEX.
	evex    byte
	hasEVEX bool
	// repeat is the prefix 0xf2 or 0xf3, or zero.
	repeat                byte
	narrow, wide, hasREX  bool
	shortAddress, segment bool
	regHigh, indexHigh    byte
	baseHigh              byte
	// These are the fields of ModRM. Selector is reg without its high bits, which for some opcodes chooses the operation.
	mod, reg, rm, selector byte
	// scale is that of the index register, or zero if the memory operand has none.
	index, scale byte
	// hasModRM says that mod and its kin were read, and hasBase that the memory operand counts from rm.
	hasModRM, hasBase bool
	// plain says that the memory operand is just rm plus displacement; fixed, the next pc plus displacement.
	plain, fixed            bool
	displacement, immediate mem.Offset
}

func (x86) Decode(code []byte, pc mem.Addr) (in Instruction, ok bool) {
	var f x86Fields
	if in.Len, ok = f.read(code); !ok {
		return Instruction{}, false
	}
	f.interpret(&in, pc.Add(in.Len))
	return in, true
}

// read takes apart the instruction with which code begins. It reports false for one that is invalid or cut short.
func (f *x86Fields) read(code []byte) (length mem.Offset, ok bool) {
	c := mem.NewCursor(code[:min(len(code), x86MaxLength)], binary.LittleEndian)
	f.readOpcode(c)
	ok = f.readOperands(c) && c.Err() == nil
	return mem.Offset(c.Pos()), ok
}

// readPrefixes returns the first byte that is neither a legacy prefix nor REX.
func (f *x86Fields) readPrefixes(c *mem.Cursor) byte {
	var rex byte
	for {
		b := c.U8()
		switch {
		case b&0xf0 == 0x40:
			rex = b
			continue
		case b == 0x66:
			f.narrow = true
		case b == 0x67:
			f.shortAddress = true
		case b == 0xf2 || b == 0xf3:
			f.repeat = b
		case b == 0x64 || b == 0x65:
			f.segment = true
		case b == 0xf0 || b == 0x26 || b == 0x2e || b == 0x36 || b == 0x3e:
		default:
			f.hasREX = rex != 0
			f.setREX(rex)
			return b
		}
		rex = 0 // it counts only right before the opcode
	}
}

func (f *x86Fields) setREX(bits byte) {
	f.wide, f.regHigh, f.indexHigh, f.baseHigh = bits&8 != 0, bits&4<<1, bits&2<<2, bits&1<<3
}

func (f *x86Fields) readOpcode(c *mem.Cursor) {
	f.opcode = f.readPrefixes(c)
	switch f.opcode {
	case 0x0f:
		f.table, f.opcode = map0F, c.U8()
		switch f.opcode {
		case 0x38:
			f.table, f.opcode = map0F38, c.U8()
		case 0x3a:
			f.table, f.opcode = map0F3A, c.U8()
		}
	case 0xd5: // REX2
		bits := c.U8()
		f.setREX(bits)
		f.regHigh, f.indexHigh, f.baseHigh = f.regHigh|bits&0x40>>2, f.indexHigh|bits&0x20>>1, f.baseHigh|bits&0x10
		f.hasREX, f.table, f.opcode = true, x86Map(bits>>7), c.U8()
	case 0xc5: // two-byte VEX
		bits := c.U8()
		f.setVector(bits&0x80|0x60, map0F, bits&0x7f)
		f.opcode = c.U8()
	case 0x62: // EVEX
		first, second := c.U8(), c.U8()
		f.evex, f.hasEVEX = c.U8(), true
		f.setVector(first, x86Map(first&7), second)
		f.opcode = c.U8()
	case 0xc4, 0x8f: // three-byte VEX; XOP, or else pop
		first := c.U8()
		if f.opcode == 0x8f && x86Map(first&0x1f) < mapXOP8 {
			c.MoveTo(c.Pos() - 1)
			return
		}
		f.setVector(first, x86Map(first&0x1f), c.U8())
		f.opcode = c.U8()
	}
}

func (f *x86Fields) setVector(first byte, table x86Map, second byte) {
	f.setREX(^first>>5 | second>>7<<3)
	f.vector, f.hasREX, f.table, f.third = true, true, table, ^second>>3&15
	f.narrow, f.repeat = second&3 == 1, [4]byte{2: 0xf3, 3: 0xf2}[second&3]
}

// operands returns the letter for what follows the opcode.
func (f *x86Fields) operands() byte {
	switch {
	case f.table == mapOneByte && f.vector, f.table > mapXOP10:
		return 'x'
	case f.table == mapOneByte:
		return x86OneByteOperands[f.opcode]
	case f.table == map0F && f.vector && f.opcode != 0x77 && x86TwoByteOperands[f.opcode] != 'B':
		return 'm'
	case f.table == map0F:
		return x86TwoByteOperands[f.opcode]
	case f.table == map0F3A, f.table == mapXOP8, f.table == mapAPX && (f.opcode == 0x24 || f.opcode == 0x2c):
		return 'B'
	case f.table == mapXOP10:
		return 'Z'
	case f.table == mapAPX:
		switch letter := x86OneByteOperands[f.opcode]; letter {
		case 'B', 'Z', 't', 'T':
			return letter
		}
	}
	return 'm'
}

func (f *x86Fields) readOperands(c *mem.Cursor) bool {
	letter := f.operands()
	switch letter {
	case 'x':
		return false
	case 'm', 'B', 'Z', 't', 'T':
		f.readModRM(c)
	}
	if (letter == 't' || letter == 'T') && f.selector > 1 {
		return true
	}
	switch letter {
	case 'b', 'B', 't':
		f.immediate = mem.Offset(int8(c.U8()))
	case 'w':
		f.immediate = mem.Offset(c.U16())
	case 'e':
		f.immediate, f.selector = mem.Offset(c.U16()), c.U8()
	case 'd':
		f.immediate = mem.Offset(int32(c.U32()))
	case 'z', 'Z', 'T', 'v':
		switch {
		case f.wide && letter == 'v':
			c.U64()
		case f.narrow && !f.wide:
			f.immediate = mem.Offset(int16(c.U16()))
		default:
			f.immediate = mem.Offset(int32(c.U32()))
		}
	case 'a':
		c.U32()
		if !f.shortAddress {
			c.U32()
		}
	}
	return true
}

const (
	modDirect = 3
	// Two values of the low three bits of a base register have special meanings.
	rmHasSIB, rmNoBase = 4, 5
)

func (f *x86Fields) readModRM(c *mem.Cursor) {
	b := c.U8()
	f.mod, f.selector, f.hasModRM = b>>6, b>>3&7, true
	f.reg, f.rm = f.selector|f.regHigh, b&7|f.baseHigh
	if f.mod == modDirect {
		return
	}
	f.plain = !f.shortAddress && !f.segment
	base := b & 7
	if base == rmHasSIB {
		sib := c.U8()
		base, f.rm = sib&7, sib&7|f.baseHigh
		if f.index = sib>>3&7 | f.indexHigh; f.index != rmHasSIB { // which as an index means none
			f.plain, f.scale = false, 1<<(sib>>6)
		}
	}
	f.hasBase = f.mod != 0 || base != rmNoBase
	switch {
	case !f.hasBase:
		f.plain, f.fixed = false, b&7 == rmNoBase
		f.displacement = mem.Offset(int32(c.U32()))
	case f.mod == 1:
		f.displacement = mem.Offset(int8(c.U8()))
	case f.mod == 2:
		f.displacement = mem.Offset(int32(c.U32()))
	}
}
