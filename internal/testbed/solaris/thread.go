package solaris

import (
	"debug/elf"
	"slices"
)

// Window is the registers that a function keeps to itself.
type Window struct {
	L, I [8]Addr
	// SP is where the window is saved: the true address, with no bias.
	SP Addr
}

// FP returns the true address at which the frame ends.
func (c *Core) FP(w *Window) Addr { return w.I[6] + c.Bias }

// Thread is a light-weight process. Its stack is built in the order in which the program would run.
type Thread struct {
	ID int32
	// PC is where it stands, with its global and out registers.
	PC   Addr
	G, O [8]Addr
	// Top is the youngest window. Change it before the next call.
	Top   *Window
	Stack *Area
	// Signal and Info are set on the thread that ended the process.
	Signal int16
	Info   []byte
	// Context heads the chain of signal contexts.
	Context Addr

	core      *Core
	unspilled []*Window
}

// Start adds a thread whose first function, which has no caller, is about to make a call.
func (c *Core) Start(call Addr) *Thread {
	t := &Thread{ID: int32(len(c.Threads) + 1), core: c, Stack: c.Map(1<<16, elf.PF_R|elf.PF_W), PC: call}
	t.Top = &Window{SP: t.Stack.End() - 256}
	c.Threads = append(c.Threads, t)
	return t
}

func (t *Thread) spill() {
	if !slices.Contains(t.unspilled, t.Top) {
		t.core.Put(t.Top.SP, t.core.Words(slices.Concat(t.Top.L[:], t.Top.I[:])...))
	}
}

// KeepInKernel says that the youngest window will not reach the stack.
func (t *Thread) KeepInKernel() { t.unspilled = append(t.unspilled, t.Top) }

// CallLeaf calls, from where the thread stands, a function that takes no window, and runs it up to pc.
func (t *Thread) CallLeaf(pc Addr) { t.O[7], t.PC = t.PC, pc }

// Call calls a function that saves a frame of so many words, and runs it up to pc.
func (t *Thread) Call(pc, words Addr, arguments ...Addr) {
	copy(t.O[:], arguments)
	t.CallLeaf(pc)
	t.save(words)
}

func (t *Thread) save(words Addr) {
	t.spill()
	t.O[6] = t.Top.SP - t.core.Bias
	t.Top, t.O = &Window{I: t.O, SP: t.Top.SP - words*t.core.Word}, [8]Addr{}
}

// Siginfo lays out a siginfo_t whose union begins with these fields.
func (c *Core) Siginfo(number, code int32, details ...any) []byte {
	info := c.Struct(number, code, int32(0), make([]byte, c.Word-4), c.Struct(details...))
	return append(info, make([]byte, int(32*c.Word)-len(info))...)
}

// Interrupt does what the kernel does to run a handler, which it runs up to pc. It returns the handler's arguments.
func (t *Thread) Interrupt(pc Addr, number int32, siginfo []byte) []Addr {
	const frameWords, room = 24, 1024
	c := t.core
	t.spill()
	t.O[6] = t.Top.SP - c.Bias
	var windows, info Addr
	if len(t.unspilled) > 0 {
		windows, t.unspilled = c.Heap.Add(c.windowList(t.unspilled)), nil
	}
	registers := slices.Concat([]Addr{0, t.PC, t.PC + 4, 0}, t.G[1:], t.O[:], make([]Addr, (c.Word-4)/2))
	// Flags, link, mask and stack; then the registers, which their structure's long double aligns.
	head := c.Struct(uint32(0), Long(t.Context), make([]byte, 16), Long(0), Long(0), int32(0))
	head = append(head, make([]byte, alignUp(Addr(len(head)), 2*c.Word)-Addr(len(head)))...)
	frame := &Window{SP: t.Top.SP - room}
	if windows == 0 {
		frame.L, frame.I = t.Top.L, t.Top.I
	}
	t.Context = frame.SP + frameWords*c.Word
	c.Put(t.Context, slices.Concat(head, c.Words(registers...), c.Words(windows)))
	if siginfo != nil {
		info = frame.SP + room - Addr(len(siginfo))
		c.Put(info, siginfo)
	}
	arguments := []Addr{Addr(number), info, t.Context}
	copy(t.O[:], arguments)
	t.Top, t.PC = frame, pc
	t.save(32)
	return arguments
}

// windowList lays out a gwindows_t, up to its last window in use.
func (c *Core) windowList(windows []*Window) []byte {
	var pointers [31]Addr
	var saved []Addr
	for i, w := range windows {
		pointers[i], saved = w.SP-c.Bias, slices.Concat(saved, w.L[:], w.I[:])
	}
	return c.Struct(int32(len(windows)), Long(pointers[0]), c.Words(pointers[1:]...), c.Words(saved...))
}

// status lays out an lwpstatus_t.
func (t *Thread) status() []byte {
	c := t.core
	t.spill()
	t.O[6] = t.Top.SP - c.Bias
	info := append(slices.Clone(t.Info), make([]byte, int(32*c.Word)-len(t.Info))...)
	signalSet, timestamp := make([]byte, 16), c.Words(0, 0)
	action := c.Struct(int32(0), Long(0), signalSet, make([]byte, 16-2*c.Word))
	stack := c.Words(0, 0, 0)
	registers := slices.Concat(t.G[:], t.O[:], t.Top.L[:], t.Top.I[:], []Addr{0, t.PC, t.PC + 4, 0, 0, 0})
	return c.Struct(int32(0), t.ID, int16(0), int16(0), t.Signal, int16(0), info, signalSet, signalSet, action, stack, Long(t.Context),
		int16(0), int16(0), int32(0), c.Words(make([]Addr, 8+2)...), make([]byte, 8), // the system call, its arguments and results; the class
		timestamp, timestamp, timestamp, make([]byte, 4*(11-2*len(timestamp)/4)), int32(0), Long(0), Long(0), // filler, errpriv, ustack, instr
		c.Words(registers...), make([]byte, 256+36*c.Word)) // and the floating-point state
}
