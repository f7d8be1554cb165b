package proc

import (
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// windowSlots names the words with which SPARC's calling convention begins every frame.
func windowSlots(cpu *arch.CPU, sp mem.Addr) (slots []model.Slot) {
	add := func(use string) {
		slots = append(slots, model.Slot{Address: sp.Add(mem.Offset(len(slots)) * cpu.WordSize), Use: use})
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
