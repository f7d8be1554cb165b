package arch

import "corewalk/internal/mem"

func x86Illegal(code []byte, pc mem.Addr) Illegal {
	var f x86Fields
	var padded [x86MaxLength]byte
	copy(padded[:], code)
	length, valid := f.read(padded[:])
	if length == 0 || int(length) > len(code) { // cut short
		return Illegal{}
	}
	found := Illegal{Bytes: code[:length]}
	switch {
	case !valid, f.table == mapOneByte && (f.opcode == 0xff && f.selector == 7 || f.opcode == 0xfe && f.selector > 1):
		found.Kind = IllegalData
	case f.table == map0F && !f.vector && oneOf(f.opcode, "\x0b\xb9\xff"):
		found.Kind, found.Text = IllegalTrap, map[byte]string{0x0b: "ud2", 0xb9: "ud1", 0xff: "ud0"}[f.opcode]
	case f.vector: // the library spells some of these as other instructions
		found.Extension = f.vectorExtension()
	default:
		// It also drops a prefix that makes a newer instruction of an older one.
		if found.Extension = f.legacyExtension(); f.repeat == 0 && (!f.narrow || f.opcode != 0xae) || f.table == mapOneByte || found.Extension.Name != "" {
			found.Text = x86{}.Spell(found.Bytes, pc)
		}
	}
	return found
}

// legacyExtension knows what came after SSE2, which every x86-64 has.
func (f *x86Fields) legacyExtension() Extension {
	in := func(table x86Map, opcodes string) bool { return f.table == table && oneOf(f.opcode, opcodes) }
	direct := f.mod == modDirect
	switch {
	case in(mapOneByte, "\xc6\xc7") && f.selector == 7:
		return Extension{"TSX", "rtm"}
	case in(map0F, "\x0e\x0f"):
		return Extension{"3DNow!", "3dnow"}
	case in(map0F, "\xb8") && f.repeat == 0xf3:
		return Extension{"POPCNT", "popcnt"}
	case in(map0F, "\x78\x79") && (f.narrow || f.repeat == 0xf2), in(map0F, "\x2b") && f.repeat != 0:
		return Extension{"SSE4a", "sse4a"}
	case in(map0F, "\xc7") && direct && f.selector == 6 && f.repeat == 0:
		return Extension{"RDRAND", "rdrand"}
	case in(map0F, "\xc7") && direct && f.selector == 7 && f.repeat == 0:
		return Extension{"RDSEED", "rdseed"}
	case in(map0F38, "\xc8\xc9\xca\xcb\xcc\xcd"), in(map0F3A, "\xcc"):
		return Extension{"SHA", "sha_ni"}
	case in(map0F38, "\xcf"), in(map0F3A, "\xce\xcf"):
		return Extension{"GFNI", "gfni"}
	case in(map0F38, "\xdb\xdc\xdd\xde\xdf") && f.repeat == 0, in(map0F3A, "\xdf"):
		return Extension{"AES-NI", "aes"}
	case in(map0F3A, "\x44"):
		return Extension{"PCLMULQDQ", "pclmulqdq"}
	case in(map0F38, "\xf0\xf1") && f.repeat == 0xf2, in(map0F38, "\x37"), in(map0F3A, "\x60\x61\x62\x63"):
		return Extension{"SSE4.2", "sse4_2"}
	case in(map0F38, "\xf0\xf1"):
		return Extension{"MOVBE", "movbe"}
	case in(map0F38, "\xf6") && (f.narrow || f.repeat == 0xf3):
		return Extension{"ADX", "adx"}
	case f.table == map0F38 && f.opcode <= 0x0b, in(map0F38, "\x1c\x1d\x1e"), in(map0F3A, "\x0f"):
		return Extension{"SSSE3", "ssse3"}
	case (f.table == map0F38 && f.opcode <= 0x41 || f.table == map0F3A && f.opcode <= 0x42) && f.narrow:
		return Extension{"SSE4.1", "sse4_1"}
	default:
		return Extension{}
	}
}

