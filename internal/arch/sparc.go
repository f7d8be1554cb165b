package arch

import (
	"encoding/binary"
	"errors"
	"strconv"

	"corewalk/internal/mem"
)

// The first register of each of SPARC's four sets of eight.
const (
	G0 Reg = 0
	O0 Reg = 8
	L0 Reg = 16
	I0 Reg = 24
)

// WindowWords is the size of a saved register window: the local registers, and then the in registers.
const WindowWords = 16

// SPARC returns the description of SPARC with words of 4 or 8 bytes.
func SPARC(wordSize mem.Offset) *CPU {
	var names []string
	for reg := range MaxRegs {
		names = append(names, "goli"[reg/8:][:1]+strconv.Itoa(reg%8))
	}
	names[O0+6], names[I0+6] = "sp", "fp"
	cpu := &CPU{
		Name: "sparc", WordSize: wordSize, Order: binary.BigEndian, SP: O0 + 6, FP: I0 + 6,
		Link: O0 + 7, Preserved: 0xffff<<L0 | setOf(O0+6), StackAlign: 2 * wordSize, Windowed: true,
		returnOffset: 8, minInstruction: 4, maxInstruction: 4, regNames: names, systemCall: sparcSystemCall,
		linuxSignals: signalNames(`HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG
			STOP TSTP CONT CHLD TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH PWR USR1 USR2`),
	}
	trap := sparcSystemCall + "\x10"
	if wordSize == 8 {
		cpu.Name, cpu.StackBias, trap = "sparc64", 2047, sparcSystemCall+"\x6d"
	}
	// The call's number goes into g1.
	cpu.signalReturns = []signalReturn{realTimeReturn: {"\x82\x10\x20\x65", trap}, oldReturn: {"\x82\x10\x20\xd8", trap}}
	cpu.family = sparc{cpu}
	return cpu
}

const (
	sparcSystemCall = "\x91\xd0\x20" // how "ta" begins
	// A Linux signal handler returns in the old way if it has 32 bits, and was installed without SA_SIGINFO.
	realTimeReturn, oldReturn = 0, 1
)

type sparc struct{ cpu *CPU }

// linuxThread also reads Solaris's register set, which begins alike.
func (s sparc) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	for reg := range Reg(MaxRegs) {
		readRegs(regset, s.cpu.WordSize, &regs, reg)
	}
	regset.Word(s.cpu.WordSize) // the processor's state
	regs.PC = mem.Addr(regset.Word(s.cpu.WordSize))
	// Linux takes the window from the stack. If that fails, it leaves all that follows as zeros.
	if nextPC := regset.Word(s.cpu.WordSize); regs.PC == 0 && nextPC == 0 {
		regs.Keep(1<<L0 - 1)
	}
	threadPointer, _ = regs.Get(G0 + 7)
	return regs, threadPointer
}

// FrameHeader returns the size of what every frame has at its stack pointer: on SPARC a saved window,
// in 32 bits a pointer for a returned structure, and room for six arguments.
func (c *CPU) FrameHeader() mem.Offset {
	const argumentRegisters = 6
	switch {
	case !c.Windowed:
		return 0
	case c.WordSize == 4:
		return (WindowWords + 1 + argumentRegisters) * 4
	default:
		return (WindowWords + argumentRegisters) * 8
	}
}

// LoadWindow sets the local and in registers from the window that is saved at the stack pointer.
func (c *CPU) LoadWindow(memory *mem.Memory, regs *Regs) error {
	sp, known := regs.Get(c.SP)
	if !known {
		return errNoStackPointer
	}
	if sp.Add(c.StackBias)%mem.Addr(c.StackAlign) != 0 {
		return errors.New("the stack pointer " + sp.String() + " is misaligned")
	}
	window, err := memory.Slots(sp.Add(c.StackBias), WindowWords)
	if err == nil {
		regs.LoadRange(window, L0, MaxRegs)
	}
	return err
}

func (c *CPU) memoryOf(windows mem.Image) *mem.Memory {
	return &mem.Memory{Source: windows, Order: c.Order, WordSize: c.WordSize}
}

