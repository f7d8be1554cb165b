package arch

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"corewalk/internal/mem"
)

func TestX86Operands(t *testing.T) {
	const pc = 0x1000
	regs := Regs{PC: pc}
	for reg, value := range map[Reg]mem.Addr{RAX: 3, RSP: 0x8000, RBP: 0x9000, RSI: 0x200, RDI: 0x400, x86Reg(12): 5, x86Reg(13): 0x600} {
		regs.Set(reg, value)
	}
	for _, c := range []struct{ name, code, want string }{
		{"mov eax, [rdi+8]", "\x8b\x47\x08", "read 0x408"},
		{"mov [r13+r12*4-1], eax", "\x43\x89\x44\xa5\xff", "write 0x613"},
		{"mov eax, [rax*8+0x100]", "\x8b\x04\xc5\x00\x01\x00\x00", "read 0x118"},
		{"mov dword [rip+0x10], 1", "\xc7\x05\x10\x00\x00\x00\x01\x00\x00\x00", "write 0x101a"},
		{"mov eax, [rbp-4]", "\x8b\x45\xfc", "read 0x8ffc on the stack"},
		{"call [rdi]", "\xff\x17", "read 0x400, write 0x7ff8 on the stack"},
		{"rep movsb", "\xf3\xa4", "read 0x200, write 0x400"},
		{"vmovdqu [rdi+0x20], ymm0", "\xc5\xfe\x7f\x47\x20", "write 0x420"},
		{"vmovdqu64 ymm16, [rsi+0x40]", "\x62\xe1\xfe\x28\x6f\x46\x02", "read 0x240"},
		{"vmovdqu64 zmm16, [rsi-0x40]", "\x62\xe1\xfe\x48\x6f\x46\xff", "read 0x1c0"},
		{"add eax, ecx", "\x01\xc8", ""},
		{"vmovss xmm16, [rsi+4]", "\x62\xe1\x7e\x08\x10\x46\x01", "unknown"},
		{"vmovdqu8 [rdi]{k1}, ymm16", "\x62\xe1\x7f\x29\x7f\x07", "unknown"},
		{"mov eax, fs:[rdi]", "\x64\x8b\x07", "unknown"},
		{"mov eax, [rcx], which is not known", "\x8b\x01", "unknown"},
		{"cut short", "\x8b", "unknown"},
	} {
		memory := &mem.Memory{Source: mem.Image{pc: []byte(c.code)}, Order: binary.LittleEndian, WordSize: 8}
		operands, known := AMD64().X86Operands(memory, &regs)
		var words []string
		for _, operand := range operands {
			words = append(words, fmt.Sprint(operand.Access, " ", operand.Start))
			if operand.OnStack {
				words[len(words)-1] += " on the stack"
			}
		}
		got := strings.Join(words, ", ")
		if !known {
			got = "unknown"
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}
