package arch

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/testbed"
)

// The two differ in suffixes, aliases and the spelling of numbers, but never in registers or displacements.
func TestSpellingHasObjdumpsRegisters(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("this machine's libraries are not x86-64")
	}
	for _, c := range []struct {
		cpu              *CPU
		objdump, library string
		register         *regexp.Regexp
	}{
		{AMD64(), testbed.Tool(t, "binutils", "objdump"), "/lib/x86_64-linux-gnu/libc.so.6", regexp.MustCompile(`%(r\w+|e\w\w|[xyz]mm\d+|k\d)\b|-?0x0*[1-9a-f]\w*\(`)},
		{ARM64(), testbed.Tool(t, "binutils-aarch64-linux-gnu", "aarch64-linux-gnu-objdump"),
			testbed.Tool(t, "libc6-arm64-cross", "/usr/aarch64-linux-gnu/lib/libc.so.6"), regexp.MustCompile(`\b[xw]\d+\b`)},
	} {
		list, unnamed, wrong := disassemble(t, c.objdump, c.library), 0, 0
		for _, want := range list {
			if c.cpu.Name == "arm64" {
				slices.Reverse(want.code)
			}
			text := c.cpu.Spell(want.code, want.pc)
			operands, _, _ := strings.Cut(want.operands, "<")
			in, _ := c.cpu.Decode(want.code, want.pc)
			if text == "" {
				unnamed++
			} else if !slices.Equal(c.register.FindAllString(text, -1), c.register.FindAllString(operands, -1)) || in.Target != 0 && !strings.HasSuffix(text, in.Target.String()) {
				if wrong++; wrong < 20 {
					t.Errorf("%x is %s, and objdump says %s %s", want.code, text, want.mnemonic, want.operands)
				}
			}
		}
		if unnamed > len(list)/20 {
			t.Errorf("%s: %d of %d have no name", c.cpu.Name, unnamed, len(list))
		}
	}
}

func TestListAroundShowsNoGuessedInstructions(t *testing.T) {
	const start = 0x1000
	// mov $0x90909090,%eax; nop; ret
	memory := &mem.Memory{Source: mem.Image{start: code(t, "b8 90 90 90 90 90 c3")}, Order: AMD64().Order, WordSize: 8}
	for _, c := range []struct {
		from, addr mem.Addr
		isStart    bool
		want       []mem.Addr
	}{
		{start, start + 5, true, []mem.Addr{start, start + 5, start + 6}},
		{start, start + 2, false, []mem.Addr{start, start + 5}},
		{start, start + 4, true, []mem.Addr{start + 4, start + 5}},
		{0, start + 5, true, []mem.Addr{start + 5, start + 6}},
	} {
		var got []mem.Addr
		for _, in := range AMD64().ListAround(memory, c.addr, mem.Range{Start: c.from, End: start + 7}, c.isStart, 1) {
			got = append(got, in.Start)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
