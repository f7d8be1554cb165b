package inspect

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// event is a signal that can end a process, and the frame that it interrupted.
type event struct {
	stack  *vm.Stack
	frame  int
	signal arch.Signal
}

// dumpsCore reports whether a signal ends a process with a core. SIGQUIT does too, but runtimes take
// it for a request to print their threads, and go on.
func dumpsCore(signal arch.Signal) bool {
	return signal.Fault || slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS", "SIGEMT"}, signal.Name)
}

// oldestEvent returns the first such signal that a thread is still handling, or else the one that killed it.
func oldestEvent(stack *vm.Stack) *event {
	fatal := stack.Thread.Fatal
	for i := len(stack.Frames) - 1; i >= 0; i-- {
		switch context := stack.Frames[i].Signal; {
		case context == nil:
		case dumpsCore(context.Signal):
			return &event{stack, i + 1, context.Signal}
		case context.Trap.Fault && fatal != nil && isRaisedFault(*fatal):
			// A handler that asked for no details has raised its signal again, and so named it.
			signal := context.Trap
			signal.Number, signal.Name = fatal.Number, fatal.Name
			return &event{stack, i + 1, signal}
		}
	}
	if fatal != nil {
		return &event{stack, 0, *fatal}
	}
	return nil
}

// isRaisedFault reports whether a process sent one of the signals that otherwise come from instructions.
func isRaisedFault(signal arch.Signal) bool {
	return sentByProcess(signal) && (isMemorySignal(signal) || signal.Name == "SIGFPE" || signal.Name == "SIGILL")
}

// suspects returns the signals with which the trouble may have begun, the likeliest first.
func (now *instant) suspects() []*event {
	var dying, faults, others []*event
	for i := range now.stacks {
		switch found := oldestEvent(&now.stacks[i]); {
		case found == nil:
		case found.stack.Thread.Fatal != nil:
			dying = append(dying, found)
		case found.signal.Fault:
			faults = append(faults, found)
		default:
			others = append(others, found)
		}
	}
	// While one thread's handler writes its report, or hangs, a watchdog or an operator may end the process.
	if len(dying) > 0 && dying[0].signal.Fault {
		return slices.Concat(dying, faults, others)
	}
	return slices.Concat(faults, dying, others)
}

// diagnose returns the first suspected crash that the runtime does not clear, or one that only the runtime knows of.
func (now *instant) diagnose() *vm.Crash {
	for _, suspect := range now.suspects() {
		crash := now.suspectedCrash(suspect)
		if crash != nil && now.snapshot != nil {
			crash = now.snapshot.Diagnose(now.stacks, crash)
		}
		if crash != nil {
			return crash
		}
	}
	if now.snapshot == nil {
		return nil
	}
	return now.snapshot.Diagnose(now.stacks, nil)
}

// sentByProcess reports whether kill or one of its kin sent the signal, as opposed to the kernel.
func sentByProcess(signal arch.Signal) bool { return !signal.Fault && signal.Code <= 0 }

// fromOutside reports whether the signal says nothing of the process's health: another process sent it,
// or the terminal did, for Ctrl-\.
func (t *Target) fromOutside(signal arch.Signal) bool {
	if sentByProcess(signal) {
		return signal.SenderPID != t.process.OwnPID
	}
	return signal.Name == "SIGQUIT"
}

// suspectedCrash returns the crash that a signal alone suggests, or nil.
func (now *instant) suspectedCrash(first *event) *vm.Crash {
	crash := &vm.Crash{Stack: first.stack, Frame: first.frame, Signal: first.signal}
	switch {
	case first.signal.Fault:
		now.explainFault(crash)
	case now.fromOutside(first.signal) && !now.inAbort(first):
		return nil
	default:
		now.explainAbort(crash)
	}
	return crash
}

const (
	// nullRange is the memory that Linux keeps unmapped, so that null pointers fault (vm.mmap_min_addr).
	nullRange mem.Addr = 64 << 10
	// probeReach is how far below the stack pointer code probes for room, as runtimes do before a call.
	probeReach mem.Offset = 256 << 10
	// largestFrame bounds a frame whose caller is not known.
	largestFrame mem.Offset = 1 << 20
	// signalFrameRoom is more than the kernel needs on a stack to start a handler.
	signalFrameRoom mem.Offset = 16 << 10
	// redZone is more than a function uses below its stack pointer.
	redZone mem.Offset = 256
)

func isMemorySignal(signal arch.Signal) bool {
	return signal.Name == "SIGSEGV" || signal.Name == "SIGBUS"
}

// explainFault finds the cause of a crash that an instruction raised.
func (now *instant) explainFault(crash *vm.Crash) {
	crash.Cause = vm.CauseFault
	signal, frames := &crash.Signal, crash.Stack.Frames
	if !isMemorySignal(*signal) {
		return
	}
	if signal.HasAddr && signal.Addr < nullRange {
		crash.Cause = vm.CauseNullPointer
	}
	if thread := crash.Stack.Thread; thread.Err != nil && crash.Frame == 0 { // its stack pointer may be known all the same
		if crash.Cause == vm.CauseFault && signal.Name == "SIGSEGV" && now.overflowed(*signal, []unwind.Frame{{Regs: thread.Regs}}) {
			crash.Cause = vm.CauseStackOverflow
		}
		return
	}
	if crash.Frame >= len(frames) {
		return
	}
	regs := &frames[crash.Frame].Regs
	if signal.HasAddr && signal.Access == "" { // only a handler is told, not a core
		signal.Access = now.process.CPU.AccessOf(now.process.Memory, regs, signal.Addr)
	}
	switch {
	case signal.Access == arch.AccessExecute && signal.Addr == regs.PC && crash.Frame+1 < len(frames):
		crash.Frame++ // there is no function at a bad address: its caller went wrong
	case crash.Cause == vm.CauseFault && signal.Name == "SIGSEGV" && now.overflowed(*signal, frames[crash.Frame:]):
		crash.Cause = vm.CauseStackOverflow
	}
}

// overflowed reports whether the first of the frames reached past the end of its stack.
func (now *instant) overflowed(signal arch.Signal, frames []unwind.Frame) bool {
	cpu := now.process.CPU
	sp, ok := cpu.StackPointer(&frames[0].Regs)
	if !ok {
		return false
	}
	if !signal.HasAddr { // the kernel sends such a signal when a handler has no room to start
		return !now.writable(sp.Add(-redZone)) || now.guardWithin(sp, signalFrameRoom)
	}
	end := sp.Add(redZone)
	if len(frames) > 1 {
		callerSP, _ := cpu.StackPointer(&frames[1].Regs)
		end = max(end, callerSP)
	} else if !now.writable(sp) {
		end = sp.Add(largestFrame)
	}
	if mapping, mapped := now.process.MappingAt(signal.Addr); mapped && mapping.Path != "" && mapping.Read && now.writable(sp) {
		return false // a write to constants that happen to lie next to the stack
	}
	return mem.Range{Start: sp.Add(-probeReach), End: end}.Contains(signal.Addr)
}

func (now *instant) writable(addr mem.Addr) bool {
	mapping, mapped := now.process.MappingAt(addr)
	return mapped && mapping.Write
}

// guardWithin reports whether inaccessible pages begin less than reach below sp.
func (now *instant) guardWithin(sp mem.Addr, reach mem.Offset) bool {
	stack, _ := now.process.MappingAt(sp)
	guard, mapped := now.process.MappingAt(stack.Start - 1)
	return mapped && !guard.Read && sp.Sub(stack.Start) < reach
}
