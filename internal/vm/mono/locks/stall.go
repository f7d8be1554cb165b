package locks

import (
	"regexp"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/threads"
)

// Stall implements vm.LockReader. Mono keeps no time of its request that a core could be compared with, so a
// thread counts only if it can't comply: it blocks the signal, or runs foreign code that has no safepoints.
func (lr *Reader) Stall(stacks []vm.Stack) *vm.Stall {
	state := func(t *threads.Thread) threads.SuspendState { return t.SuspendState(lr.Memory) }
	cooperative := slices.ContainsFunc(lr.threads.All, func(t *threads.Thread) bool { return state(t) >= threads.Blocking })
	for i := range stacks {
		stack, t := &stacks[i], lr.threads.ByTID(stacks[i].Thread.TID)
		if t == nil || slices.ContainsFunc(stack.Frames, func(f unwind.Frame) bool { return f.Signal != nil }) {
			continue
		}
		switch asked, signalled := state(t) == threads.SuspendRequested, state(t) == threads.BlockingSuspendRequested; {
		case (signalled || asked && !cooperative) && blocksSuspension(stack.Thread.Blocked),
			blocksBoehm(stack.Thread.Blocked) && slices.ContainsFunc(stacks, lr.showsBoehmStopping):
			return &vm.Stall{Stack: stack, Effect: "blocks the signal with which Mono stops the world"}
		case asked && cooperative && slices.ContainsFunc(engine.NativeFrames(stack.Frames), lr.isForeign):
			return &vm.Stall{Stack: stack, Effect: "keeps Mono from stopping the world"}
		}
	}
	return nil
}

// boehmSuspendSignal is SIGPWR. The Boehm collector sends it by itself, which leaves no mark in a MonoThreadInfo.
const boehmSuspendSignal = 30

func blocksBoehm(mask arch.SignalSet) bool {
	return mask.Has(boehmSuspendSignal) && !mask.Has(libraryOwnSignal)
}

// libraryOwnSignal is one that only the C library can block, which it does for a moment.
const libraryOwnSignal = 32

// showsBoehmStopping reports whether a thread stops the world for that collector, or has been stopped for it.
// Mono 5's stops one thread at a time, so there need be none of the latter.
func (lr *Reader) showsBoehmStopping(stack vm.Stack) bool {
	var stopWorld mem.Range
	if entry, exported := lr.Module.Export("GC_stop_world"); exported {
		stopWorld, _ = lr.FunctionAt(entry)
	}
	return slices.ContainsFunc(stack.Frames, func(f unwind.Frame) bool {
		return stopWorld.Contains(f.LookupPC()) || f.Signal != nil && f.Signal.Signal.Number == boehmSuspendSignal && lr.threads.ByTID(stack.Thread.TID) != nil
	})
}

// blocksSuspension reports whether a program has blocked the real-time signals, of which Mono takes
// the first that are free. The C library blocks all for a moment, but then also the two that it keeps for itself.
func blocksSuspension(mask arch.SignalSet) bool {
	const usual = 35
	return mask.Has(usual) && !mask.Has(libraryOwnSignal)
}

var calledByRuntime = regexp.MustCompile(`^lib(m|z|dl|rt|mono.*)[.-]`)

// isForeign reports whether a native frame belongs neither to the runtime nor to a library that the runtime calls.
func (lr *Reader) isForeign(frame unwind.Frame) bool {
	module := lr.Process.ModuleAt(frame.LookupPC())
	if module == nil || module == lr.Module {
		return false
	}
	return !libc.IsSystemLibrary(module.Name) && !calledByRuntime.MatchString(module.Name)
}