// WithWindows is a Source that shows register windows where they would lie had they been spilled.
type WithWindows struct {
	mem.Source
	Windows mem.Image
}

// View implements mem.Source.
func (s WithWindows) View(addr mem.Addr, size int) ([]byte, error) {
	window, err := s.Windows.View(addr, size)
	if err == nil {
		return window, nil
	}
	if next, ok := errors.AsType[*mem.Fault](err); ok && next.Resume > addr { // a long read must not pass over a window
		size = int(min(mem.Addr(size), next.Resume-addr))
	}
	return s.Source.View(addr, size)
}

// WindowCaller returns the caller of a frame that has a register window: its in registers are the
// caller's out registers. If the caller's own window can't be read, those are all that is known.
func (c *CPU) WindowCaller(memory *mem.Memory, regs *Regs) (caller Regs, err error) {
	if _, known := regs.Get(I0 + 7); !known {
		regs = new(*regs)
		if err := c.LoadWindow(memory, regs); err != nil {
			return Regs{}, err
		}
	}
	link, linked := regs.Get(I0 + 7)
	if _, framed := regs.Get(c.FP); !linked || !framed {
		return Regs{}, errors.New("its return address or frame pointer is not known")
	}
	for i := range Reg(7) {
		if value, known := regs.Get(I0 + i); known {
			caller.Set(O0+i, value)
		}
	}
	caller.PC = c.ReturnAddress(link)
	_ = c.LoadWindow(memory, &caller) // the next step says why not
	return caller, nil
}

// IsNewThread goes by what clone leaves in the child: its own number, and a one in o1.
func (sparc) IsNewThread(_ *mem.Memory, regs *Regs) bool {
	const clone = 217
	number, _ := regs.Get(G0 + 1)
	child, _ := regs.Get(O0 + 1)
	return number == clone && child == 1
}

// sparcSignalLayout holds the offsets in one of Linux's signal frames. Each begins with a copy of the interrupted window.
type sparcSignalLayout struct {
	siginfo, pc, globals, lowMask, highMask, unspilled int
}

func (s sparc) readSignalFrame(memory *mem.Memory, pc, sp mem.Addr) (signalFrame, error) {
	layout := sparcSignalLayout{siginfo: 192, globals: 320, pc: 456, highMask: 512, lowMask: 516, unspilled: 520}
	if s.cpu.signalReturns[oldReturn].holds(memory, pc) {
		layout = sparcSignalLayout{pc: 100, globals: 112, lowMask: 176, highMask: 192, unspilled: 268}
	} else if s.cpu.WordSize == 4 {
		layout = sparcSignalLayout{siginfo: 96, pc: 228, globals: 240, lowMask: 304, highMask: 308, unspilled: 408}
	}
	frame := signalFrame{SignalContext: SignalContext{Addr: sp}, siginfo: make([]byte, siginfoSize), trusted: layout.siginfo != 0}
	r, word := memory.Reader(), s.cpu.WordSize
	at := func(offset int) mem.Addr { return frame.Addr.Add(mem.Offset(offset)) }
	if frame.trusted {
		frame.readSiginfo(memory, r, at(layout.siginfo))
	}
	window, err := memory.Slots(frame.Addr, WindowWords)
	r.Fail(err)
	globals, err := memory.Slots(at(layout.globals), int(L0))
	r.Fail(err)
	frame.Interrupted.LoadRange(window, L0, MaxRegs)
	frame.Interrupted.LoadRange(globals, G0, L0)
	field := func(offset int, size mem.Offset) uint64 { return kernelFields(memory, r, at(offset), size).Word(size) }
	frame.Interrupted.PC = mem.Addr(field(layout.pc, word))
	frame.Blocked = SignalSet(field(layout.highMask, 4)<<32 | field(layout.lowMask, 4))
	unspilled := mem.Addr(field(layout.unspilled, word))
	if r.Err() != nil {
		return signalFrame{}, r.Err()
	}
	frame.Unspilled = s.linuxUnspilled(memory, unspilled)
	// If the interrupted window is among those, Linux garbles the copy for a 32-bit process.
	_ = s.cpu.LoadWindow(s.cpu.memoryOf(frame.Unspilled), &frame.Interrupted)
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
