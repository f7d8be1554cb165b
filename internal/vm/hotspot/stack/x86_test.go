package stack

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// A method's entry pushes a zero for its last slot, and stores the top of the monitors there with the next instruction.
func TestX86FrameIsNotBuiltUntilItsLastSlotIsFilled(t *testing.T) {
	const entry, fp mem.Addr = 0x1000, 0x7fff_0000_8000
	cpu, err := arch.ForMachine(elf.EM_X86_64, elf.ELFCLASS64, binary.LittleEndian)
	if err != nil {
		t.Fatal(err)
	}
	instructions := []byte{0x55, 0x48, 0x8b, 0xec, 0x6a, 0x00, 0x48, 0x89, 0x24, 0x24, 0x90} // push rbp; mov rbp, rsp; push 0; mov [rsp], rsp; nop
	codelet := &code.Codelet{Range: mem.Span(entry, mem.Offset(len(instructions))), Name: "method entry point (kind = zerolocals)"}
	sp := fp.Add(x86BCPSlot - x86Word)
	for pc, lastSlot := range map[mem.Addr]mem.Addr{entry + 6: 0, entry + 10: sp} {
		frame := make([]byte, 128)
		binary.LittleEndian.PutUint64(frame, uint64(lastSlot))
		memory := &mem.Memory{Source: mem.Image{entry: append(instructions, make([]byte, 16)...), sp: frame}, Order: cpu.Order, WordSize: cpu.WordSize}
		regs := arch.Regs{PC: pc}
		regs.Set(arch.RSP, sp)
		regs.Set(arch.RBP, fp)
		read, err := newX86(&Frames{Layout: &Layout{tables: &vmstructs.Tables{}, cpu: cpu, memory: memory}}).interpreted(&regs, codelet)
		if err != nil || read.built != (lastSlot != 0) {
			t.Errorf("with %v in the last slot, built is %v (%v)", lastSlot, read.built, err)
		}
	}
}
