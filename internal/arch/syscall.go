package arch

import "corewalk/internal/mem"

// systemCaller is a family that knows its instruction for a system call.
type systemCaller interface {
	inSystemCall(memory *mem.Memory, pc mem.Addr) bool
}

// InSystemCall reports whether a thread that was stopped at pc was in the kernel for a system call.
func (c *CPU) InSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	caller, ok := c.family.(systemCaller)
	return ok && caller.inSystemCall(memory, pc)
}

// Linux moves the pc back to a call that it will restart: on arm64 before it stops the thread, on x86-64 after.

func (x86) inSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc-2, "\x0f\x05") || hasCode(memory, pc, "\x0f\x05")
}

func (arm64) inSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc-4, arm64Syscall) || hasCode(memory, pc, arm64Syscall)
}

// A SPARC call that failed, as an interrupted one does, resumes after its trap; "ta" begins with these bytes.
func (sparc) inSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc-4, "\x91\xd0\x20") || hasCode(memory, pc, "\x91\xd0\x20")
}
