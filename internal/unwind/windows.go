package unwind

import (
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// stepByWindow is the step on a CPU with register windows, whose saved chain needs no tables.
func (w *Walker) stepByWindow(at *site, frame *Frame, caller *Frame) (err error) {
	p := w.process
	has, certain := true, true
	if frame.Interrupted {
		has, certain = w.hasWindow(at, frame)
	} else if frame.FoundBy == model.FoundByInstructions && p.CPU.TakesLinkBack(p.Memory, frame.Regs.PC) {
		return w.lostReturnAddress(frame.Regs.PC)
	}
	switch {
	case !certain:
		return w.noTable(frame.Regs.PC)
	case has:
		*caller = Frame{FoundBy: model.FoundByWindow}
		caller.Regs, err = w.WindowCaller(&frame.Regs)
		return err
	}
	*caller = Frame{FoundBy: model.FoundByInstructions}
	if caller.Regs, certain = p.CPU.LeafCaller(p.Memory, &frame.Regs); !certain {
		return w.lostReturnAddress(frame.Regs.PC)
	}
	return nil
}

// lostReturnAddress is the error for a leaf that has its return address in no known register for a moment.
func (w *Walker) lostReturnAddress(pc mem.Addr) error {
	return model.WithFix(fmt.Errorf("the return address of %s is not known", w.where(pc)), model.FixOtherInstant)
}

// hasWindow reports whether an interrupted function has a register window of its own.
func (w *Walker) hasWindow(at *site, frame *Frame) (has, certain bool) {
	p := w.process
	// Compilers don't describe the epilogue, so the code is asked first.
	if has, certain = p.CPU.HasWindow(p.Memory, frame.Regs.PC); certain {
		return has, true
	}
	if at.row != nil {
		return at.row.SavedWindow(), true
	}
	// The function never returns, so only the way from its entry can tell.
	function, _ := w.function(frame)
	return p.CPU.TookWindow(p.Memory, &frame.Regs, function)
}

// WindowCaller returns the caller of a frame that has a register window, or ErrOutermost.
func (w *Walker) WindowCaller(regs *arch.Regs) (arch.Regs, error) {
	cpu, memory := w.process.CPU, w.process.Memory
	sp, _ := regs.Get(cpu.SP)
	fp, known := regs.Get(cpu.FP)
	// Other windows are read from the memory itself, which may be recording for a pack.
	if len(w.unspilled) > 0 && (!known || w.unspilled[sp.Add(cpu.StackBias)] != nil || w.unspilled[fp.Add(cpu.StackBias)] != nil) {
		memory = &mem.Memory{Source: arch.WithWindows{Source: memory.Source, Windows: w.unspilled}, Order: cpu.Order, WordSize: cpu.WordSize}
	}
	caller, err := cpu.WindowCaller(memory, regs)
	if err != nil {
		return arch.Regs{}, fmt.Errorf("the register window of %s: %w", w.where(regs.PC), err)
	}
	switch sp, _ := caller.Get(cpu.SP); {
	case sp != 0:
		return caller, nil
	case w.process.OS == "solaris" || cpu.ClearsFramePointer(memory, regs.PC): // Solaris builds a thread's first frame by hand
		return arch.Regs{}, ErrOutermost
	default:
		return arch.Regs{}, smashedStack("the register window of %s has no frame pointer", w.where(regs.PC))
	}
}

// findSolarisSignal turns the caller just found into a signal frame, if it is one. A Solaris handler
// does not return to any code that would show it: the C library resumes the saved context itself.
// So the frame is known by that context, which the thread lists and which __sighndlr was passed.
func (k *walk) findSolarisSignal() {
	cpu := k.process.CPU
	sp, _ := k.caller.Regs.Get(cpu.SP)
	addr := cpu.SolarisContextAt(sp)
	number, siginfo, named := k.handlerArguments(addr)
	if !named && !slices.Contains(k.contexts, addr) {
		return
	}
	if context, err := cpu.SolarisContext(k.process.Memory, addr, number, siginfo); err == nil {
		k.caller.Signal, k.caller.Regs.PC, k.caller.Interrupted = context, 0, false
	}
}

// handlerArguments finds the signal's number and siginfo in the frames that pass them on along with
// a context: sigacthandler, call_user_handler and __sighndlr. It reports whether the last had its name.
func (k *walk) handlerArguments(context mem.Addr) (number int, siginfo mem.Addr, named bool) {
	const passingFrames, highestSignal = 3, 128
	for i := len(k.frames) - 1; i >= max(len(k.frames)-passingFrames, 0); i-- {
		frame := &k.frames[i]
		first, _ := frame.Regs.Get(arch.I0)
		second, _ := frame.Regs.Get(arch.I0 + 1)
		if third, _ := frame.Regs.Get(arch.I0 + 2); third != context || first == 0 || first > highestSignal {
			continue
		}
		number, siginfo = int(first), second
		if module := k.process.ModuleAt(frame.LookupPC()); module != nil {
			if symbol, _ := module.SymbolAt(frame.LookupPC()); symbol.Name == "__sighndlr" {
				return number, siginfo, true
			}
		}
	}
	return number, siginfo, false
}
