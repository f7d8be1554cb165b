package mono

import (
	"regexp"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// The states of a MonoThreadInfo in which it has been asked to stop, and has not. Only a runtime
// that lets threads run on in native code, as Mono 6 does by default, uses those from stateBlocking on.
const (
	stateMask                  = 0x7f
	stateStopRequested         = 5
	stateBlocking              = 6
	stateBlockingStopRequested = 9
)

// Stall implements vm.StallFinder. Mono keeps no time of its request that a core could be compared with, so a
// thread counts only if it can't comply: it blocks the signal, or runs foreign code that has no safepoints.
func (s *Snapshot) Stall(stacks []vm.Stack) *vm.Stall {
	state := s.suspendState
	cooperative := slices.ContainsFunc(s.threads, func(t *thread) bool { return state(t) >= stateBlocking })
	boehmIsStopping := slices.ContainsFunc(stacks, s.isStoppedByBoehm)
	for i := range stacks {
		stack, t := &stacks[i], s.byTID[stacks[i].Thread.TID]
		if t == nil || slices.ContainsFunc(stack.Frames, func(f unwind.Frame) bool { return f.Signal != nil }) {
			continue
		}
		switch asked, signalled := state(t) == stateStopRequested, state(t) == stateBlockingStopRequested; {
		case (signalled || asked && !cooperative) && blocksSuspension(stack.Thread.Blocked):
			return &vm.Stall{Stack: stack, Effect: "blocks the signal with which Mono stops the world"}
		case boehmIsStopping && stack.Thread.Blocked.Has(boehmSuspendSignal) && blocksSuspension(stack.Thread.Blocked):
			return &vm.Stall{Stack: stack, Effect: "blocks the signal with which Mono stops the world"}
		case asked && cooperative && slices.ContainsFunc(nativeRun(stack.Frames), s.isForeign):
			return &vm.Stall{Stack: stack, Effect: "keeps Mono from stopping the world"}
		}
	}
	return nil
}

// boehmSuspendSignal is SIGPWR. The Boehm collector sends it by itself, which leaves no mark in a MonoThreadInfo.
const boehmSuspendSignal = 30

// isStoppedByBoehm reports whether a thread sleeps in the runtime's handler of that signal, which the handler blocks.
func (s *Snapshot) isStoppedByBoehm(stack vm.Stack) bool {
	signal := slices.IndexFunc(stack.Frames, func(f unwind.Frame) bool { return f.Signal != nil })
	if signal < 1 || s.byTID[stack.Thread.TID] == nil || !s.module.Contains(stack.Frames[signal-1].LookupPC()) {
		return false
	}
	if number := stack.Frames[signal].Signal.Signal.Number; number != 0 {
		return number == boehmSuspendSignal
	}
	// Older collectors ask the kernel for no record of the signal.
	_, isBoehm := s.module.Export("GC_gcollect")
	return isBoehm && s.process.CPU.InSystemCall(s.memory, stack.Frames[0].Regs.PC)
}

// blocksSuspension reports whether a program has blocked the real-time signals, of which Mono takes
// the first that are free. The C library blocks all for a moment, but then also the two that it keeps for itself.
func blocksSuspension(mask arch.SignalSet) bool {
	const libraryOwn, usual = 32, 35
	return mask.Has(usual) && !mask.Has(libraryOwn)
}

var calledByRuntime = regexp.MustCompile(`^lib(m|z|dl|rt|mono.*)[.-]`)

// isForeign reports whether a native frame belongs neither to the runtime nor to a library that the runtime calls.
func (s *Snapshot) isForeign(frame unwind.Frame) bool {
	module := s.process.ModuleAt(frame.LookupPC())
	if module == nil || module == s.module {
		return false
	}
	call := report.Frame{Kind: report.FrameNative, Module: module.Name}
	return !call.InSystemLibrary() && !calledByRuntime.MatchString(module.Name)
}

func (s *Snapshot) suspendState(t *thread) uint8 {
	return s.memory.Reader().U8(t.info.Add(infoState)) & stateMask
}
