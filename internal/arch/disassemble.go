package arch

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"corewalk/internal/mem"
)

// Listed is an instruction as a disassembler shows it.
type Listed struct {
	mem.Range
	Bytes []byte
	// Text is in GNU's syntax. It is empty for an instruction that has no known name, and for all of SPARC's.
	Text string
	// Target is where a direct call or jump goes, or zero.
	Target mem.Addr
}

// farthestStart bounds the code that is decoded to find the instructions before an address.
const farthestStart = 1 << 20

// ListAround returns the instruction that holds addr, with up to count before it and after it, as far as they can be read.
//
// The code lies within a range, which starts at an instruction, or at zero if none before addr is known. On x86-64 the
// instructions before addr are found only by decoding from there. If isStart says that an instruction begins at addr,
// and that decoding does not arrive there, the earlier ones are left out.
func (c *CPU) ListAround(memory *mem.Memory, addr mem.Addr, within mem.Range, isStart bool, count int) []Listed {
	var starts []mem.Addr
	at := within.Start
	if size := mem.Offset(c.minInstruction); c.minInstruction == c.maxInstruction {
		at = max(at, addr.AlignDown(size)-min(addr.AlignDown(size), mem.Addr(count)*mem.Addr(size)))
	}
	for at != 0 && at <= addr && addr.Sub(at) <= farthestStart {
		length, ok := c.lengthAt(memory, at)
		if !ok {
			break
		}
		starts, at = append(starts, at), at.Add(length)
	}
	if last := len(starts) - 1; last < 0 || at <= addr || isStart && starts[last] != addr {
		starts = []mem.Addr{addr}
	}
	var listed []Listed
	before := min(len(starts)-1, count)
	for at = starts[len(starts)-1-before]; len(listed) <= before+count && at < within.End; {
		length, ok := c.lengthAt(memory, at)
		code, err := memory.Bytes(at, int(length))
		if !ok || err != nil {
			break
		}
		in, _ := c.Decode(code, at)
		listed = append(listed, Listed{mem.Span(at, length), bytes.Clone(code), c.Spell(code, at), in.Target})
		at = at.Add(length)
	}
	return listed
}

func (c *CPU) lengthAt(memory *mem.Memory, pc mem.Addr) (mem.Offset, bool) {
	if c.minInstruction == c.maxInstruction {
		_, err := memory.Bytes(pc, c.minInstruction)
		return mem.Offset(c.minInstruction), err == nil
	}
	in, err := c.InstructionAt(memory, pc)
	return in.Len, err == nil
}

func (sparc) Spell([]byte, mem.Addr) string { return "" }

func (x86) Spell(code []byte, pc mem.Addr) string {
	if string(code) == "\xf3\x0f\x1e\xfa" {
		return "endbr64"
	}
	// The library reads an instruction that it lacks as a shorter one, or as a lone prefix.
	in, err := x86asm.Decode(code, 64)
	if err != nil || in.Op == 0 || in.Len != len(code) {
		return ""
	}
	// It also takes an address that is relative to the pc for an absolute one, after a vector prefix.
	if modRM, isVector := map[byte]int{0xc5: 3, 0xc4: 4, 0x62: 5}[code[0]]; isVector && modRM < len(code) && code[modRM]&0xc7 == 0x05 {
		for i, arg := range in.Args {
			if operand, ok := arg.(x86asm.Mem); ok {
				operand.Base = x86asm.RIP
				in.Args[i] = operand
			}
		}
	}
	return strings.Replace(x86asm.GNUSyntax(in, uint64(pc), nil), ",%riz)", ")", 1) // an index that is always zero
}

func (arm64) Spell(code []byte, pc mem.Addr) string {
	in, err := arm64asm.Decode(code)
	if err != nil {
		return ""
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(in))
	for _, arg := range in.Args {
		if distance, ok := arg.(arm64asm.PCRel); ok {
			if in.Op == arm64asm.ADRP {
				pc = pc.AlignDown(4096)
			}
			text = strings.Replace(text, distance.String(), fmt.Sprint(pc.Add(mem.Offset(distance))), 1)
		}
	}
	return text
}
