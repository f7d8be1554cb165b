package arch

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
)

// Access says what a faulting instruction tried to do.
type Access string

// The kinds of access. The zero value means that it is not known.
const (
	AccessRead    Access = "read"
	AccessWrite   Access = "write"
	AccessExecute Access = "execute"
)

// Signal is a signal as the kernel described it.
type Signal struct {
	// Number is zero if it can't be established, which can happen for a handler installed without SA_SIGINFO.
	Number int
	// Name is such as "SIGSEGV". Numbers differ by CPU and system; names don't.
	Name string
	// Code is si_code.
	Code int
	// Fault says that an instruction raised the signal. Otherwise a process or the kernel sent it.
	Fault bool
	// Addr is the faulting address, if HasAddr. The kernel has none for a general protection fault.
	Addr    mem.Addr
	HasAddr bool
	Access  Access
	// SenderPID and SenderUID are set for a signal that a process sent.
	SenderPID, SenderUID int
}

// SentByProcess reports whether kill or one of its kin sent the signal, as opposed to the kernel.
func (s Signal) SentByProcess() bool { return !s.Fault && s.Code <= 0 }

// IsMemory reports whether the signal is one for a bad access, whose Addr is that of data.
func (s Signal) IsMemory() bool {
	name := s.POSIXName()
	return name == "SIGSEGV" || name == "SIGBUS"
}

// integerDivision is the si_code FPE_INTDIV. On x86 it also stands for a quotient that does not fit.
const integerDivision = 1

// The values of si_code from FPE_FLTDIV to FPE_FLTINV.
const firstFloatTrap, lastFloatTrap = 3, 7

// IsFloatTrap reports whether floating-point arithmetic raised the signal, which it does only if the trap is unmasked.
func (s Signal) IsFloatTrap() bool {
	return s.Name == "SIGFPE" && firstFloatTrap <= s.Code && s.Code <= lastFloatTrap
}

// IsSeccomp reports whether a seccomp filter raised the signal.
func (s Signal) IsSeccomp() bool {
	const bySeccomp = 1
	return s.Name == "SIGSYS" && s.Code == bySeccomp
}

// FaultName says what the instruction did that raised the signal.
func (s Signal) FaultName() string {
	switch name := s.POSIXName(); {
	case name == "SIGILL":
		return "illegal instruction"
	case name == "SIGFPE" && s.Code == integerDivision:
		return "integer division by zero or overflow"
	case s.IsFloatTrap():
		return "floating-point " + [...]string{"division by zero", "overflow", "underflow", "inexact result", "invalid operation"}[s.Code-firstFloatTrap]
	case name == "SIGFPE":
		return "arithmetic fault"
	case name == "SIGTRAP":
		return "breakpoint trap"
	case name == "SIGBUS":
		return "bus error"
	case s.Access == AccessExecute:
		return "jump to a bad address"
	case s.Access != "":
		return "bad " + string(s.Access)
	default:
		return "bad memory access"
	}
}

// SignalContext is what the kernel saved on the stack before it ran a handler.
type SignalContext struct {
	Signal Signal
	// Interrupted holds the registers with which the thread will resume. A handler may have changed them.
	Interrupted Regs
	// Blocked holds the signals that the interrupted code had blocked.
	Blocked SignalSet
	// Trap is the CPU's record of a fault, for a signal that could not be identified or that was sent. It has
	// no name, and counts only if something else shows that the signal was a fault, or was raised for one.
	Trap Signal
	// Unspilled holds register windows that could not be written to the stack, by their address there.
	Unspilled mem.Image
	// Addr is the address of the saved context.
	Addr mem.Addr
}

// SignalSet is a signal mask: bit n-1 stands for signal n.
type SignalSet uint64

// Has reports whether a signal is in the set.
func (s SignalSet) Has(number int) bool { return number > 0 && s>>(number-1)&1 != 0 }

// Values of si_code that Linux uses on every CPU.
const (
	codeUser   = 0
	codeQueue  = -1
	codeTkill  = -6
	codeKernel = 0x80
	// codeNoInfo says, on SPARC, that only the number is filled in.
	codeNoInfo = 32767
	// codeAsyncMemoryError is BUS_MCEERR_AO: bad memory was found, but not by an instruction.
	codeAsyncMemoryError = 5
)

// maxSignal is the highest real-time signal.
const maxSignal = 64

// genericLinuxSignals lists the signals as most CPUs number them.
func genericLinuxSignals() []string {
	return signalNames(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
		CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)
}

func signalNames(fromOne string) []string {
	names := []string{""}
	for name := range strings.FieldsSeq(fromOne) {
		names = append(names, "SIG"+name)
	}
	return names
}

// signalName names a real-time signal by its number, since C libraries disagree on where SIGRTMIN is.
func signalName(names []string, number int) string {
	switch {
	case number <= 0:
		return ""
	case number < len(names):
		return names[number]
	default:
		return "SIG" + strconv.Itoa(number)
	}
}

// LinuxSignalName returns the name of a signal, such as "SIGSEGV", or nothing for zero.
func (c *CPU) LinuxSignalName(number int) string { return signalName(c.linuxSignals, number) }

// LinuxSignal decodes a siginfo_t. It returns the zero Signal if the bytes can't be one.
func (c *CPU) LinuxSignal(siginfo []byte) Signal {
	cursor := mem.NewCursor(siginfo, c.Order)
	number, _, code := int(int32(cursor.U32())), cursor.U32(), int(int32(cursor.U32()))
	details := int(mem.Addr(cursor.Pos()).AlignUp(c.WordSize))
	cursor.MoveTo(details)
	addr := mem.Addr(cursor.Word(c.WordSize))
	cursor.MoveTo(details)
	pid, uid := int(int32(cursor.U32())), int(cursor.U32())
	if cursor.Err() != nil || number <= 0 || number > maxSignal {
		return Signal{}
	}
	signal := Signal{Number: number, Name: c.LinuxSignalName(number), Code: code}
	switch {
	case code == codeNoInfo:
		signal.Code, signal.Fault = 0, canFault(signal.Name)
	case code == codeUser || code == codeQueue || code == codeTkill:
		signal.SenderPID, signal.SenderUID = pid, uid
	case code > 0 && canFault(signal.Name) && (signal.Name != "SIGBUS" || code != codeAsyncMemoryError):
		signal.Fault = true
		if code != codeKernel {
			signal.Addr, signal.HasAddr = addr, true
		}
	}
	return signal
}

// canFault reports whether an instruction can raise the signal.
func canFault(name string) bool {
	return slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGEMT"}, name)
}
