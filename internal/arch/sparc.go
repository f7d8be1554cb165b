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
	s.readRange(regset, &regs, G0, MaxRegs)
	regset.Word(s.cpu.WordSize) // the processor's state
	regs.PC = mem.Addr(regset.Word(s.cpu.WordSize))
	threadPointer, _ = regs.Get(G0 + 7)
	return regs, threadPointer
}

func (s sparc) readRange(c *mem.Cursor, regs *Regs, first, end Reg) {
	for reg := first; reg < end; reg++ {
		readRegs(c, s.cpu.WordSize, regs, reg)
	}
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
	window, err := memory.Bytes(sp.Add(c.StackBias), int(WindowWords*c.WordSize))
	if err == nil {
		sparc{c}.readRange(mem.NewCursor(window, c.Order), regs, L0, MaxRegs)
	}
	return err
}

// WithWindows is a Source that shows register windows where they would lie had they been spilled.
type WithWindows struct {
	mem.Source
	Windows mem.Image
}

// View implements mem.Source.
func (s WithWindows) View(addr mem.Addr, size int) ([]byte, error) {
	if window, err := s.Windows.View(addr, size); err == nil {
		return window, nil
	}
	return s.Source.View(addr, size)
}

// WindowCaller returns the caller of a frame that has a register window: its in registers are the
// caller's out registers. If the caller's own window can't be read, those are all that is known.
func (c *CPU) WindowCaller(memory *mem.Memory, regs *Regs) (caller Regs, err error) {
	link, known := regs.Get(I0 + 7)
	if !known {
		own := *regs
		if err := c.LoadWindow(memory, &own); err != nil {
			return Regs{}, err
		}
		return c.WindowCaller(memory, &own)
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
