package arch

import (
	"encoding/binary"
	"strings"

	"corewalk/internal/mem"
)

// The general registers of x86-64.
const (
	RAX Reg = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// AMD64 returns the description of x86-64.
func AMD64() *CPU {
	return &CPU{
		Name: "amd64", WordSize: 8, Order: binary.LittleEndian, SP: RSP, FP: RBP,
		regNames:     strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15"),
		linuxSignals: genericLinuxSignals(),
		family:       x86{},
	}
}

type x86 struct{}

// linuxThread reads a user_regs_struct.
func (x86) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	readRegs(regset, 8, &regs, R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, noReg)
	regs.PC = mem.Addr(regset.U64())
	readRegs(regset, 8, &regs, noReg, noReg, RSP, noReg) // cs, eflags, rsp, ss
	return regs, mem.Addr(regset.U64())
}
