package proc

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/fatal"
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
	// handled says that the fault's own handler has returned, after raising the signal that was seen.
	handled bool
}

// dumpsCore reports whether a signal ends a process with a core. SIGQUIT does too, but runtimes take
// it for a request to print their threads, and go on.
func dumpsCore(signal arch.Signal) bool {
	return signal.Fault || slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS", "SIGEMT"}, signal.Name)
}

// oldestEvent returns the first such signal that a thread is still handling, or else the one that killed it.
func (f crashFinder) oldestEvent(stack *vm.Stack) *event {
	fatal := stack.Thread.Fatal
	for i := len(stack.Frames) - 1; i >= 0; i-- {
		switch context := stack.Frames[i].Signal; {
		case context == nil:
		case dumpsCore(context.Signal):
			return &event{stack: stack, frame: i + 1, signal: context.Signal}
		case context.Trap.Fault:
			if number := f.signalOfTrap(stack, i); number != 0 {
				signal := context.Trap
				signal.Number, signal.Name = number, f.process.CPU.LinuxSignalName(number)
				return &event{stack: stack, frame: i + 1, signal: signal}
			}
		}
	}
	if fatal != nil {
		return &event{stack: stack, signal: *fatal}
	}
	return nil
}

// isRaisedFault reports whether a process sent one of the signals that otherwise come from instructions.
func isRaisedFault(signal arch.Signal) bool { return signal.SentByProcess() && isFaultSignal(signal) }

func isFaultSignal(signal arch.Signal) bool {
	return signal.IsMemory() || signal.Name == "SIGFPE" || signal.Name == "SIGILL"
}

// suspects returns the signals with which the trouble may have begun, the likeliest first.
func (f crashFinder) suspects(stacks []vm.Stack) []*event {
	const sigAbort = 6
	var dying, faults, others []*event
	for i := range stacks {
		found := f.oldestEvent(&stacks[i])
		if found == nil {
			continue
		}
		if f.endsAbort(found) {
			found.signal = arch.Signal{Number: sigAbort, Name: "SIGABRT", SenderPID: f.process.OwnPID}
		}
		switch f.recoverFault(found); {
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

// find returns the crash with all that its signals tell, or nil.
func (f crashFinder) find(stacks []vm.Stack, runtime vm.CrashReader) *vm.Crash {
	f.nameAborts(stacks)
	suspects := f.suspects(stacks)
	crash := f.choose(stacks, suspects, runtime)
	if crash != nil {
		f.describeHandlers(crash, suspects, runtime)
	}
	return crash
}

// choose returns the first suspected crash that the runtime does not clear, or one that only the runtime knows of, or nil.
func (f crashFinder) choose(stacks []vm.Stack, suspects []*event, runtime vm.CrashReader) *vm.Crash {
	// A routine fault comes after a true one, since a runtime may give up its handlers to report that.
	var routine *vm.Crash
	for _, suspect := range suspects {
		crash := f.suspectedCrash(suspect)
		if crash == nil || routine != nil && !suspect.signal.Fault {
			continue
		}
		if handling := &crash.Handling; suspect.signal.Fault {
			handling.Delivery, handling.Handler = f.delivery(suspect, runtime)
			if handling.Delivery != "" && handling.Delivery != model.DeliveredToRuntime {
				handling.Routine = runtime.Routine(crash)
			}
		}
		if crash.Handling.Routine == "" {
			if crash = runtime.Diagnose(stacks, crash); crash != nil {
				return crash
			}
		} else if routine == nil && f.isBeyondRescue(suspect) {
			routine = crash
		}
	}
	if routine != nil {
		return routine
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
		if f.explainFault(crash); first.signal.Name == "SIGTRAP" || first.signal.Name == "SIGILL" { // some libraries abort so
			fatal.Explain(f.process, f.walker, crash, first.frame)
		}
	case f.fromOutside(first.signal) && !f.inAbort(first):
		return nil
	default:
		if first.signal.IsSeccomp() && first.frame < len(first.stack.Frames) {
			crash.Handling.SystemCall = f.process.CPU.RefusedSystemCall(&first.stack.Frames[first.frame].Regs)
		}
		f.explainAbort(crash)
	}
	return crash
}
