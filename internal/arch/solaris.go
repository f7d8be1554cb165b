package arch

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// SolarisSignal decodes a signal's number and Solaris's siginfo_t, which may be absent or belong to another signal.
func (c *CPU) SolarisSignal(number int, siginfo []byte) Signal {
	const codeQueue, codeLWP = -2, -1
	names := signalNames(`HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM USR1 USR2 CHLD PWR
		WINCH URG POLL STOP TSTP CONT TTIN TTOU VTALRM PROF XCPU XFSZ WAITING LWP FREEZE THAW CANCEL LOST XRES JVM1 JVM2`)
	signal := Signal{Number: number, Name: signalName(names, number)}
	details := mem.Addr(12).AlignUp(c.WordSize)
	if len(siginfo) < SolarisSiginfoUsed || int(binary.BigEndian.Uint32(siginfo)) != number {
		signal.Fault = canFault(signal.Name)
		return signal
	}
	switch signal.Code = int(int32(binary.BigEndian.Uint32(siginfo[4:]))); {
	case signal.Code == codeNoInfo:
		signal.Code, signal.Fault = 0, canFault(signal.Name)
	case signal.Code == codeUser || signal.Code == codeLWP || signal.Code == codeQueue:
		signal.SenderPID = int(binary.BigEndian.Uint32(siginfo[details:]))
		signal.SenderUID = int(binary.BigEndian.Uint32(siginfo[details.Add(c.WordSize):]))
	case signal.Code > 0 && canFault(signal.Name):
		signal.Fault, signal.Addr, signal.HasAddr = true, c.Word(siginfo[details:]), true
	}
	return signal
}

// SolarisSiginfoUsed is how much of a siginfo_t SolarisSignal needs.
const SolarisSiginfoUsed = 32

// SolarisContextAt returns where the ucontext lies if a stack pointer is that of a Solaris signal frame.
func (c *CPU) SolarisContextAt(sp mem.Addr) mem.Addr { return sp.Add(c.StackBias + 24*c.WordSize) }

// SolarisContexts lists the contexts that are chained from a thread's newest, which may be zero.
func (c *CPU) SolarisContexts(memory *mem.Memory, newest mem.Addr) (contexts []mem.Addr) {
	const mostNested = 1024
	for ; newest != 0 && len(contexts) < mostNested; newest, _ = memory.Ptr(newest.Add(c.WordSize)) {
		contexts = append(contexts, newest)
	}
	return contexts
}

// SolarisContext reads the ucontext of a signal frame. The siginfo's address may be zero.
func (c *CPU) SolarisContext(memory *mem.Memory, addr mem.Addr, number int, siginfo mem.Addr) (*SignalContext, error) {
	// In words: where the registers begin, and among them the pc, g1, and the pointer that follows them.
	registers, pc, g1, windows := mem.Offset(10), mem.Offset(1), mem.Offset(4), mem.Offset(19)
	if c.WordSize == 8 {
		registers, windows = 8, 21
	}
	saved, err := memory.Slots(addr.Add(registers*c.WordSize), int(windows+1))
	if err != nil {
		return nil, err
	}
	context := &SignalContext{Addr: addr}
	if context.Interrupted.PC, err = memory.Ptr(addr.Add((registers + pc) * c.WordSize)); err != nil {
		return nil, err
	}
	context.Interrupted.LoadRange(saved.From(int(g1)), G0+1, L0)
	if list, _ := saved.At(int(windows)); list != 0 {
		r := memory.Reader()
		count := min(mem.Offset(r.U32(list)), solarisMostWindows)
		context.Unspilled = c.SolarisWindows(r.Bytes(list, int((1+solarisMostWindows+count*WindowWords)*c.WordSize)))
	}
	// If neither has the window, the next step says why.
	if c.LoadWindow(c.memoryOf(context.Unspilled), &context.Interrupted) != nil {
		_ = c.LoadWindow(memory, &context.Interrupted)
	}
	info, _ := memory.Slots(siginfo, int(SolarisSiginfoUsed/c.WordSize))
	context.Signal = c.SolarisSignal(number, info.Prefix())
	context.Signal.Access = c.faultingAccess(memory, context)
	return context, nil
}

const solarisMostWindows = 31

// SolarisWindows decodes a gwindows_t: the windows that did not reach the stack, by their address there.
func (c *CPU) SolarisWindows(data []byte) mem.Image {
	pointers, windows := mem.NewCursor(data, c.Order), mem.NewCursor(data, c.Order)
	count := min(pointers.U32(), solarisMostWindows)
	pointers.MoveTo(int(c.WordSize))
	windows.MoveTo(int((1 + solarisMostWindows) * c.WordSize))
	image := mem.Image{}
	for range count {
		sp := mem.Addr(pointers.Word(c.WordSize))
		if window := windows.Bytes(int(WindowWords * c.WordSize)); window != nil {
			image[sp.Add(c.StackBias*mem.Offset(sp&1))] = window // a biased pointer is odd
		}
	}
	return image
}
