package arch

import (
	"encoding/binary"
	"strconv"

	"corewalk/internal/mem"
)

// The registers of arm64 that have a role. Any other xN is Reg(N).
const (
	X29 Reg = 29 // the frame pointer
	X30 Reg = 30 // the link register
	XSP Reg = 31
)

// ARM64 returns the description of arm64.
func ARM64() *CPU {
	const x19ToX29 = 1<<30 - 1<<19
	var names []string
	for reg := range int(XSP) {
		names = append(names, "x"+strconv.Itoa(reg))
	}
	return &CPU{
		Name: "arm64", WordSize: 8, Order: binary.LittleEndian, SP: XSP, FP: X29,
		Link: X30, Preserved: x19ToX29 | setOf(XSP), StackAlign: 16,
		signatureBits: 0xffff << 48, minInstruction: 4, maxInstruction: 4,
		regNames: append(names, "sp"), linuxSignals: genericLinuxSignals(), family: arm64{},
	}
}

type arm64 struct{}

// linuxThread reads a user_pt_regs. The thread pointer comes in a register set of its own.
func (arm64) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	for reg := range XSP + 1 {
		readRegs(regset, 8, &regs, reg)
	}
	regs.PC = mem.Addr(regset.U64())
	return regs, 0
}

const (
	arm64Syscall      = "\x01\x00\x00\xd4"                // svc #0
	arm64SignalReturn = "\x68\x11\x80\xd2" + arm64Syscall // mov x8, #139
	arm64ExitThread   = "\xa8\x0b\x80\xd2" + arm64Syscall // mov x8, #93
)

func (arm64) isSignalReturn(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc, arm64SignalReturn) || hasCode(memory, pc-4, arm64SignalReturn)
}

// The layout of a ucontext_t, which follows the siginfo at the stack pointer.
const (
	arm64ContextMask    = 40
	arm64ContextFault   = 176
	arm64ContextRecords = 464
)

func (a arm64) readSignalFrame(memory *mem.Memory, regs *Regs) (signalFrame, error) {
	sp, known := regs.Get(XSP)
	if !known {
		return signalFrame{}, errNoStackPointer
	}
	data, err := memory.Bytes(sp, siginfoSize+arm64ContextRecords)
	if err != nil {
		return signalFrame{}, err
	}
	frame := signalFrame{siginfo: data[:siginfoSize]}
	frame.Addr = sp + siginfoSize
	c := mem.NewCursor(data[siginfoSize:], binary.LittleEndian)
	c.MoveTo(arm64ContextMask)
	frame.Blocked = SignalSet(c.U64())
	c.MoveTo(arm64ContextFault)
	faultAddr := mem.Addr(c.U64())
	frame.Interrupted, _ = a.linuxThread(c)
	frame.trap = arm64Trap(arm64Syndrome(memory, frame.Addr+arm64ContextRecords), faultAddr)
	// The record stays from the thread's last fault. A signal that came on leaving a system call is none.
	pc := frame.Interrupted.PC
	frame.trap.stale = hasCode(memory, pc-4, arm64Syscall) || hasCode(memory, pc, arm64Syscall)
	return frame, nil
}

// arm64Syndrome returns the exception syndrome among a context's records, or zero.
func arm64Syndrome(memory *mem.Memory, record mem.Addr) uint64 {
	const syndromeMagic, mostRecords = 0x45535201, 8
	r := memory.Reader()
	for range mostRecords {
		magic, size := r.U32(record), r.U32(record+4)
		if magic == syndromeMagic {
			return r.U64(record + 8)
		}
		record += mem.Addr(size)
	}
	return 0
}

func arm64Trap(syndrome uint64, faultAddr mem.Addr) trap {
	const (
		instructionAbort, dataAbort = 0x20, 0x24
		writing, cacheMaintenance   = 1 << 6, 1 << 8
	)
	fault := trap{signals: []string{"SIGSEGV", "SIGBUS"}, addr: faultAddr, hasAddr: true, access: AccessRead}
	switch class := syndrome >> 26 & 0x3f; {
	case class == instructionAbort:
		fault.access = AccessExecute
	case class != dataAbort:
		return trap{}
	case syndrome&(writing|cacheMaintenance) == writing:
		fault.access = AccessWrite
	}
	return fault
}

func (arm64) isNewThread(memory *mem.Memory, regs *Regs) bool {
	const clone, clone3 = 220, 435
	result, known := regs.Get(0)
	stack, _ := regs.Get(1) // fork passes none
	if number, _ := regs.Get(8); known && result == 0 && (number == clone && stack != 0 || number == clone3) {
		for back := mem.Addr(4); back <= 12; back += 4 {
			if hasCode(memory, regs.PC-back, arm64Syscall) {
				return true
			}
		}
	}
	// musl's thread then calls its function through x1, and exits.
	for call := regs.PC - 8; call != regs.PC+8; call += 4 {
		if hasCode(memory, call, "\x20\x00\x3f\xd6"+arm64ExitThread) {
			return true
		}
	}
	return false
}
