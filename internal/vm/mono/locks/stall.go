package locks

import (
	"regexp"
	"slices"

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
		case (signalled || asked && !cooperative) && programBlocks(stack, suspendSignal),
			programBlocks(stack, boehmSuspendSignal) && slices.ContainsFunc(stacks, lr.showsBoehmStopping):
			return &vm.Stall{Stack: stack, Effect: "blocks the signal with which Mono stops the world"}
		case asked && cooperative && slices.ContainsFunc(engine.NativeFrames(stack.Frames), lr.isForeign):
			return &vm.Stall{Stack: stack, Effect: "keeps Mono from stopping the world"}
		}
	}
	return nil
}

const (
	// suspendSignal is the usual one. Mono takes the first real-time signals that are free.
	suspendSignal = 35
	// boehmSuspendSignal is SIGPWR. The Boehm collector sends it by itself, which leaves no mark in a MonoThreadInfo.
	boehmSuspendSignal = 30
)

// programBlocks reports whether a program has blocked a signal in a thread. The C library blocks all
// for a moment, but then also those that it keeps for itself, which no program can.
func programBlocks(stack *vm.Stack, signal int) bool {
	const libraryOwnSignal = 32
	return stack.Thread.Blocked.Has(signal) && !stack.Thread.Blocked.Has(libraryOwnSignal)
}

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

var calledByRuntime = regexp.MustCompile(`^lib(m|z|dl|rt|mono.*)[.-]`)

// isForeign reports whether a native frame belongs neither to the runtime nor to a library that the runtime calls.
func (lr *Reader) isForeign(frame unwind.Frame) bool {
	module := lr.Process.ModuleAt(frame.LookupPC())
	if module == nil || module == lr.Module {
		return false
	}
	return !libc.IsSystemLibrary(module.Name) && !calledByRuntime.MatchString(module.Name)
}
