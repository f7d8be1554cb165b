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
		returnOffset: 8, minInstruction: 4, maxInstruction: 4, regNames: names,
		linuxSignals: signalNames(`HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG
			STOP TSTP CONT CHLD TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH PWR USR1 USR2`),
	}
	if wordSize == 8 {
		cpu.Name, cpu.StackBias = "sparc64", 2047
	}
	cpu.family = sparc{cpu}
	return cpu
}

type sparc struct{ cpu *CPU }

// linuxThread also reads Solaris's register set, which begins alike.
func (s sparc) linuxThread(regset *mem.Cursor) (regs Regs, threadPointer mem.Addr) {
	for reg := range Reg(MaxRegs) {
		readRegs(regset, s.cpu.WordSize, &regs, reg)
	}
	regset.Word(s.cpu.WordSize) // the processor's state
	regs.PC = mem.Addr(regset.Word(s.cpu.WordSize))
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

// isNewThread goes by what clone leaves in the child: its own number, and a one in o1.
func (sparc) isNewThread(_ *mem.Memory, regs *Regs) bool {
	const clone = 217
	number, _ := regs.Get(G0 + 1)
	child, _ := regs.Get(O0 + 1)
	return number == clone && child == 1
}

// A SPARC call that failed, as an interrupted one does, resumes after its trap; "ta" begins with these bytes.
func (sparc) inSystemCall(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc-4, "\x91\xd0\x20") || hasCode(memory, pc, "\x91\xd0\x20")
}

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
	field := func(offset int, size mem.Offset) uint64 {
		return mem.NewCursor(kernelFields(memory, r, at(offset), size), s.cpu.Order).Word(size)
	}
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

// The operations of SPARC's third format, which the instruction's top two bits, 10, select.
const (
	sparcOperation = 0xc1f80000
	sparcJmpl      = 0x81c00000
	sparcReturn    = 0x81c80000
	sparcTrap      = 0x81d00000
	sparcSave      = 0x81e00000
	sparcRestore   = 0x81e80000
	sparcRd        = 25
	sparcRs1       = 14
)

// decode tells no Effects, and leaves delay slots to the caller.
func (s sparc) decode(code []byte, pc mem.Addr) (Instruction, bool) {
	if len(code) < 4 || pc%4 != 0 {
		return Instruction{}, false
	}
	w, in := word32(binary.BigEndian.Uint32(code)), Instruction{Len: 4}
	const always, never = 8, 0
	branch := func(words mem.Offset, condition uint32) {
		if in.Flow, in.Target = FlowBranch, s.cpu.Wrap(pc.Add(4*words)); condition == always {
			in.Flow = FlowJump
		}
	}
	switch kind := w.field(22, 3); {
	case w.field(30, 2) == 1:
		in.Flow, in.Target = FlowCall, s.cpu.Wrap(pc.Add(4*w.signed(0, 30)))
	case w.field(30, 2) == 3:
		if !sparcStores(w) && !w.flag(24) { // not to a float register
			in.Clobbers = setOf(w.reg(sparcRd))
		}
	case w.is(sparcOperation, sparcJmpl) && w.reg(sparcRd) == O0+7:
		in.Flow = FlowCall
	case w.is(sparcOperation, sparcReturn), w.is(sparcOperation, sparcJmpl) && w.reg(sparcRs1)&^16 == O0+7:
		in.Flow = FlowReturn
	case w.is(sparcOperation, sparcJmpl):
		in.Flow = FlowJump
	case w.field(30, 2) == 2 || kind == 4: // sethi
		in.Clobbers = setOf(w.reg(sparcRd))
	case kind == 0:
		in.Flow = FlowStop
	case kind == 1 || kind == 5:
		branch(w.signed(0, 19), w.field(25, 4))
	case kind == 3:
		branch(w.signed(20, 2)<<14|mem.Offset(w.field(0, 14)), never)
	default:
		branch(w.signed(0, 22), w.field(25, 4))
	}
	if w.is(sparcOperation, sparcSave) {
		in.WindowShift = 1
	} else if w.is(sparcOperation, sparcRestore) || w.is(sparcOperation, sparcReturn) {
		in.WindowShift = -1
	}
	return in, true
}

// sparcStores reports whether a memory instruction writes: a store, a swap or ldstub, but not a prefetch.
func sparcStores(w word32) bool { return w.flag(21) && (w.field(19, 4) != 0xd || !w.flag(24)) }

