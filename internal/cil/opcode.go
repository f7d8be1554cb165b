package cil

import "iter"

// An Opcode is an instruction's byte, or 0x100 plus the second byte of one that starts with 0xfe.
type Opcode uint16

// An OperandKind says what follows an opcode.
type OperandKind uint8

// The kinds of operand. Those from OperandMethod on are tokens.
const (
	OperandNone OperandKind = iota
	OperandVar8
	OperandVar16
	OperandUint8
	OperandInt8
	OperandInt32
	OperandInt64
	OperandFloat32
	OperandFloat64
	OperandBranch8
	OperandBranch32
	OperandSwitch
	OperandMethod
	OperandField
	OperandType
	OperandToken
	OperandSig
	OperandString
)

func (op Opcode) String() string { return opcodes[op].name }

// Operand returns the kind of the opcode's operand.
func (op Opcode) Operand() OperandKind { return opcodes[op].operand }

// Opcodes yields every opcode.
func Opcodes() iter.Seq[Opcode] {
	return func(yield func(Opcode) bool) {
		for op, info := range &opcodes {
			if info.name != "" && !yield(Opcode(op)) {
				return
			}
		}
	}
}

// The instruction set of ECMA-335, partition III.
var opcodes = [0x200]struct {
	name         string
	operand      OperandKind
	pops, pushes uint8 // of the evaluation stack; calls and ret add what their signatures say
}{
	0x00: {"nop", OperandNone, 0, 0}, 0x01: {"break", OperandNone, 0, 0}, 0x02: {"ldarg.0", OperandNone, 0, 1},
	0x03: {"ldarg.1", OperandNone, 0, 1}, 0x04: {"ldarg.2", OperandNone, 0, 1}, 0x05: {"ldarg.3", OperandNone, 0, 1},
	0x06: {"ldloc.0", OperandNone, 0, 1}, 0x07: {"ldloc.1", OperandNone, 0, 1}, 0x08: {"ldloc.2", OperandNone, 0, 1},
	0x09: {"ldloc.3", OperandNone, 0, 1}, 0x0a: {"stloc.0", OperandNone, 1, 0}, 0x0b: {"stloc.1", OperandNone, 1, 0},
	0x0c: {"stloc.2", OperandNone, 1, 0}, 0x0d: {"stloc.3", OperandNone, 1, 0}, 0x0e: {"ldarg.s", OperandVar8, 0, 1},
	0x0f: {"ldarga.s", OperandVar8, 0, 1}, 0x10: {"starg.s", OperandVar8, 1, 0}, 0x11: {"ldloc.s", OperandVar8, 0, 1},
	0x12: {"ldloca.s", OperandVar8, 0, 1}, 0x13: {"stloc.s", OperandVar8, 1, 0}, 0x14: {"ldnull", OperandNone, 0, 1},
	0x15: {"ldc.i4.m1", OperandNone, 0, 1}, 0x16: {"ldc.i4.0", OperandNone, 0, 1}, 0x17: {"ldc.i4.1", OperandNone, 0, 1},
	0x18: {"ldc.i4.2", OperandNone, 0, 1}, 0x19: {"ldc.i4.3", OperandNone, 0, 1}, 0x1a: {"ldc.i4.4", OperandNone, 0, 1},
	0x1b: {"ldc.i4.5", OperandNone, 0, 1}, 0x1c: {"ldc.i4.6", OperandNone, 0, 1}, 0x1d: {"ldc.i4.7", OperandNone, 0, 1},
	0x1e: {"ldc.i4.8", OperandNone, 0, 1}, 0x1f: {"ldc.i4.s", OperandInt8, 0, 1}, 0x20: {"ldc.i4", OperandInt32, 0, 1},
	0x21: {"ldc.i8", OperandInt64, 0, 1}, 0x22: {"ldc.r4", OperandFloat32, 0, 1}, 0x23: {"ldc.r8", OperandFloat64, 0, 1},
	0x25: {"dup", OperandNone, 1, 2}, 0x26: {"pop", OperandNone, 1, 0}, 0x27: {"jmp", OperandMethod, 0, 0},
	0x28: {"call", OperandMethod, 0, 0}, 0x29: {"calli", OperandSig, 0, 0}, 0x2a: {"ret", OperandNone, 0, 0},
	0x2b: {"br.s", OperandBranch8, 0, 0}, 0x2c: {"brfalse.s", OperandBranch8, 1, 0},
	0x2d: {"brtrue.s", OperandBranch8, 1, 0}, 0x2e: {"beq.s", OperandBranch8, 2, 0}, 0x2f: {"bge.s", OperandBranch8, 2, 0},
	0x30: {"bgt.s", OperandBranch8, 2, 0}, 0x31: {"ble.s", OperandBranch8, 2, 0}, 0x32: {"blt.s", OperandBranch8, 2, 0},
	0x33: {"bne.un.s", OperandBranch8, 2, 0}, 0x34: {"bge.un.s", OperandBranch8, 2, 0},
	0x35: {"bgt.un.s", OperandBranch8, 2, 0}, 0x36: {"ble.un.s", OperandBranch8, 2, 0},
	0x37: {"blt.un.s", OperandBranch8, 2, 0}, 0x38: {"br", OperandBranch32, 0, 0}, 0x39: {"brfalse", OperandBranch32, 1, 0},
	0x3a: {"brtrue", OperandBranch32, 1, 0}, 0x3b: {"beq", OperandBranch32, 2, 0}, 0x3c: {"bge", OperandBranch32, 2, 0},
	0x3d: {"bgt", OperandBranch32, 2, 0}, 0x3e: {"ble", OperandBranch32, 2, 0}, 0x3f: {"blt", OperandBranch32, 2, 0},
	0x40: {"bne.un", OperandBranch32, 2, 0}, 0x41: {"bge.un", OperandBranch32, 2, 0},
	0x42: {"bgt.un", OperandBranch32, 2, 0}, 0x43: {"ble.un", OperandBranch32, 2, 0},
	0x44: {"blt.un", OperandBranch32, 2, 0}, 0x45: {"switch", OperandSwitch, 1, 0}, 0x46: {"ldind.i1", OperandNone, 1, 1},
	0x47: {"ldind.u1", OperandNone, 1, 1}, 0x48: {"ldind.i2", OperandNone, 1, 1}, 0x49: {"ldind.u2", OperandNone, 1, 1},
	0x4a: {"ldind.i4", OperandNone, 1, 1}, 0x4b: {"ldind.u4", OperandNone, 1, 1}, 0x4c: {"ldind.i8", OperandNone, 1, 1},
	0x4d: {"ldind.i", OperandNone, 1, 1}, 0x4e: {"ldind.r4", OperandNone, 1, 1}, 0x4f: {"ldind.r8", OperandNone, 1, 1},
	0x50: {"ldind.ref", OperandNone, 1, 1}, 0x51: {"stind.ref", OperandNone, 2, 0}, 0x52: {"stind.i1", OperandNone, 2, 0},
	0x53: {"stind.i2", OperandNone, 2, 0}, 0x54: {"stind.i4", OperandNone, 2, 0}, 0x55: {"stind.i8", OperandNone, 2, 0},
	0x56: {"stind.r4", OperandNone, 2, 0}, 0x57: {"stind.r8", OperandNone, 2, 0}, 0x58: {"add", OperandNone, 2, 1},
	0x59: {"sub", OperandNone, 2, 1}, 0x5a: {"mul", OperandNone, 2, 1}, 0x5b: {"div", OperandNone, 2, 1},
	0x5c: {"div.un", OperandNone, 2, 1}, 0x5d: {"rem", OperandNone, 2, 1}, 0x5e: {"rem.un", OperandNone, 2, 1},
	0x5f: {"and", OperandNone, 2, 1}, 0x60: {"or", OperandNone, 2, 1}, 0x61: {"xor", OperandNone, 2, 1},
	0x62: {"shl", OperandNone, 2, 1}, 0x63: {"shr", OperandNone, 2, 1}, 0x64: {"shr.un", OperandNone, 2, 1},
	0x65: {"neg", OperandNone, 1, 1}, 0x66: {"not", OperandNone, 1, 1}, 0x67: {"conv.i1", OperandNone, 1, 1},
	0x68: {"conv.i2", OperandNone, 1, 1}, 0x69: {"conv.i4", OperandNone, 1, 1}, 0x6a: {"conv.i8", OperandNone, 1, 1},
	0x6b: {"conv.r4", OperandNone, 1, 1}, 0x6c: {"conv.r8", OperandNone, 1, 1}, 0x6d: {"conv.u4", OperandNone, 1, 1},
	0x6e: {"conv.u8", OperandNone, 1, 1}, 0x6f: {"callvirt", OperandMethod, 0, 0}, 0x70: {"cpobj", OperandType, 2, 0},
	0x71: {"ldobj", OperandType, 1, 1}, 0x72: {"ldstr", OperandString, 0, 1}, 0x73: {"newobj", OperandMethod, 0, 1},
	0x74: {"castclass", OperandType, 1, 1}, 0x75: {"isinst", OperandType, 1, 1}, 0x76: {"conv.r.un", OperandNone, 1, 1},
	0x79: {"unbox", OperandType, 1, 1}, 0x7a: {"throw", OperandNone, 1, 0}, 0x7b: {"ldfld", OperandField, 1, 1},
	0x7c: {"ldflda", OperandField, 1, 1}, 0x7d: {"stfld", OperandField, 2, 0}, 0x7e: {"ldsfld", OperandField, 0, 1},
	0x7f: {"ldsflda", OperandField, 0, 1}, 0x80: {"stsfld", OperandField, 1, 0}, 0x81: {"stobj", OperandType, 2, 0},
	0x82: {"conv.ovf.i1.un", OperandNone, 1, 1}, 0x83: {"conv.ovf.i2.un", OperandNone, 1, 1},
	0x84: {"conv.ovf.i4.un", OperandNone, 1, 1}, 0x85: {"conv.ovf.i8.un", OperandNone, 1, 1},
	0x86: {"conv.ovf.u1.un", OperandNone, 1, 1}, 0x87: {"conv.ovf.u2.un", OperandNone, 1, 1},
	0x88: {"conv.ovf.u4.un", OperandNone, 1, 1}, 0x89: {"conv.ovf.u8.un", OperandNone, 1, 1},
	0x8a: {"conv.ovf.i.un", OperandNone, 1, 1}, 0x8b: {"conv.ovf.u.un", OperandNone, 1, 1}, 0x8c: {"box", OperandType, 1, 1},
	0x8d: {"newarr", OperandType, 1, 1}, 0x8e: {"ldlen", OperandNone, 1, 1}, 0x8f: {"ldelema", OperandType, 2, 1},
	0x90: {"ldelem.i1", OperandNone, 2, 1}, 0x91: {"ldelem.u1", OperandNone, 2, 1}, 0x92: {"ldelem.i2", OperandNone, 2, 1},
	0x93: {"ldelem.u2", OperandNone, 2, 1}, 0x94: {"ldelem.i4", OperandNone, 2, 1}, 0x95: {"ldelem.u4", OperandNone, 2, 1},
	0x96: {"ldelem.i8", OperandNone, 2, 1}, 0x97: {"ldelem.i", OperandNone, 2, 1}, 0x98: {"ldelem.r4", OperandNone, 2, 1},
	0x99: {"ldelem.r8", OperandNone, 2, 1}, 0x9a: {"ldelem.ref", OperandNone, 2, 1}, 0x9b: {"stelem.i", OperandNone, 3, 0},
	0x9c: {"stelem.i1", OperandNone, 3, 0}, 0x9d: {"stelem.i2", OperandNone, 3, 0}, 0x9e: {"stelem.i4", OperandNone, 3, 0},
	0x9f: {"stelem.i8", OperandNone, 3, 0}, 0xa0: {"stelem.r4", OperandNone, 3, 0}, 0xa1: {"stelem.r8", OperandNone, 3, 0},
	0xa2: {"stelem.ref", OperandNone, 3, 0}, 0xa3: {"ldelem", OperandType, 2, 1}, 0xa4: {"stelem", OperandType, 3, 0},
	0xa5: {"unbox.any", OperandType, 1, 1}, 0xb3: {"conv.ovf.i1", OperandNone, 1, 1},
	0xb4: {"conv.ovf.u1", OperandNone, 1, 1}, 0xb5: {"conv.ovf.i2", OperandNone, 1, 1},
	0xb6: {"conv.ovf.u2", OperandNone, 1, 1}, 0xb7: {"conv.ovf.i4", OperandNone, 1, 1},
	0xb8: {"conv.ovf.u4", OperandNone, 1, 1}, 0xb9: {"conv.ovf.i8", OperandNone, 1, 1},
	0xba: {"conv.ovf.u8", OperandNone, 1, 1}, 0xc2: {"refanyval", OperandType, 1, 1}, 0xc3: {"ckfinite", OperandNone, 1, 1},
	0xc6: {"mkrefany", OperandType, 1, 1}, 0xd0: {"ldtoken", OperandToken, 0, 1}, 0xd1: {"conv.u2", OperandNone, 1, 1},
	0xd2: {"conv.u1", OperandNone, 1, 1}, 0xd3: {"conv.i", OperandNone, 1, 1}, 0xd4: {"conv.ovf.i", OperandNone, 1, 1},
	0xd5: {"conv.ovf.u", OperandNone, 1, 1}, 0xd6: {"add.ovf", OperandNone, 2, 1}, 0xd7: {"add.ovf.un", OperandNone, 2, 1},
	0xd8: {"mul.ovf", OperandNone, 2, 1}, 0xd9: {"mul.ovf.un", OperandNone, 2, 1}, 0xda: {"sub.ovf", OperandNone, 2, 1},
	0xdb: {"sub.ovf.un", OperandNone, 2, 1}, 0xdc: {"endfinally", OperandNone, 0, 0}, 0xdd: {"leave", OperandBranch32, 0, 0},
	0xde: {"leave.s", OperandBranch8, 0, 0}, 0xdf: {"stind.i", OperandNone, 2, 0}, 0xe0: {"conv.u", OperandNone, 1, 1},
	0x100: {"arglist", OperandNone, 0, 1}, 0x101: {"ceq", OperandNone, 2, 1}, 0x102: {"cgt", OperandNone, 2, 1},
	0x103: {"cgt.un", OperandNone, 2, 1}, 0x104: {"clt", OperandNone, 2, 1}, 0x105: {"clt.un", OperandNone, 2, 1},
	0x106: {"ldftn", OperandMethod, 0, 1}, 0x107: {"ldvirtftn", OperandMethod, 1, 1}, 0x109: {"ldarg", OperandVar16, 0, 1},
	0x10a: {"ldarga", OperandVar16, 0, 1}, 0x10b: {"starg", OperandVar16, 1, 0}, 0x10c: {"ldloc", OperandVar16, 0, 1},
	0x10d: {"ldloca", OperandVar16, 0, 1}, 0x10e: {"stloc", OperandVar16, 1, 0}, 0x10f: {"localloc", OperandNone, 1, 1},
	0x111: {"endfilter", OperandNone, 1, 0}, 0x112: {"unaligned.", OperandUint8, 0, 0},
	0x113: {"volatile.", OperandNone, 0, 0}, 0x114: {"tail.", OperandNone, 0, 0}, 0x115: {"initobj", OperandType, 1, 0},
	0x116: {"constrained.", OperandType, 0, 0}, 0x117: {"cpblk", OperandNone, 3, 0}, 0x118: {"initblk", OperandNone, 3, 0},
	0x119: {"no.", OperandUint8, 0, 0}, 0x11a: {"rethrow", OperandNone, 0, 0}, 0x11c: {"sizeof", OperandType, 0, 1},
	0x11d: {"refanytype", OperandNone, 1, 1}, 0x11e: {"readonly.", OperandNone, 0, 0},
}
