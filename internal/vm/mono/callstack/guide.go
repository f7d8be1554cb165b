package callstack

import (
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/threads"
)

// guide leads the walk of one thread.
type guide struct {
	*Unwinder
	system *process.Thread
	// thread is nil if the runtime does not know it.
	thread *threads.Thread
	// threadData holds its MonoJitTlsData, which has several saved contexts.
	threadData mem.Slots
	interp     interpreterWalk
}

// Guide implements vm.ThreadReader.
func (u *Unwinder) Guide(system *process.Thread) unwind.Guide {
	g := &guide{Unwinder: u, system: system, thread: u.threads.ByTID(system.TID)}
	if g.thread != nil && g.thread.JITData != 0 {
		g.threadData, _ = u.Memory.Slots(g.thread.JITData, int(abi.JITDataSize/word))
	}
	return g
}

// Step implements unwind.Guide.
func (g *guide) Step(stack []unwind.Frame) (unwind.Frame, error) {
	frame := &stack[len(stack)-1]
	at := g.siteAt(frame)
	if at == nil {
		return unwind.Frame{}, unwind.ErrNotClaimed
	}
	frame.Code = g.withInstance(at, frame)
	caller, err := unwind.Frame{FoundBy: model.FoundByRuntime}, at.err
	if regs, found := g.callerOfClause(frame, at); found {
		caller.Regs = regs
		return caller, nil
	}
	if regs, found := g.callerOfFreed(frame, at); found {
		return unwind.Frame{Regs: regs, FoundBy: model.FoundByInstructions}, nil
	}
	switch regs, found := g.ABI.CallerBeyondProgram(g.Memory, frame, at.Unit); {
	case err != nil:
	case found:
		caller.Regs, caller.FoundBy = regs, model.FoundByInstructions
	case at.row != nil:
		caller.Regs, err = at.row.Caller(g.Memory, &frame.Regs)
	default:
		caller.Regs, err = g.stubCaller(frame)
	}
	if err != nil {
		return caller, fmt.Errorf("no caller for the managed code at %v: %w", frame.Regs.PC, err)
	}
	if strings.Contains(at.Unit.Stub, "corlib_exception") {
		g.rewindToCheck(frame, &caller)
	}
	return caller, nil
}

// callerOfFreed steps out of the wrapper of a collected delegate. Its unwind program is gone, but its code is whole until the memory is used again.
func (g *guide) callerOfFreed(frame *unwind.Frame, at *Site) (arch.Regs, bool) {
	const longest = 16 << 10
	if !at.Unit.Freed || at.err == nil {
		return arch.Regs{}, false
	}
	follower := abi.Follower(g.Process.CPU, g.Memory, mem.Span(frame.Regs.PC.Add(-longest), 2*longest))
	return follower.ToReturn(&frame.Regs)
}

// stubCaller steps out of code that has no unwind program. Most has no frame either; the rest is short enough to follow.
func (g *guide) stubCaller(frame *unwind.Frame) (arch.Regs, error) {
	follower := abi.Follower(g.Process.CPU, g.Memory, mem.Span(frame.Regs.PC, 256))
	if regs, found := follower.AtEntry(&frame.Regs); found && frame.Interrupted {
		return regs, nil
	}
	if regs, found := follower.ToReturn(&frame.Regs); found {
		return regs, nil
	}
	return arch.Regs{}, errors.New("it is a stub that keeps no return address")
}

// rewindToCheck moves a caller to the check that failed, such as that of an array's bounds. The call
// that throws stands at the method's end and is shared; the stub has saved a context with the true place.
func (g *guide) rewindToCheck(stub, caller *unwind.Frame) {
	sp, unit := g.SP(caller), g.code.At(caller.LookupPC())
	data, _ := g.Memory.Slots(g.SP(stub), int(min(sp.Sub(g.SP(stub)), engine.MaxScannedFrame)/word))
	saved, ok := g.ABI.ThrownFrom(data, func(regs *arch.Regs) bool {
		savedSP, _ := regs.Get(g.Process.CPU.SP)
		return savedSP == sp && unit != nil && unit.Code.Contains(regs.PC)
	})
	if ok && saved.PC != caller.Regs.PC {
		caller.Regs.PC, caller.Interrupted = saved.PC-1, true
	}
}

