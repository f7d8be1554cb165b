package arch

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
)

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