func (f *x86Fields) vectorExtension() Extension {
	in := func(table x86Map, opcodes string) bool { return f.table == table && oneOf(f.opcode, opcodes) }
	switch {
	case f.hasEVEX:
		return f.evexExtension()
	case f.table >= mapXOP8:
		return Extension{"XOP or TBM", ""}
	case f.table == map0F3A && (f.opcode&0xfc == 0x5c || f.opcode&0xe8 == 0x68):
		return Extension{"FMA4", "fma4"}
	case in(map0F3A, "\x48\x49"):
		return Extension{"XOP", "xop"}
	case in(map0F, "\x41\x42\x44\x45\x46\x47\x4a\x4b\x90\x91\x92\x93\x98\x99"), in(map0F3A, "\x30\x31\x32\x33"): // mask registers
		return Extension{"AVX-512", "avx512f"}
	case in(map0F38, "\x49\x4b\x5c\x5e\x6c"):
		return Extension{"AMX", "amx_tile"}
	case in(map0F38, "\x50\x51\x52\x53") && f.narrow:
		return Extension{"AVX-VNNI", "avx_vnni"}
	case in(map0F38, "\xf2\xf3"), in(map0F38, "\xf7") && !f.narrow && f.repeat == 0:
		return Extension{"BMI1", "bmi1"}
	case in(map0F38, "\xf5\xf6\xf7"), in(map0F3A, "\xf0"):
		return Extension{"BMI2", "bmi2"}
	case f.table == map0F38 && f.opcode >= 0x96 && f.opcode <= 0xbf && f.opcode&15 >= 6:
		return Extension{"FMA", "fma"}
	case in(map0F38, "\x13"), in(map0F3A, "\x1d"):
		return Extension{"F16C", "f16c"}
	case in(map0F38, "\x16\x36\x45\x46\x47\x58\x59\x5a\x78\x79\x8c\x8e\x90\x91\x92\x93"), in(map0F3A, "\x00\x01\x02\x38\x39\x46"):
		return Extension{"AVX2", "avx2"}
	case in(map0F38, "\xdc\xdd\xde\xdf"):
		return Extension{"AES with AVX, or VAES", ""}
	case f.table == map0F, f.table == map0F38 && f.opcode <= 0x41, f.table == map0F3A && (f.opcode <= 0x42 || f.opcode >= 0x4a && f.opcode <= 0x63):
		return Extension{"AVX or AVX2", "avx2"}
	default:
		return Extension{"an extension of AVX", ""}
	}
}

// evexExtension names the parts that CPUs with AVX-512 often lack.
func (f *x86Fields) evexExtension() Extension {
	in := func(opcodes string) bool { return f.table == map0F38 && oneOf(f.opcode, opcodes) }
	switch {
	case f.table == mapAPX:
		return Extension{"APX", "apx"}
	case f.table == mapHalf, f.table == mapHalf+1:
		return Extension{"AVX-512 FP16", "avx512_fp16"}
	case in("\xc8\xca\xcb\xcc\xcd"):
		return Extension{"AVX-512 ER", "avx512er"}
	case in("\x50\x51\x52\x53") && f.narrow:
		return Extension{"AVX-512 VNNI", "avx512_vnni"}
	case in("\x52\x72") && f.repeat == 0xf3, in("\x72") && f.repeat == 0xf2:
		return Extension{"AVX-512 BF16", "avx512_bf16"}
	case in("\xb4\xb5"):
		return Extension{"AVX-512 IFMA", "avx512ifma"}
	case in("\x75\x7d\x8d") && !f.wide, in("\x83"):
		return Extension{"AVX-512 VBMI", "avx512vbmi"}
	case in("\x62\x63\x70\x71\x72\x73"):
		return Extension{"AVX-512 VBMI2", "avx512_vbmi2"}
	case in("\x55"):
		return Extension{"AVX-512 VPOPCNTDQ", "avx512_vpopcntdq"}
	case in("\x68"):
		return Extension{"AVX-512 VP2INTERSECT", "avx512_vp2intersect"}
	default:
		return Extension{"AVX-512", "avx512f"}
	}
}
