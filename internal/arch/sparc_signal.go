package arch

import "corewalk/internal/mem"

// The code through which a Linux signal handler returns: the call's number into g1, and a trap.
const (
	sparcRealTimeReturn = "\x82\x10\x20\x65"
	sparcOldReturn      = "\x82\x10\x20\xd8" // 32-bit handlers without SA_SIGINFO
	sparcTrap32         = "\x91\xd0\x20\x10"
	sparcTrap64         = "\x91\xd0\x20\x6d"
)

func (s sparc) isSignalReturn(memory *mem.Memory, pc mem.Addr) bool {
	return s.returnsBy(memory, pc, sparcRealTimeReturn) || s.returnsBy(memory, pc, sparcOldReturn)
}

func (s sparc) returnsBy(memory *mem.Memory, pc mem.Addr, call string) bool {
	if s.cpu.WordSize == 4 {
		call += sparcTrap32
	} else {
		call += sparcTrap64
	}
	return hasCode(memory, pc, call) || hasCode(memory, pc-4, call)
}

// sparcSignalLayout holds the offsets in one of Linux's signal frames. Each begins with a copy of the interrupted window.
type sparcSignalLayout struct {
	siginfo, pc, globals, lowMask, highMask, unspilled int
}

func (s sparc) readSignalFrame(memory *mem.Memory, regs *Regs) (signalFrame, error) {
	layout := sparcSignalLayout{siginfo: 192, globals: 320, pc: 456, highMask: 512, lowMask: 516, unspilled: 520}
	if s.returnsBy(memory, regs.PC, sparcOldReturn) {
		layout = sparcSignalLayout{pc: 100, globals: 112, lowMask: 176, highMask: 192, unspilled: 268}
	} else if s.cpu.WordSize == 4 {
		layout = sparcSignalLayout{siginfo: 96, pc: 228, globals: 240, lowMask: 304, highMask: 308, unspilled: 408}
	}
	sp, known := regs.Get(s.cpu.SP)
	if !known {
		return signalFrame{}, errNoStackPointer
	}
	frame := signalFrame{siginfo: make([]byte, siginfoSize), trusted: layout.siginfo != 0}
	frame.Addr = sp.Add(s.cpu.StackBias)
	data, err := memory.Bytes(frame.Addr, layout.unspilled+int(s.cpu.WordSize))
	if err != nil {
		return signalFrame{}, err
	}
	if frame.trusted {
		copy(frame.siginfo, data[layout.siginfo:])
	}
	s.readRange(mem.NewCursor(data, s.cpu.Order), &frame.Interrupted, L0, MaxRegs)
	s.readRange(mem.NewCursor(data[layout.globals:], s.cpu.Order), &frame.Interrupted, G0, L0)
	frame.Interrupted.PC = s.cpu.Word(data[layout.pc:])
	frame.Blocked = SignalSet(s.cpu.Order.Uint32(data[layout.highMask:]))<<32 | SignalSet(s.cpu.Order.Uint32(data[layout.lowMask:]))
	frame.Unspilled = s.linuxUnspilled(memory, s.cpu.Word(data[layout.unspilled:]))
	// If the interrupted window is among those, Linux garbles the copy for a 32-bit process.
	_ = s.cpu.LoadWindow(&mem.Memory{Source: frame.Unspilled}, &frame.Interrupted)
	before, _ := s.at(memory, frame.Interrupted.PC-4)
	frame.trap.stale = before.is(sparcOperation, sparcTrap) // the signal came on leaving a system call
	return frame, nil
}

// linuxUnspilled reads a __siginfo_rwin_t, which has 64-bit slots even for a 32-bit process.
func (s sparc) linuxUnspilled(memory *mem.Memory, addr mem.Addr) mem.Image {
	const mostWindows, windows, slot, pointers = 7, 8, 128, 8 + 7*128
	if addr == 0 {
		return nil
	}
	r, image := memory.Reader(), mem.Image{}
	for i := range mem.Addr(min(r.U32(addr), mostWindows)) {
		sp := s.cpu.Wrap(mem.Addr(r.U64(addr + pointers + 8*i))).Add(s.cpu.StackBias)
		if window := r.Bytes(addr+windows+slot*i, int(WindowWords*s.cpu.WordSize)); window != nil {
			image[sp] = window
		}
	}
	return image
}
