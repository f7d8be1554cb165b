package inspect

import (
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/report"
)

// windowSlots names the words with which SPARC's calling convention begins every frame.
func windowSlots(cpu *arch.CPU, sp report.Addr) (slots []report.Slot) {
	add := func(use string) {
		slots = append(slots, report.Slot{Address: sp + report.Addr(mem.Offset(len(slots))*cpu.WordSize), Use: use})
	}
	for reg := range arch.Reg(arch.WindowWords) {
		add("saved " + cpu.RegName(arch.L0+reg))
	}
	if cpu.WordSize == 4 {
		add("where the callee returns a structure")
	}
	for i := 0; mem.Offset(len(slots))*cpu.WordSize < cpu.FrameHeader(); i++ {
		add(fmt.Sprintf("room for the callee's argument %d", i))
	}
	return slots
}
