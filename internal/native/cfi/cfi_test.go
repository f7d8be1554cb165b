package cfi

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/testbed"
)

func fromHex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

// mirror is a memory in which each word holds its own address, plus one.
type mirror struct{}

func (mirror) View(addr mem.Addr, size int) ([]byte, error) {
	var data []byte
	for ; len(data) < min(size, 4096); addr += 8 {
		data = binary.LittleEndian.AppendUint64(data, uint64(addr)+1)
	}
	return data[:min(size, 4096)], nil
}

const sp, fp = 0x1000, 0x2000

func step(row *Row, pc mem.Addr) (arch.Regs, error) {
	regs := arch.Regs{PC: pc}
	for reg := range row.cpu.NumRegs() {
		regs.Set(reg, 0x5000+mem.Addr(reg)<<16)
	}
	regs.Set(arch.RSP, sp)
	regs.Set(arch.RBP, fp)
	return row.Caller(&mem.Memory{Source: mirror{}, Order: binary.LittleEndian, WordSize: 8}, &regs)
}

func program(instructions []byte) *Program {
	return &Program{CPU: arch.AMD64(), CodeAlign: 1, DataAlign: -8, Initial: fromHex("0c0708 9001"), Instructions: instructions, Mark: 40, HasMark: true}
}

func TestLazyBinderOfARM64(t *testing.T) {
	// The link register at the CFA plus 8, and then a frame of 208 bytes.
	binder := Program{CPU: arch.ARM64(), CodeAlign: 4, DataAlign: -8, Initial: fromHex("0c1f00"), Instructions: fromHex("111e7f 41 0ed001")}
	row, err := binder.RowAt(4)
	if err != nil {
		t.Fatal(err)
	}
	var regs arch.Regs
	regs.Set(arch.XSP, sp)
	caller, err := row.Caller(&mem.Memory{Source: mirror{}, Order: binary.LittleEndian, WordSize: 8}, &regs)
	if callerSP, _ := caller.Get(arch.XSP); err != nil || caller.PC != sp+208+8+1 || callerSP != sp+208+16 {
		t.Errorf("the caller has the pc %v and the sp %v; error %v", caller.PC, callerSP, err)
	}
}

func TestPrograms(t *testing.T) {
	const (
		framed = "41 0e10 8602 43 0d06"
		plt    = "0f0b 7708 8000 3f 1a 3b 2a 33 24 22" // as GNU ld writes it
	)
	for _, test := range []struct {
		name, instructions string
		at                 mem.Offset
		want               string // the caller's pc, sp and rbp
	}{
		{"entry", framed, 0, "0x1001 0x1008 0x2000"},
		{"after the push", framed, 3, "0x1009 0x1010 0x1001"},
		{"body", framed, 4, "0x2009 0x2010 0x2001"},
		{"before the mark", framed + "1c 0a 0c0708 c6 41 0b", 39, "0x2009 0x2010 0x2001"},
		{"at the mark, restored", framed + "1c 0a 0c0708 c6 41 0b", 40, "0x1001 0x1008 0x2000"},
		{"remembered", framed + "1c 0a 0c0708 c6 41 0b", 41, "0x2009 0x2010 0x2001"},
		{"restored to the initial rule", "9003 41 d0", 1, "0x1001 0x1008 0x2000"},
		{"a value, not a place", "140602", 0, "0x1001 0x1008 0xff8"},
		{"in a register", "091005", 0, "0x55000 0x1008 0x2000"},
		{"realigned", "0f03 7678 06 100602 7600", 0, "0x1ff2 0x1ff9 0x2001"},
		{"start of a PLT entry", plt, 16, "0x1001 0x1008 0x2000"},
		{"end of a PLT entry", plt, 27, "0x1009 0x1010 0x2000"},
		{"a vector register", "055002", 0, "0x1001 0x1008 0x2000"},
		{"outermost", "0710", 0, ErrOutermost.Error()},
		{"unknown instruction", "3f", 0, "unwind program: unknown instruction 0x3f"},
		{"endless expression", "0f03 2ffdff", 0, "an unwind expression does not end"},
	} {
		var caller arch.Regs
		row, err := program(fromHex(test.instructions)).RowAt(test.at)
		if err == nil {
			caller, err = step(row, mem.Addr(test.at))
		}
		callerSP, _ := caller.Get(arch.RSP)
		callerFP, _ := caller.Get(arch.RBP)
		got := fmt.Sprint(caller.PC, callerSP, callerFP)
		if err != nil {
			got = err.Error()
		}
		if _, known := caller.Get(arch.RAX); got != test.want || known {
			t.Errorf("%s: got %s, want %s; rax is known: %v", test.name, got, test.want, known)
		}
	}
}