// Amend implements unwind.Guide.
func (g *guide) Amend(stack []unwind.Frame, caller *unwind.Frame) []unwind.Frame {
	frame := &stack[len(stack)-1]
	if frame.Signal != nil || !g.InRuntime(frame) {
		return nil
	}
	if diverted, ok := g.ABI.Redirection(g.Memory, &caller.Regs, g.threadData); ok {
		return g.undoRedirection(stack, caller, diverted)
	}
	if diverted, ok := g.overwrittenRedirection(stack, caller); ok {
		return g.undoRedirection(stack, caller, diverted)
	}
	if regs, ok := g.faultBeforeClause(stack, caller); ok {
		caller.Regs, caller.Interrupted, caller.FoundBy = regs, true, model.FoundBySignalContext
		return nil
	}
	return g.interpretedFrames(stack, caller)
}

// Restart implements unwind.Guide.
func (g *guide) Restart(stack []unwind.Frame) (next unwind.Frame, whole, ok bool) {
	// A handler may run on another stack, which says nothing of how far the walk has come on the thread's own.
	var reached mem.Addr
	for i := range stack {
		if sp := g.SP(&stack[i]); g.thread != nil && g.thread.Stack.Contains(sp) {
			reached = max(reached, sp)
		}
	}
	if next, ok = g.lostFault(stack, reached); ok {
		return next, false, true
	}
	for _, record := range g.thread.CallOuts(g.Memory) {
		if record.Extended {
			continue
		}
		next = unwind.Frame{FoundBy: model.FoundByAnchor}
		if next.Regs, ok = g.ABI.LastManagedFrame(g.Memory, record.Addr); ok && g.SP(&next) > reached && g.siteAt(&next) != nil {
			return next, false, true
		}
	}
	return unwind.Frame{}, false, false
}

// MaxDispatchFrames is more than the frames that lie between a throw and the search for its handler.
const MaxDispatchFrames = 6

// CallsClause reports whether a frame is the stub through which the runtime runs a clause for an exception.
func (u *Unwinder) CallsClause(frame *unwind.Frame) bool {
	name, _, ok := u.ABI.FramedStub(u.Memory, frame.LookupPC())
	return ok && name == abi.ClauseCaller
}

// callerOfClause returns the registers of that stub, if it has called the frame's code.
func (g *guide) callerOfClause(frame *unwind.Frame, at *Site) (caller arch.Regs, found bool) {
	var nearest mem.Addr
	for _, clause := range at.clauses {
		pc, sp, ok := g.ABI.ClauseReturn(g.Memory, &frame.Regs, clause, len(at.clauses))
		if regs := (arch.Regs{PC: pc}); ok && (!found || sp < nearest) && g.CallsClause(&unwind.Frame{Regs: regs}) {
			caller, nearest, found = regs, sp, true
			caller.Set(g.Process.CPU.SP, sp)
		}
	}
	return caller, found
}

// faultBeforeClause returns the registers of managed code, if the runtime is running a clause for a fault in it, and
// caller is the call that the handler faked. The thread's data has those of its last fault only, and the clause may
// have had one of its own.
func (g *guide) faultBeforeClause(stack []unwind.Frame, caller *unwind.Frame) (arch.Regs, bool) {
	stub := len(stack) - 1
	for stub > 0 && len(stack)-stub < MaxDispatchFrames && stack[stub].Code == nil {
		stub--
	}
	if StubOf(&stack[stub]) != abi.ClauseCaller || g.Module.Contains(caller.Regs.PC) {
		return arch.Regs{}, false
	}
	dispatch := mem.Span(g.SP(&stack[stub]), min(g.SP(caller).Sub(g.SP(&stack[stub])), engine.MaxScannedFrame))
	regs, ok := g.ABI.EarlierFault(g.Memory, &caller.Regs, dispatch)
	return regs, ok && g.code.At(regs.PC) != nil
}