func (sparc) accessOf(code []byte, _ *Regs, _ mem.Addr) Access {
	switch w := word32(mem.NewCursor(code, binary.BigEndian).U32()); {
	case w.field(30, 2) != 3:
		return ""
	case sparcStores(w):
		return AccessWrite
	default:
		return AccessRead
	}
}

// HasWindow reports whether the function that was interrupted at pc has a register window of its own
// there. If not, it shares its caller's, and o7 holds the call. The second result is false if the code does not tell.
func (c *CPU) HasWindow(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	s := sparc{c}
	// In a delay slot, the instruction before says where execution goes.
	before, err := s.at(memory, pc-4)
	in, _ := s.decode(binary.BigEndian.AppendUint32(nil, uint32(before)), pc-4)
	switch annulled := before.field(30, 2) == 0 && before.flag(29); {
	case err == nil && before.is(sparcOperation, sparcReturn):
		return false, true
	case err == nil && !annulled && (in.Flow == FlowReturn || in.Flow == FlowJump || in.Flow == FlowCall):
		pc -= 4
	}
	if has, certain = s.windowAhead(memory, pc); !certain {
		has, certain = s.windowBehind(memory, pc)
	}
	return has, certain
}

func (sparc) at(memory *mem.Memory, pc mem.Addr) (word32, error) {
	r := memory.Reader()
	w := word32(r.U32(pc))
	return w, r.Err()
}

// windowAhead follows the code to an instruction that shows whether there is a window.
func (s sparc) windowAhead(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	const sethiG1, sethiMask = 0x03000000, 0xffc00000
	seen := map[mem.Addr]bool{}
	for pending := []mem.Addr{pc}; len(pending) > 0; {
		pc, pending = pending[0], pending[1:]
		for ; !seen[pc] && len(seen) < maxFollowed; pc += 4 {
			seen[pc] = true
			in, err := s.cpu.InstructionAt(memory, pc)
			w, _ := s.at(memory, pc)
			before, _ := s.at(memory, pc-4)
			slot, _ := s.at(memory, pc+4)
			switch {
			case w.is(sparcOperation, sparcSave):
				return false, true
			case w.is(sparcOperation, sparcRestore), w.is(sparcOperation, sparcReturn):
				return true, true
			case in.Flow == FlowReturn:
				return w.reg(sparcRs1) == I0+7, true
			case in.Flow == FlowJump && in.Target == 0 && before.is(sethiMask, sethiG1): // a PLT entry
				return false, true
			case in.Flow == FlowCall && slot.field(30, 2) == 2 && slot.reg(sparcRd) == O0+7: // a leaf's tail call
				return false, true
			case in.Flow == FlowCall: // which takes o7, unless a leaf that only wants its own address puts that back
				after, _ := s.at(memory, pc+8)
				return after.field(30, 2) != 2 || after.reg(sparcRd) != O0+7, true
			case in.Flow != FlowNext && slot.is(sparcOperation, sparcRestore):
				return true, true
			case in.Target != 0:
				pending = append(pending, in.Target)
			}
			if err != nil || in.Flow == FlowJump || in.Flow == FlowStop {
				break
			}
		}
	}
	return false, false
}

// windowBehind looks back for the function's save, or the end of a leaf before it.
func (s sparc) windowBehind(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	for range maxFollowed {
		pc -= 4
		switch w, err := s.at(memory, pc); {
		case err != nil:
			return false, false
		case w.is(sparcOperation, sparcSave):
			return true, true
		case w.is(sparcOperation, sparcJmpl) && w.reg(sparcRd) == G0 && w.reg(sparcRs1) == O0+7,
			w.is(sparcOperation, sparcRestore), w.is(sparcOperation, sparcReturn):
			return false, false
		}
	}
	return false, false
}

// ClearsFramePointer reports whether the code shortly before pc ends the chain of windows on
// purpose, as that of a thread's first frame does. Code that can't be read gets the benefit of the doubt.
func (c *CPU) ClearsFramePointer(memory *mem.Memory, pc mem.Addr) bool {
	const reach, clearFP, immediateFlag = 64, 0xbc100000, 1 << 13
	for range reach {
		if w, err := (sparc{c}).at(memory, pc); err != nil || w&^immediateFlag == clearFP {
			return true
		}
		pc -= 4
	}
	return false
}
