package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/prefix"
)

// signal returns the signal or exception that the header names, with what the siginfo line and the registers add.
func (l *Log) signal() arch.Signal {
	signal := arch.LoggedSignal(l.header.signal, int(l.header.id))
	signal.Fault = signal.Fault && !l.header.sentByKill
	if line := l.lines.value("siginfo:"); strings.HasPrefix(signal.Name, "SIG") {
		readSiginfo(&signal, strings.ReplaceAll(line, "=", ": "))
	} else {
		readExceptionRecord(&signal, line)
	}
	if signal.Fault && signal.IsMemory() && !signal.HasAddr && l.header.pc < arch.NullRange { // no instruction there can have run
		signal.Addr, signal.HasAddr = l.header.pc, true
	}
	if !signal.Fault || !signal.HasAddr || !signal.IsMemory() || signal.Access != "" {
		return signal
	}
	context := l.context()
	vector, hasVector := context.Register("trapno")
	code, hasCode := context.Register("err")
	const generalProtection = 13
	switch {
	case hasVector && vector == generalProtection: // only Linux says that it has no address
		signal.Addr, signal.HasAddr = 0, false
	case signal.Addr == l.header.pc:
		signal.Access = arch.AccessExecute
	case hasVector && hasCode:
		signal.Access = arch.X86Access(uint64(vector), uint64(code), signal.Addr, l.header.pc)
	case context.CPU != nil:
		signal.Access = context.CPU.AccessOf(context.Memory, &context.Regs, signal.Addr)
	}
	return signal
}

// readSiginfo reads such as "si_signo: 11 (SIGSEGV), si_code: 1 (SEGV_MAPERR), si_addr: 0x10".
// Codes go by their names, since systems number them differently.
func readSiginfo(signal *arch.Signal, line string) {
	rest, _ := afterWords(line, "si_code:")
	code, rest, ok := cutInt(rest)
	if !ok {
		return
	}
	name := strings.TrimLeft(rest, " \t(")
	addr, hasAddr := hexAfter(line, "si_addr:")
	pid, hasPID := intAfter(line, "pid:")
	uid, _ := intAfter(line, "uid:")
	switch signal.Code = int(code); {
	case hasPID || prefix.Any(name, "SI_TKILL", "SI_QUEUE", "SI_LWP") || prefix.Any(name, "SI_USER"):
		if !hasPID { // JDK 8 prints the two ids as the address whose place they share
			pid, uid = int64(uint32(addr)), int64(addr>>32)
		}
		signal.Fault, signal.Code, signal.SenderPID, signal.SenderUID = false, min(signal.Code, 0), int(pid), int(uid)
	case prefix.Any(name, "FPE_"):
		inLinuxOrder := []string{"FPE_INTDIV", "FPE_INTOVF", "FPE_FLTDIV", "FPE_FLTOVF", "FPE_FLTUND", "FPE_FLTRES", "FPE_FLTINV", "FPE_FLTSUB"}
		signal.Code = slices.IndexFunc(inLinuxOrder, func(code string) bool { return strings.HasPrefix(name, code) }) + 1
	case !prefix.Any(name, "SI_KERNEL"):
		signal.Addr, signal.HasAddr = addr, hasAddr
	}
}

// readExceptionRecord reads such as "EXCEPTION_ACCESS_VIOLATION (0xc0000005), reading address 0x10".
func readExceptionRecord(signal *arch.Signal, line string) {
	for _, form := range []struct {
		words  string
		access arch.Access
	}{
		{"reading address", arch.AccessRead}, {"writing address", arch.AccessWrite}, {"violation at address", arch.AccessExecute},
		{"ExceptionInformation=0x0000000000000008", arch.AccessExecute}, {"ExceptionInformation=0x00000008", arch.AccessExecute}, // JDK 8
	} {
		// For an address that no page can have, the CPU tells nothing, and Windows says that all ones were read.
		if addr, ok := hexAfter(line, form.words); ok && signal.IsMemory() && addr != ^mem.Addr(0) {
			signal.Addr, signal.HasAddr, signal.Access = addr, true, form.access
			return
		}
	}
}
