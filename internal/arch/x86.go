package arch

import (
	"bytes"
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

const x86Syscall = "\x0f\x05"

// AMD64 returns the description of x86-64.
func AMD64() *CPU {
	return &CPU{
		Name: "amd64", WordSize: 8, Order: binary.LittleEndian, SP: RSP, FP: RBP,
		Link: R15 + 1, Preserved: setOf(RBX, RBP, RSP, R12, R13, R14, R15), StackAlign: 16,
		CallPushes: 8, minInstruction: 1, maxInstruction: x86MaxLength, arguments: []Reg{RDI, RSI, RDX, RCX},
		regNames:     strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15"),
		linuxSignals: genericLinuxSignals(), systemCall: x86Syscall, family: x86{},
		// The number of rt_sigreturn, 15, goes into rax or eax.
		signalReturns: []signalReturn{{"\x48\xc7\xc0\x0f\x00\x00\x00", x86Syscall}, {"\xb8\x0f\x00\x00\x00", x86Syscall}},
	}
}

type x86 struct{}

// linuxThread reads a user_regs_struct.
func (x86) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	readRegs(regset, 8, &regs, R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, RegUnknown)
	regs.PC = mem.Addr(regset.U64())
	readRegs(regset, 8, &regs, RegUnknown, RegUnknown, RSP, RegUnknown) // cs, eflags, rsp, ss
	return regs, mem.Addr(regset.U64())
}

// The layout of a ucontext_t, at which the stack pointer stands once the handler has returned.
const (
	x86ContextRegs = 40
	x86ContextPC   = 168
	x86ContextMask = 296
	x86ContextSize = 304 // the siginfo follows
)

func (x86) readSignalFrame(memory *mem.Memory, _, sp mem.Addr) (signalFrame, error) {
	order := [...]Reg{R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP}
	saved, err := memory.Slots(sp+x86ContextRegs, len(order))
	r := memory.Reader()
	r.Fail(err)
	frame := signalFrame{SignalContext: SignalContext{Addr: sp}}
	frame.Interrupted.Load(saved, order[:]...)
	contextFlags := r.U64(sp)
	c := kernelFields(memory, r, sp+x86ContextPC, 7*8)
	frame.Interrupted.PC = mem.Addr(c.U64())
	flags, _, errorCode, vector, _, faultAddr := c.U64(), c.U64(), c.U64(), c.U64(), c.U64(), mem.Addr(c.U64())
	frame.Blocked = SignalSet(kernelFields(memory, r, sp+x86ContextMask, 8).U64())
	frame.readSiginfo(memory, r, sp+x86ContextSize)
	if r.Err() != nil {
		return signalFrame{}, r.Err()
	}

	// The vector, error code and address stay from the thread's last exception, however long ago.
	// But the CPU sets the resume flag only in a context that faulted. User-mode emulators don't,
	// and are told apart by a flag that Linux has set since 4.6.
	const resumeFlag, savesStackSegment = 1 << 16, 2
	frame.trap = x86Trap(vector, errorCode, faultAddr, frame.Interrupted.PC)
	frame.trap.stale = flags&resumeFlag == 0 && contextFlags&savesStackSegment != 0 && !frame.trap.raises("SIGTRAP")
	frame.trap.fresh = flags&resumeFlag != 0
	return frame, nil
}

// x86Trap interprets an exception's vector and error code.
func x86Trap(vector, errorCode uint64, faultAddr, pc mem.Addr) trap {
	const (
		divideError, debug, breakpoint, invalidOpcode, segmentMissing, stackFault = 0, 1, 3, 6, 11, 12
		pageFault, x87Error, misaligned, simdError                                = 14, 16, 17, 19
		writing, fetching                                                         = 1 << 1, 1 << 4
	)
	switch vector {
	case pageFault:
		access := AccessRead
		if errorCode&fetching != 0 || faultAddr == pc {
			access = AccessExecute
		} else if errorCode&writing != 0 {
			access = AccessWrite
		}
		return trap{signals: []string{"SIGSEGV", "SIGBUS"}, addr: faultAddr, hasAddr: true, access: access}
	case divideError, x87Error, simdError:
		return trap{signals: []string{"SIGFPE"}}
	case debug, breakpoint:
		return trap{signals: []string{"SIGTRAP"}}
	case invalidOpcode:
		return trap{signals: []string{"SIGILL"}}
	case segmentMissing, stackFault, misaligned:
		return trap{signals: []string{"SIGBUS"}}
	default:
		return trap{signals: []string{"SIGSEGV"}}
	}
}

// IsNewThread recognises the code with which C libraries start a thread: a system call, a test of
// its result, and on the child's side a cleared frame pointer, a call and the exit system call.
func (x86) IsNewThread(memory *mem.Memory, regs *Regs) bool {
	const reach = 48
	code, err := memory.Bytes(regs.PC-reach, 2*reach)
	if err != nil {
		return false
	}
	syscall := max(bytes.LastIndex(code[:reach+2], []byte("\x0f\x05\x85\xc0")), // test %eax,%eax
		bytes.LastIndex(code[:reach+3], []byte("\x0f\x05\x48\x85\xc0")))
	if syscall < 0 {
		return false
	}
	child := syscall + bytes.Index(code[syscall:], []byte("\x31\xed")) // xor %ebp,%ebp
	if child < syscall || child > syscall+16 {
		return false
	}
	exit := child + bytes.Index(code[child:], []byte(x86Syscall))
	if exit < reach || !bytes.Contains(code[child:exit], []byte{0x3c}) { // the number of exit
		return false
	}
	result, known := regs.Get(RAX)
	return reach >= child || known && result == 0
}
