package arch

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/mem"
)

func TestAccessOfX86(t *testing.T) {
	const pc, sp, source, destination = 0x1000, 0x8000, 0x20, 0x40
	for _, c := range []struct {
		name, code string
		addr       mem.Addr
		want       Access
	}{
		{"mov [rax], 1", "\xc7\x00\x01\x00\x00\x00", 0, AccessWrite},
		{"mov eax, [rax]", "\x8b\x00", 0, AccessRead},
		{"add [rax], ecx", "\x01\x08", 0, AccessWrite},
		{"cmp [rax], ecx", "\x39\x08", 0, AccessRead},
		{"cmp dword [rax], 0", "\x83\x38\x00", 0, AccessRead},
		{"lock cmpxchg [rdi], edx", "\xf0\x0f\xb1\x17", 0, AccessWrite},
		{"call [rax], by its operand", "\xff\x10", 0, AccessRead},
		{"call [rax], by the stack", "\xff\x10", sp - 8, AccessWrite},
		{"rep movsb, by its source", "\xf3\xa4", source, AccessRead},
		{"rep movsb, by its destination", "\xf3\xa4", destination, AccessWrite},
		{"movq xmm0, [rax]", "\xf3\x0f\x7e\x00", 0, AccessRead},
		{"vmovdqu [rdi], ymm0", "\xc5\xfe\x7f\x07", 0, AccessWrite},
		{"vpcmpeqb ymm1, ymm0, [rdi]", "\xc5\xfd\x74\x0f", 0, AccessRead},
		{"vmovdqu64 [rdi], ymm16", "\x62\xe1\xfe\x28\x7f\x07", 0, AccessWrite},
		{"a fetch", "\x90", pc, AccessExecute},
		{"cut short", "\xc7", 0, ""},
	} {
		regs := Regs{PC: pc}
		regs.Set(RSP, sp)
		regs.Set(RSI, source)
		regs.Set(RDI, destination)
		memory := &mem.Memory{Source: mem.Image{pc: []byte(c.code)}, Order: binary.LittleEndian, WordSize: 8}
		if got := AMD64().AccessOf(memory, &regs, c.addr); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}
