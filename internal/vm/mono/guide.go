package mono

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/names"
)

type siteKey struct {
	pc          mem.Addr
	interrupted bool
}

// site is a place in the runtime's code, whichever thread stands there. It is the unwind.Code of such frames.
type site struct {
	s    *Snapshot
	unit *code.Unit
	// pc lies in the instruction that is running, or is zero if that is not known.
	pc mem.Addr
	// caller says that the instruction is known to be a call, and youngest that it is known to be the one that ran last.
	caller, youngest bool
	// instance is the generic instance for which shared code runs, if that is known.
	instance *names.Method
	// row finds the caller. Without it the code is frameless, unless err says otherwise.
	row *cfi.Row
	err error
	// clauses holds how each clause starts that the runtime can call.
	clauses   []clauseEntry
	described *model.Frame
}

// Describe implements unwind.Code.
func (at *site) Describe(calls []model.Frame) []model.Frame {
	if at.described == nil {
		frame, err := at.unit.Describe(at.pc, at.instance, at.caller)
		if err != nil && !errors.Is(err, at.unit.Err) {
			at.s.lose("the names or lines of frames in "+cmp.Or(frame.Module, "managed code"), err)
		}
		frame.Approximate = frame.Offset != nil && at.unit.MayRunInlined(at.pc, at.youngest)
		at.described = &frame
	}
	return append(calls, *at.described)
}

// siteOf returns the site of a managed frame or stub, and nil for any other frame.
func siteOf(frame *unwind.Frame) *site {
	switch at := frame.Code.(type) {
	case *site:
		return at
	case *interpreted:
		return &at.site
	default:
		return nil
	}
}

// siteAt returns nil for a frame that does not run the runtime's code.
func (s *Snapshot) siteAt(frame *unwind.Frame) *site {
	key := siteKey{frame.Regs.PC, frame.Interrupted}
	at, known := s.sites[key]
	if !known {
		at = s.examine(frame)
		s.sites[key] = at
	}
	return at
}

func (s *Snapshot) examine(frame *unwind.Frame) *site {
	pc := frame.LookupPC()
	unit := s.code.At(pc)
	if unit == nil {
		unit = s.unlistedStub(pc, frame.Interrupted)
	}
	if unit == nil {
		return nil
	}
	if !frame.Interrupted {
		if _, found, err := s.process.CPU.CallBefore(s.memory, frame.Regs.PC); !found && err == nil && !unit.Freed {
			return nil // the walker says that the stack is damaged
		}
	}
	at := &site{s: s, unit: unit, pc: pc, caller: !frame.Interrupted, youngest: frame.Interrupted, err: unit.Err}
	switch {
	case unit.Freed && (pc != unit.Code.Start || !frame.Interrupted):
		at.err = fmt.Errorf("the code at %v was freed, and with it the layout of its frame", pc)
	case unit.Err == nil && !unit.Frameless && !unit.Freed:
		at.clauses = s.clauseEntries(unit)
		program := s.cpu.program(unit.Unwind)
		program.Mark, program.HasMark = unit.Epilog.Sub(unit.Code.Start), unit.Epilog != 0
		at.row, at.err = program.RowAt(pc.Sub(unit.Code.Start))
	}
	return at
}

// unlistedStub claims code that lies among the JIT's, but that it keeps no record of. Most are
// a few instructions each: they load a register or choose a target, and jump on.
func (s *Snapshot) unlistedStub(pc mem.Addr, interrupted bool) *code.Unit {
	mapping, mapped := s.process.MappingAt(pc)
	if !mapped || !mapping.Execute || mapping.Path != "" || !s.code.Surrounds(mapping.Range) {
		return nil
	}
	unit := s.code.Trampoline(pc)
	if name, ok := s.cpu.delegateStub(s.memory, pc); ok {
		unit.Stub = name
		return unit
	}
	if name, extent, ok := s.cpu.framedStub(s.memory, pc); ok {
		unit.Stub, unit.Code = name, extent
		return unit
	}
	if !interrupted {
		return nil
	}
	if s.code.AmongDynamic(pc) {
		return s.code.FreedCode(mem.Span(pc-1, 2)) // where it started is not known
	}
	// One that asks the runtime for its target calls the common code for its kind.
	if in, err := s.process.CPU.InstructionAt(s.memory, pc); err == nil && in.Flow == arch.FlowCall {
		if common := s.code.At(in.Target); common != nil && strings.HasPrefix(common.Stub, "generic_") {
			unit.Stub = "specific_" + strings.TrimPrefix(common.Stub, "generic_")
		}
	}
	return unit
}

