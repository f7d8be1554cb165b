package proc

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

func isSignalFrame(frame unwind.Frame) bool { return frame.Signal != nil }

// handlerFrames returns the calls that the signal frame at an index led to, up to any further signal.
func handlerFrames(frames []unwind.Frame, signal int) []unwind.Frame {
	first := signal
	for first > 0 && frames[first-1].Signal == nil {
		first--
	}
	return frames[first:signal]
}

// calls names some frames.
func (f crashFinder) calls(frames []unwind.Frame) []*model.Frame {
	described := f.walker.Describe(unwind.Stack{Frames: frames})
	calls := make([]*model.Frame, len(described))
	for i := range described {
		calls[i] = &described[i]
	}
	return calls
}

// signalOfTrap returns the number of a fault whose handler asked for no details, or zero. The handler may have raised
// the signal again, and so named it. Or else the instruction shows that it could not reach the address on record.
func (f crashFinder) signalOfTrap(stack *vm.Stack, signalFrame int) int {
	next := stack.Thread.Fatal
	if running := handlerFrames(stack.Frames, signalFrame); len(running) < signalFrame {
		next = &stack.Frames[signalFrame-len(running)-1].Signal.Signal
	}
	if next != nil && isRaisedFault(*next) {
		return next.Number
	}
	context := stack.Frames[signalFrame].Signal
	if fault, ok := f.process.FaultOf(&context.Interrupted); ok && context.Trap.HasAddr && fault.Addr == context.Trap.Addr {
		return fault.Number
	}
	return 0
}

// endsAbort reports whether a fault is the one with which the C library's abort ends a process that its signal
// has not ended, as process 1 of a container.
func (f crashFinder) endsAbort(fault *event) bool {
	frames := fault.stack.Frames
	if !fault.signal.Fault || fault.signal.IsMemory() && fault.signal.HasAddr || fault.frame >= len(frames) || frames[fault.frame].Code != nil {
		return false
	}
	calls := f.calls(frames[fault.frame : fault.frame+1])
	return calls[len(calls)-1].Origin == model.OriginSystem && plainName(calls[len(calls)-1].Function) == "abort"
}

// recoverFault finds the fault behind a signal that a handler raised again before it returned. The kernel holds
// that one back until the thread is at the faulting instruction once more, which is no system call.
func (f crashFinder) recoverFault(raised *event) {
	frames := raised.stack.Frames
	if !isRaisedFault(raised.signal) || f.fromOutside(raised.signal) || raised.frame >= len(frames) {
		return
	}
	regs := &frames[raised.frame].Regs
	if f.process.CPU.InSystemCall(f.process.Memory, regs.PC) {
		return
	}
	var fault arch.Signal
	if raised.frame > 0 {
		fault = frames[raised.frame-1].Signal.Trap
	} else if context := f.returnedFrom(regs); context != nil {
		fault = context.Signal
	} else if worked, ok := f.process.FaultOf(regs); ok && worked.Number == raised.signal.Number {
		fault = worked
	}
	if fault.Fault {
		fault.Number, fault.Name = raised.signal.Number, raised.signal.Name
		raised.signal, raised.handled = fault, true
	}
}

// returnedFrom finds the record that a handler left below the stack pointer, when it returned to a faulting instruction.
func (f crashFinder) returnedFrom(regs *arch.Regs) *arch.SignalContext {
	cpu, memory := f.process.CPU, f.process.Memory
	sp, known := cpu.StackPointer(regs)
	if !known || cpu.CallPushes == 0 { // elsewhere no word on the stack marks the record
		return nil
	}
	for slot, value := range memory.Search().Words(mem.Range{Start: sp.Add(-signalFrameRoom).AlignUp(memory.WordSize), End: sp}) {
		if f.process.ModuleAt(value) == nil || !cpu.IsSignalReturn(memory.Search(), value) {
			continue
		}
		returning := arch.Regs{PC: value}
		returning.Set(cpu.SP, slot.Add(memory.WordSize))
		if context, err := cpu.SignalContext(memory.Search(), &returning, 0); err != nil || context.Interrupted.PC != regs.PC {
			continue
		}
		returning.PC, _ = memory.Ptr(slot) // read anew, so that a pack has it too
		context, err := cpu.SignalContext(memory, &returning, 0)
		if err != nil || !cpu.IsSignalReturn(memory, returning.PC) || !context.Signal.Fault {
			continue
		}
		if resumed, _ := cpu.StackPointer(&context.Interrupted); resumed == sp {
			return context
		}
	}
	return nil
}

// returnedHandler guesses at the handler that used a context, by the nearest return address into the program's code.
func (f crashFinder) returnedHandler(context *arch.SignalContext) *model.Frame {
	const largestHandlerFrame = 1024
	memory := f.process.Memory
	for slot := context.Addr.Add(-2 * memory.WordSize); context.Addr.Sub(slot) < largestHandlerFrame; slot = slot.Add(-memory.WordSize) {
		value, _ := memory.Search().Ptr(slot)
		if f.process.ModuleAt(value) == nil || !f.followsCall(memory.Search(), value) {
			continue
		}
		calls := f.calls([]unwind.Frame{{Regs: arch.Regs{PC: value}}})
		if handler := calls[len(calls)-1]; handler.Origin == model.OriginApplication {
			if value, err := memory.Ptr(slot); err == nil && f.followsCall(memory, value) {
				return handler
			}
		}
	}
	return nil
}

