package proc

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

const (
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
	if signal.HasAddr && signal.Addr < arch.NullRange {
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
