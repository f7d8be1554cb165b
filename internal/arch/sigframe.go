package arch

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"corewalk/internal/mem"
)

const siginfoSize = 128

var errNoStackPointer = errors.New("the stack pointer is not known")

// signalFrame is what the kernel wrote on the stack, before the signal is identified.
type signalFrame struct {
	SignalContext
	// siginfo is room that the kernel fills only for a handler installed with SA_SIGINFO. Otherwise
	// it holds whatever was on the stack, which can be the siginfo of an earlier signal.
	// In a pack it ends before the first word that is withheld.
	siginfo   []byte
	siginfoAt mem.Addr
	// trusted says that this kind of frame always has a siginfo.
	trusted bool
	trap    trap
}

func (f *signalFrame) readSiginfo(memory *mem.Memory, r *mem.Reader, addr mem.Addr) {
	slots, err := memory.Slots(addr, int(siginfoSize/memory.WordSize))
	r.Fail(err)
	f.siginfo, f.siginfoAt = slots.Prefix(), addr
}

// kernelFields reads a part of a signal frame that the kernel always fills, and not with the program's data.
func kernelFields(memory *mem.Memory, r *mem.Reader, addr mem.Addr, size mem.Offset) *mem.Cursor {
	memory.KeepWhole(mem.Span(addr, size))
	return mem.NewCursor(r.Bytes(addr, int(size)), memory.Order)
}

// trap is the CPU's record of the thread's last exception.
type trap struct {
	// signals lists those that the exception can raise. It is empty if the CPU keeps no record.
	signals []string
	addr    mem.Addr
	hasAddr bool
	access  Access
	// stale and fresh say that the exception is known to be older than the signal, or to be its cause.
	stale, fresh bool
}

func (t *trap) raises(name string) bool { return slices.Contains(t.signals, name) }

// allows reports whether a siginfo's fault agrees with the CPU's record.
func (t *trap) allows(signal Signal) bool {
	if len(t.signals) == 0 {
		return !t.stale
	}
	return !t.stale && t.raises(signal.Name) && (!t.hasAddr || !signal.HasAddr || t.addr == signal.Addr)
}

// signalReturn is the two instructions through which a signal handler returns: they load a system call's number, and make it.
type signalReturn struct{ load, call string }

func (s signalReturn) holds(memory *mem.Memory, pc mem.Addr) bool {
	return hasCode(memory, pc, s.load+s.call) || hasCode(memory, pc-mem.Addr(len(s.load)), s.load+s.call)
}

// IsSignalReturn reports whether pc is in the code through which a signal handler returns.
func (c *CPU) IsSignalReturn(memory *mem.Memory, pc mem.Addr) bool {
	return slices.ContainsFunc(c.signalReturns, func(s signalReturn) bool { return s.holds(memory, pc) })
}

// SignalContext reads the signal frame of registers whose pc satisfies IsSignalReturn.
// blocked is the signal mask under which the handler runs, or empty if that is not known.
func (c *CPU) SignalContext(memory *mem.Memory, regs *Regs, blocked SignalSet) (*SignalContext, error) {
	sp, known := c.StackPointer(regs)
	if !known {
		return nil, fmt.Errorf("signal context: %w", errNoStackPointer)
	}
	frame, err := c.readSignalFrame(memory, regs.PC, sp)
	if err != nil {
		return nil, fmt.Errorf("signal context: %w", err)
	}
	context := frame.SignalContext
	if frame.trusted {
		context.Signal = c.LinuxSignal(frame.siginfo)
		context.Signal.Fault = context.Signal.Fault && (context.Signal.HasAddr || !frame.trap.stale)
	} else {
		context.Signal = c.identify(&frame, blocked&^frame.Blocked)
	}
	if signal := &context.Signal; signal.Code != 0 || signal.SenderPID != 0 { // the siginfo was believed
		memory.KeepWhole(mem.Span(frame.siginfoAt, mem.Offset(mem.Addr(12).AlignUp(c.WordSize))+8))
	}
	if context.Signal.Access == "" {
		context.Signal.Access = c.faultingAccess(memory, &context)
	}
	if trap := &frame.trap; trap.fresh && (context.Signal.Number == 0 || !context.Signal.Fault && trap.raises(context.Signal.Name)) {
		context.Trap = Signal{Fault: true, Addr: trap.addr, HasAddr: trap.hasAddr, Access: trap.access}
	}
	return &context, nil
}

// identify works out the signal of a frame. A siginfo is believed only as far as other evidence
// allows: the CPU's record of a fault, and the signals that were added to the mask for the handler,
// which as a rule include the one that it handles.
func (c *CPU) identify(frame *signalFrame, added SignalSet) Signal {
	signal, trap := c.LinuxSignal(frame.siginfo), &frame.trap
	only := 0
	if bits.OnesCount64(uint64(added)) == 1 {
		only = bits.TrailingZeros64(uint64(added)) + 1
	}
	agrees := only == 0 || only == signal.Number
	switch {
	case !c.wellFormed(frame.siginfo, signal):
	case signal.Fault && trap.allows(signal) && (agrees || trap.fresh):
		signal.Access = trap.access
		return signal
	case !signal.Fault && agrees && (added.Has(signal.Number) || looksWritten(frame.siginfo, signal)):
		return signal
	}
	signal = Signal{Number: only, Name: c.LinuxSignalName(only)}
	if canFault(signal.Name) && trap.allows(signal) {
		signal.Fault, signal.Addr, signal.HasAddr, signal.Access = true, trap.addr, trap.hasAddr, trap.access
	}
	return signal
}

// faultingAccess tells from the instruction what a memory fault tried to do, where the CPU keeps no record.
func (c *CPU) faultingAccess(memory *mem.Memory, context *SignalContext) Access {
	if signal := &context.Signal; signal.HasAddr && signal.IsMemory() {
		return c.AccessOf(memory, &context.Interrupted, signal.Addr)
	}
	return ""
}

func (c *CPU) wellFormed(siginfo []byte, signal Signal) bool {
	const lowestCode, highestCode, maxPID = -7, 16, 1 << 22
	return signal.Number != 0 && c.Order.Uint32(siginfo[4:]) == 0 && // si_errno
		(signal.Code >= lowestCode && signal.Code <= highestCode || signal.Code == codeKernel) &&
		signal.SenderPID >= 0 && signal.SenderPID <= maxPID
}

// looksWritten tells a siginfo from a small number among zeros. Linux has cleared its unused tail since 4.14.
func looksWritten(siginfo []byte, signal Signal) bool {
	const used = 48
	return (signal.Code != codeUser || signal.SenderPID != 0) && len(siginfo) == siginfoSize &&
		!slices.ContainsFunc(siginfo[used:], func(b byte) bool { return b != 0 })
}

func hasCode(memory *mem.Memory, addr mem.Addr, want string) bool {
	code, err := memory.Bytes(addr, len(want))
	return err == nil && string(code) == want
}
