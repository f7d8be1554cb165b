package arch

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"golang.org/x/arch/arm64/arm64asm"

	"corewalk/internal/mem"
)

// IllegalKind says why a CPU refuses an instruction. It is empty if the bytes don't tell.
type IllegalKind string

// The kinds of illegal instruction.
const (
	IllegalTrap      IllegalKind = "trap"      // it is there to be refused
	IllegalExtension IllegalKind = "extension" // not every CPU has it
	IllegalData      IllegalKind = "data"      // no CPU has it, and no compiler emits it
)

// Illegal is an instruction that a CPU refused.
type Illegal struct {
	Kind  IllegalKind
	Bytes []byte
	// Text is in GNU's syntax. It is empty if the instruction has no known name.
	Text      string
	Extension Extension
}

// Hex spells the bytes as a disassembler does.
func (i *Illegal) Hex() string { return fmt.Sprintf("% x", i.Bytes) }

// Extension is an optional part of an instruction set.
type Extension struct {
	Name string
	// Flag is its name in /proc/cpuinfo, or empty if it stands for several.
	Flag string
}

// IllegalAt describes the instruction with which code begins, and which lies at pc. It returns nil if code is too short.
func (c *CPU) IllegalAt(code []byte, pc mem.Addr) *Illegal {
	if len(code) < c.minInstruction {
		return nil
	}
	var found Illegal
	switch c.family.(type) {
	case x86:
		found = x86Illegal(code, pc)
	case arm64:
		found = arm64Illegal(code[:4], pc)
	default:
		found = sparcIllegal(code[:4])
	}
	if found.Bytes == nil {
		return nil
	}
	if found.Extension.Name != "" {
		found.Kind = IllegalExtension
	}
	found.Bytes = bytes.Clone(found.Bytes)
	return &found
}

func sparcIllegal(code []byte) Illegal {
	const compilerTrap = 0x91d02005
	switch w := word32(binary.BigEndian.Uint32(code)); {
	case w == compilerTrap:
		return Illegal{Kind: IllegalTrap, Bytes: code, Text: "ta 5"}
	case w.is(0xc1c00000, 0): // which is also how small numbers look
		return Illegal{Bytes: code, Text: fmt.Sprintf("illtrap %#x", w.field(0, 22))}
	default:
		return Illegal{Bytes: code}
	}
}

func arm64Illegal(code []byte, pc mem.Addr) Illegal {
	w, found := word32(binary.LittleEndian.Uint32(code)), Illegal{Bytes: code}
	switch {
	case w == 0, w == 1<<32-1:
		found.Kind = IllegalData
	case w.is(0xffff0000, 0):
		found.Kind, found.Text = IllegalTrap, fmt.Sprintf("udf #%#x", uint32(w))
	case w.is(0xffe0001f, 0xd4200000), w.is(0xffe0001f, 0xd4400000), w.is(0xffe0001c, 0xd4a00000): // brk, hlt, dcps
		found.Kind = IllegalTrap
	case w.is(0x1e000000, 0x04000000):
		found.Extension = Extension{"SVE or SVE2", "sve2"}
	case w.is(0x9e000000, 0x80000000):
		found.Extension = Extension{"SME", "sme"}
	case w.is(0x3ffffc00, 0x38bfc000): // ldapr, which lies among the atomics
		found.Extension = Extension{"RCpc", "lrcpc"}
	case w.is(0x3f200c00, 0x38200000) && (!w.flag(15) || w.field(12, 3) == 0), w.is(0x3fa07c00, 0x08a07c00), w.is(0xbfa07c00, 0x08207c00):
		found.Extension = Extension{"LSE atomics", "atomics"}
	case w.is(0x7fe0e000, 0x1ac04000):
		found.Extension = Extension{"CRC32", "crc32"}
	case w.is(0xffffcc00, 0x4e284800):
		found.Extension = Extension{"AES", "aes"}
	case w.is(0x9fe0fc00, 0x0e809400), w.is(0x9fc0f400, 0x0f80e000):
		found.Extension = Extension{"DotProd", "asimddp"}
	}
	if _, err := arm64asm.Decode(code); err == nil && found.Kind != IllegalData {
		found.Text = arm64{}.Spell(code, pc)
	}
	return found
}
