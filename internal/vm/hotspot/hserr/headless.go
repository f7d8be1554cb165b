package hserr

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/pasted"
	"corewalk/internal/vm"
)

var (
	faultInfo = regexp.MustCompile(`^si_signo: (\d+) \((SIG\w+)\), si_code: \d+ \((SEGV_|BUS_|ILL_|FPE_|SI_KERNEL)`)
	vmInfo    = regexp.MustCompile(`^(.* VM) \((\S+)\) for (\S+) JRE`)
)

// findHeadless reads a log of a fault that was pasted from its thread's section on. Later lines repeat most of the heading.
func findHeadless(data []byte) (log lines, h header, found bool) {
	const sniffed = 32 // a program or a heap dump can hold the words too
	if data = pasted.UTF8(data); bytes.IndexByte(data[:min(len(data), sniffed)], 0) >= 0 || !bytes.Contains(data, []byte("si_signo:")) {
		return nil, h, false
	}
	log = splitLines(string(data))
	start := slices.IndexFunc(log, func(line string) bool { return hasWords(line, "Current thread") })
	if start < 0 {
		return nil, h, false
	}
	log = log[start:]
	fault := faultInfo.FindStringSubmatch(squeezed(log.value("siginfo:")))
	context := vm.LoggedContext{Registers: readRegisters(log.after("Registers:"))}
	pc, hasPC := context.Register("rip", "eip", "pc")
	if fault == nil || !hasPC {
		return nil, h, false
	}
	number, _, _ := cutInt(fault[1])
	h.signal, h.id, h.pc = fault[2], uint32(number), pc
	if info := vmInfo.FindStringSubmatch(squeezed(log.value("vm_info:"))); info != nil {
		h.readVM(info[1] + " (" + strings.Join(info[2:], " ") + ")")
	}
	return log, h, true
}

func isHeadless(head []byte) bool {
	_, _, found := findHeadless(head)
	return found
}
