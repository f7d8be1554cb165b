package proc

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// crashFinder reads a crash from the signals of a process.
type crashFinder struct {
	process *process.Process
	walker  *unwind.Walker
}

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
	return signal.SentByProcess() && (signal.IsMemory() || signal.Name == "SIGFPE" || signal.Name == "SIGILL")
}

// suspects returns the signals with which the trouble may have begun, the likeliest first.
func suspects(stacks []vm.Stack) []*event {
	var dying, faults, others []*event
	for i := range stacks {
		switch found := oldestEvent(&stacks[i]); {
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

// find returns the first suspected crash that the runtime does not clear, or one that only the runtime knows of, or nil.
func (f crashFinder) find(stacks []vm.Stack, runtime vm.CrashReader) *vm.Crash {
	for _, suspect := range suspects(stacks) {
		if crash := f.suspectedCrash(suspect); crash != nil {
			if crash = runtime.Diagnose(stacks, crash); crash != nil {
				return crash
			}
		}
	}
	return runtime.Diagnose(stacks, nil)
}

// ending returns the signal that led to the core, or nil. One from outside counts before any that is routine.
func (f crashFinder) ending(stacks []vm.Stack) *model.Ending {
	for _, stack := range stacks {
		fatal := stack.Thread.Fatal
		if fatal == nil {
			continue
		}
		for _, frame := range slices.Backward(stack.Frames) {
			if frame.Signal != nil && dumpsCore(frame.Signal.Signal) && f.fromOutside(frame.Signal.Signal) {
				return &model.Ending{Signal: frame.Signal.Signal, FromOutside: true}
			}
		}
		return &model.Ending{Signal: *fatal, FromOutside: f.fromOutside(*fatal)}
	}
	return nil
}

// fromOutside reports whether the signal says nothing of the process's health: another process sent it,
// or the terminal did, for Ctrl-\.
func (f crashFinder) fromOutside(signal arch.Signal) bool {
	if signal.SentByProcess() {
		return signal.SenderPID != f.process.OwnPID
	}
	return signal.Name == "SIGQUIT"
}

// suspectedCrash returns the crash that a signal alone suggests, or nil.
func (f crashFinder) suspectedCrash(first *event) *vm.Crash {
	crash := &vm.Crash{Crash: model.Crash{Signal: first.signal}, Stack: first.stack, Frame: first.frame}
	switch {
	case first.signal.Fault:
		f.explainFault(crash)
	case f.fromOutside(first.signal) && !f.inAbort(first):
		return nil
	default:
		f.explainAbort(crash)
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

// explainFault finds the cause of a crash that an instruction raised.
func (f crashFinder) explainFault(crash *vm.Crash) {
	crash.Cause = model.CauseFault
	signal, frames := &crash.Signal, crash.Stack.Frames
	if !signal.IsMemory() {
		return
	}
	if signal.HasAddr && signal.Addr < nullRange {
		crash.Cause = model.CauseNullPointer
	}
	if thread := crash.Stack.Thread; thread.Err != nil && crash.Frame == 0 { // its stack pointer may be known all the same
		if crash.Cause == model.CauseFault && signal.Name == "SIGSEGV" && f.overflowed(*signal, []unwind.Frame{{Regs: thread.Regs}}) {
			crash.Cause = model.CauseStackOverflow
		}
		return
	}
	if crash.Frame >= len(frames) {
		return
	}
	regs := &frames[crash.Frame].Regs
	if signal.HasAddr && signal.Access == "" { // only a handler is told, not a core
		signal.Access = f.process.CPU.AccessOf(f.process.Memory, regs, signal.Addr)
	}
	switch {
	case signal.Access == arch.AccessExecute && signal.Addr == regs.PC && crash.Frame+1 < len(frames):
		crash.Frame++ // there is no function at a bad address: its caller went wrong
	case crash.Cause == model.CauseFault && signal.Name == "SIGSEGV" && f.overflowed(*signal, frames[crash.Frame:]):
		crash.Cause = model.CauseStackOverflow
	}
}

// overflowed reports whether the first of the frames reached past the end of its stack.
func (f crashFinder) overflowed(signal arch.Signal, frames []unwind.Frame) bool {
	cpu := f.process.CPU
	sp, ok := cpu.StackPointer(&frames[0].Regs)
	if !ok {
		return false
	}
	if !signal.HasAddr { // the kernel sends such a signal when a handler has no room to start
		return !f.writable(sp.Add(-redZone)) || f.guardWithin(sp, signalFrameRoom)
	}
	end := sp.Add(redZone)
	if len(frames) > 1 {
		callerSP, _ := cpu.StackPointer(&frames[1].Regs)
		end = max(end, callerSP)
	} else if !f.writable(sp) {
		end = sp.Add(largestFrame)
	}
	if mapping, mapped := f.process.MappingAt(signal.Addr); mapped && mapping.Path != "" && mapping.Read && f.writable(sp) {
		return false // a write to constants that happen to lie next to the stack
	}
	return mem.Range{Start: sp.Add(-probeReach), End: end}.Contains(signal.Addr)
}

func (f crashFinder) writable(addr mem.Addr) bool {
	mapping, mapped := f.process.MappingAt(addr)
	return mapped && mapping.Write
}

// guardWithin reports whether inaccessible pages begin less than reach below sp.
func (f crashFinder) guardWithin(sp mem.Addr, reach mem.Offset) bool {
	stack, _ := f.process.MappingAt(sp)
	guard, mapped := f.process.MappingAt(stack.Start - 1)
	return mapped && !guard.Read && sp.Sub(stack.Start) < reach
}