// delivery says where a fault went.
func (f crashFinder) delivery(fault *event, runtime vm.CrashReader) (model.Delivery, *model.Frame) {
	frames, thread := fault.stack.Frames, fault.stack.Thread
	if len(frames) == 0 || thread.Err != nil {
		return "", nil
	}
	if fault.frame > 0 && !fault.handled {
		return f.runningHandler(frames, fault.frame-1, runtime)
	}
	if fault.frame == 0 {
		if context := f.returnedFrom(&frames[0].Regs); context != nil {
			if handler := f.returnedHandler(context); handler != nil {
				return model.DeliveredAndReturned, handler
			}
		}
	}
	switch {
	case fault.handled:
		return model.DeliveredAndReturned, nil
	case f.process.ByDebugger:
		return model.HeldByDebugger, nil
	case f.blocksFaults(thread.Blocked):
		return model.SignalBlocked, nil
	default:
		return model.NoHandler, nil
	}
}

func (f crashFinder) runningHandler(frames []unwind.Frame, signal int, runtime vm.CrashReader) (model.Delivery, *model.Frame) {
	running := handlerFrames(frames, signal)
	switch {
	case frames[signal].FoundBy == model.FoundByRuntime, slices.ContainsFunc(running, runtime.RunsOwnCode):
		return model.DeliveredToRuntime, nil
	case len(running) == 0: // it is returning
		return "", nil
	}
	// A handler may end with a jump into the C library, and so leave no frame.
	for _, call := range slices.Backward(f.calls(running)) {
		if call.Origin != model.OriginSystem {
			return model.DeliveredToProgram, call
		}
	}
	return model.DeliveredToProgram, nil
}

// blocksFaults goes by the other signals of faults, since Linux unblocks the one for which it ends a process.
func (f crashFinder) blocksFaults(blocked arch.SignalSet) bool {
	const signalsOfFaults, lastOfThem = 4, 11
	count := 0
	for number := 1; number <= lastOfThem; number++ {
		if blocked.Has(number) && isFaultSignal(arch.Signal{Name: f.process.CPU.LinuxSignalName(number)}) {
			count++
		}
	}
	return count >= signalsOfFaults-1
}

// isBeyondRescue reports whether a thread's handlers are known not to save it: it has ended the process, or sleeps in them.
// A handler that still runs may be about to pass a routine fault on.
func (f crashFinder) isBeyondRescue(fault *event) bool {
	stack := fault.stack
	if fatal := stack.Thread.Fatal; fatal != nil && !f.fromOutside(*fatal) {
		return true
	}
	if fault.frame > 0 && stack.Frames[fault.frame-1].FoundBy == model.FoundByRuntime { // the runtime has gone on to report it
		return true
	}
	// A collector or a profiler may have stopped the thread with a signal of its own, which is no wait of the handler's.
	if last := slices.IndexFunc(stack.Frames, isSignalFrame); last >= 0 && last+1 < fault.frame && !dumpsCore(stack.Frames[last].Signal.Signal) {
		return false
	}
	return f.process.CPU.SleepsInSystemCall(f.process.Memory, &stack.Thread.Regs)
}

// describeHandlers adds to a crash what followed its signal, and what it interrupted.
func (f crashFinder) describeHandlers(crash *vm.Crash, all []*event, runtime vm.CrashReader) {
	if crash.Stack == nil || crash.Frame < 0 || crash.Frame >= len(crash.Stack.Frames) {
		return
	}
	crash.Overflow = f.measureOverflow(crash)
	handling, frames, fatal := &crash.Handling, crash.Stack.Frames, crash.Stack.Thread.Fatal
	if i := slices.IndexFunc(frames[crash.Frame:], isSignalFrame); i >= 0 {
		handling.During = frames[crash.Frame+i].Signal.Signal
	}
	own := crash.Signal.Fault // the oldest signal frame is then that of the crash itself
	for i := crash.Frame - 1; i >= 0 && len(handling.Later) < mostFurtherFaults; i-- {
		if context := frames[i].Signal; context != nil && own {
			own = false
		} else if context != nil && context.Signal.Fault && context.Signal.Name != "" {
			handling.Later = f.appendFault(handling.Later, &event{stack: crash.Stack, frame: i + 1, signal: context.Signal}, runtime)
		}
	}
	if fatal != nil && fatal.Fault && !own && crash.Frame > 0 {
		handling.Later = f.appendFault(handling.Later, &event{stack: crash.Stack, signal: *fatal}, runtime)
	}
	for _, other := range all {
		if other.stack != crash.Stack && other.signal.Fault && f.isBeyondRescue(other) && len(handling.Beside) < mostFurtherFaults {
			handling.Beside = f.appendFault(handling.Beside, other, runtime)
		}
	}
}

// mostFurtherFaults bounds each list of them. A handler that faults again and again fills its stack.
const mostFurtherFaults = 16

// appendFault leaves out a routine fault, such as the safe reads of a runtime's report.
func (f crashFinder) appendFault(faults []model.FurtherFault, fault *event, runtime vm.CrashReader) []model.FurtherFault {
	const mostFrames = 64
	if f.endsAbort(fault) {
		return faults
	}
	crash := f.suspectedCrash(fault)
	if crash.Frame >= len(fault.stack.Frames) || fault.frame > 0 && runtime.Routine(crash) != "" {
		return faults
	}
	frames := fault.stack.Frames[crash.Frame:]
	frames = frames[:min(len(frames), mostFrames)]
	if end := slices.IndexFunc(frames, isSignalFrame); end >= 0 {
		frames = frames[:end]
	}
	return append(faults, model.FurtherFault{
		Cause: crash.Cause, Signal: crash.Signal, TID: fault.stack.Thread.TID, Frames: f.calls(frames), Fatal: fault.frame == 0,
	})
}

func (f crashFinder) followsCall(memory *mem.Memory, pc mem.Addr) bool {
	_, found, _ := f.process.CPU.CallBefore(memory, pc)
	return found
}
