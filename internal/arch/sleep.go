package arch

import "corewalk/internal/mem"

// SleepsInSystemCall reports whether a thread was waiting in the kernel when it was stopped, and not merely passing
// through. Linux then leaves EINTR or one of its codes for a restart as the result, or has put the pc back.
func (c *CPU) SleepsInSystemCall(memory *mem.Memory, regs *Regs) bool {
	const result, interrupted, firstRestart, lastRestart = 0, -4, -516, -512
	value, known := regs.Get(result)
	if code := int64(value); known && !c.Windowed && (code == interrupted || firstRestart <= code && code <= lastRestart) {
		return c.InSystemCall(memory, regs.PC)
	}
	return c.Name != "amd64" && hasCode(memory, regs.PC, c.systemCall)
}