func TestBinaryOperations(t *testing.T) {
	// Each is applied to -12 and 5, by its opcode in DWARF 5, section 7.7.1.
	for op, want := range map[byte]int64{
		0x1a: 4, 0x1b: -2, 0x1c: -17, 0x1d: (1<<64 - 12) % 5, 0x1e: -60, 0x21: -11, 0x22: -7, 0x24: -384, 0x25: 1<<59 - 1, 0x26: -1, 0x27: -15,
		0x29: 0, 0x2a: 0, 0x2b: 0, 0x2c: 1, 0x2d: 1, 0x2e: 1,
	} {
		got, err := (&Row{cpu: arch.AMD64()}).evaluate(append(fromHex("1174 35"), op), nil, &arch.Regs{})
		if err != nil || int64(got) != want {
			t.Errorf("operation %#x gives %d, error %v; want %d", op, int64(got), err, want)
		}
	}
}

func TestTablesAgreeWithReadelf(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("this machine's libraries are not x86-64")
	}
	const library = "/lib/x86_64-linux-gnu/libc.so.6"
	listing, err := exec.Command(testbed.Tool(t, "binutils", "readelf"), "-wN", "-wF", library).Output()
	data, readErr := os.ReadFile(library)
	file, parseErr := elfimage.Parse(data)
	if err := errors.Join(err, readErr, parseErr); err != nil {
		t.Fatal(err)
	}
	cpu, memory, section := arch.AMD64(), file.Loaded(0), file.Section(".eh_frame")
	rows := regexp.MustCompile(`(?m)^([0-9a-f]{16}) (rsp|rbp)\+(\d+) .* c-8 *$`).FindAllStringSubmatch(string(listing), -1)
	if len(rows) < 10000 {
		t.Fatalf("readelf lists only %d rows", len(rows))
	}
	for _, table := range []*Table{
		FromHeader(cpu, memory, file.Section(".eh_frame_hdr").Addr),
		FromEHFrame(cpu, memory, mem.Span(section.Addr, mem.Offset(section.Size))),
	} {
		for _, listed := range rows {
			pc, _ := strconv.ParseUint(listed[1], 16, 64)
			offset, _ := strconv.Atoi(listed[3])
			entry, err := table.Find(mem.Addr(pc))
			if pc == 0 || err == nil && entry.Start == mem.Addr(pc) && offset != 8 || errors.Is(err, ErrNoEntry) && followsEntry(table, pc) {
				continue // a CIE, or a row behind the last instruction of its function
			}
			if err != nil {
				t.Fatalf("%s: %v", listed[0], err)
			}
			row, err := entry.RowAt(mem.Addr(pc))
			if err != nil {
				t.Fatalf("%s: %v", listed[0], err)
			}
			cfa := map[string]mem.Addr{"rsp": sp, "rbp": fp}[listed[2]] + mem.Addr(offset)
			if caller, err := step(row, mem.Addr(pc)); caller.PC != cfa-8+1 || err != nil {
				t.Fatalf("%s: return address from %v, error %v", listed[0], caller.PC-1, err)
			}
		}
	}
}

func followsEntry(table *Table, pc uint64) bool {
	_, err := table.Find(mem.Addr(pc - 1))
	return err == nil
}

func FuzzProgram(f *testing.F) {
	f.Add(fromHex("41 0e10 8602 43 0d06 1c 0a 0f0b 7708 8000 3f 1a 3b 2a 33 24 22 41 0b"), uint8(40))
	f.Fuzz(func(_ *testing.T, instructions []byte, at uint8) {
		if row, err := program(instructions).RowAt(mem.Offset(at)); err == nil {
			_, _ = step(row, 0)
		}
	})
}

func FuzzTable(f *testing.F) {
	f.Add(fromHex("011b033b 10000000 01000000 00010000 2c000000" +
		"14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000" + "10000000 1c000000 cc000000 10000000 00 410e10"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		const base = 0x1000
		cpu := arch.AMD64()
		memory := &mem.Memory{Source: mem.Image{base: data}, Order: cpu.Order, WordSize: cpu.WordSize}
		for _, table := range []*Table{FromHeader(cpu, memory, base), FromDebugFrame(cpu, data, 0)} {
			if entry, err := table.Find(base + 0x104); err == nil {
				if row, err := entry.RowAt(base + 0x104); err == nil {
					_, _ = step(row, 0)
				}
			}
		}
	})
}