// guide leads the walk of one thread.
type guide struct {
	*Snapshot
	system *process.Thread
	// thread is nil if the runtime does not know it.
	thread *thread
	// threadData holds its MonoJitTlsData, which has several saved contexts.
	threadData mem.Slots
	interp     interpreterWalk
}

// Guide implements vm.Snapshot.
func (s *Snapshot) Guide(system *process.Thread) unwind.Guide {
	g := &guide{Snapshot: s, system: system, thread: s.byTID[system.TID]}
	if g.thread != nil && g.thread.jitData != 0 {
		g.threadData, _ = s.memory.Slots(g.thread.jitData, int(jitDataSize/word))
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
	frame.Code = g.specialize(at, frame)
	caller, err := unwind.Frame{FoundBy: model.FoundByRuntime}, at.err
	if regs, found := g.callerOfClause(frame, at); found {
		caller.Regs = regs
		return caller, nil
	}
	switch regs, found := g.cpu.callerBeyondProgram(g.memory, frame, at); {
	case err != nil:
	case found:
		caller.Regs, caller.FoundBy = regs, model.FoundByInstructions
	case at.row != nil:
		caller.Regs, err = at.row.Caller(g.memory, &frame.Regs)
	default:
		caller.Regs, err = g.stubCaller(frame)
	}
	if err != nil {
		return caller, fmt.Errorf("no caller for the managed code at %v: %w", frame.Regs.PC, err)
	}
	if strings.Contains(at.unit.Stub, "corlib_exception") {
		g.rewindToCheck(frame, &caller)
	}
	return caller, nil
}

// stubCaller steps out of code that has no unwind program. Most has no frame either; the rest is short enough to follow.
func (g *guide) stubCaller(frame *unwind.Frame) (arch.Regs, error) {
	cpu := g.process.CPU
	follower := arch.Follower{CPU: cpu, Memory: g.memory, Within: mem.Span(frame.Regs.PC, 256).Contains, Accept: func(caller *arch.Regs) bool {
		_, found, _ := cpu.CallBefore(g.memory, caller.PC)
		return found
	}}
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
	sp, unit := g.sp(caller), g.code.At(caller.LookupPC())
	data, _ := g.memory.Slots(g.sp(stub), int(min(sp.Sub(g.sp(stub)), maxScannedFrame)/word))
	saved, ok := g.cpu.thrownFrom(data, func(regs *arch.Regs) bool {
		savedSP, _ := regs.Get(g.process.CPU.SP)
		return savedSP == sp && unit != nil && unit.Code.Contains(regs.PC)
	})
	if ok && saved.PC != caller.Regs.PC {
		caller.Regs.PC, caller.Interrupted = saved.PC-1, true
	}
}

// Amend implements unwind.Guide.
func (g *guide) Amend(stack []unwind.Frame, caller *unwind.Frame) []unwind.Frame {
	frame := &stack[len(stack)-1]
	if frame.Signal != nil || !g.module.Contains(frame.LookupPC()) {
		return nil
	}
	if diverted, ok := g.cpu.redirection(g.memory, &caller.Regs, g.threadData); ok {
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
		if sp := g.sp(&stack[i]); g.thread != nil && g.thread.stack.Contains(sp) {
			reached = max(reached, sp)
		}
	}
	if next, ok = g.lostFault(stack, reached); ok {
		return next, false, true
	}
	for _, record := range g.callOuts(g.thread) {
		if record.extended {
			continue
		}
		next = unwind.Frame{FoundBy: model.FoundByAnchor}
		if next.Regs, ok = g.cpu.lastManagedFrame(g.memory, record.addr); ok && g.sp(&next) > reached && g.siteAt(&next) != nil {
			return next, false, true
		}
	}
	return unwind.Frame{}, false, false
}
