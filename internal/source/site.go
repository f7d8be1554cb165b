package source

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// FaultSite reads the registers of a fault. The CPU may be nil. Given an address in a library, frameAt returns its frame.
func FaultSite(cpu *arch.CPU, memory *mem.Memory, regs *arch.Regs, frameAt func(mem.Addr) *model.Frame) model.FaultSite {
	site := model.FaultSite{PC: regs.PC, Instruction: frameAt(regs.PC)}
	if cpu != nil && !cpu.Windowed {
		if caller, found := (&arch.Follower{CPU: cpu, Memory: memory}).AtEntry(regs); found {
			site.Return = frameAt(caller.PC)
		}
	}
	return site
}
