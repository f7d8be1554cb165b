package mono

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/code"
)

// clauseCaller is the stub through which the runtime runs a finally block or a filter for an exception. It does
// so on top of the frames that threw, with the frame pointer of the clause's method. So the method's unwind
// program would skip them all.
const clauseCaller = "call_filter"

func (s *Snapshot) callsClause(frame *unwind.Frame) bool {
	name, _, ok := s.cpu.framedStub(s.memory, frame.LookupPC())
	return ok && name == clauseCaller
}

// clauseSlots returns the store with which each such clause starts on x86-64: that of the stack pointer into its method's frame.
func (s *Snapshot) clauseSlots(unit *code.Unit) (stores []arch.Effect) {
	for _, start := range unit.CalledClauses() {
		in, _ := s.process.CPU.InstructionAt(s.memory, start)
		if effects := in.Effects(); len(effects) == 1 && effects[0].Op == arch.OpStore && effects[0].Reg == s.process.CPU.SP {
			stores = append(stores, effects[0])
		}
	}
	return stores
}

// callerOfClause returns the registers of that stub, if it has called the frame's code.
func (g *guide) callerOfClause(frame *unwind.Frame, at *site) (caller arch.Regs, found bool) {
	var nearest mem.Addr
	for _, store := range at.clauseSlots {
		base, known := frame.Regs.Get(store.Base)
		slot := base.Add(store.Offset)
		// A clause that has ended left a stack pointer below the frame's, and one that never ran left anything.
		entry, _ := g.memory.Slot(slot)
		if !known || entry < g.sp(frame) || entry >= slot || found && entry >= nearest {
			continue
		}
		pc, _ := g.memory.Slot(entry)
		if regs := (arch.Regs{PC: pc}); g.callsClause(&unwind.Frame{Regs: regs}) {
			caller, nearest, found = regs, entry, true
			caller.Set(g.process.CPU.SP, entry.Add(word))
		}
	}
	return caller, found
}

// faultedBeforeClause reports whether a caller is managed code whose fault the runtime is running a clause for.
// Mono 6.12 keeps the registers of a thread's last fault only, and the clause may have had one of its own.
// But the call that the handler faked preserves those that the frame needs.
func (g *guide) faultedBeforeClause(stack []unwind.Frame, caller *unwind.Frame) bool {
	stub := len(stack) - 1
	for stub > 0 && len(stack)-stub < maxDispatchFrames && stack[stub].Code == nil {
		stub--
	}
	if at := siteOf(&stack[stub]); at == nil || at.unit.Stub != clauseCaller || g.code.At(caller.Regs.PC) == nil {
		return false
	}
	_, isReturn, err := g.process.CPU.CallBefore(g.memory, caller.Regs.PC)
	return !isReturn && err == nil
}
