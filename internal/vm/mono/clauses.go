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

// clauseEntry is how such a clause starts.
type clauseEntry struct {
	start mem.Addr
	// The clause saves its way back at this offset from base: the stack pointer on x86-64, and the link register on arm64.
	base   arch.Reg
	offset mem.Offset
	// room is what it then takes from the stack for the arguments of its calls. Only arm64 needs that.
	room mem.Offset
}

func (s *Snapshot) clauseEntries(unit *code.Unit) (entries []clauseEntry) {
	for _, start := range unit.CalledClauses() {
		if entry, ok := s.cpu.clauseEntry(s.memory, start); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

// clauseThatSaves recognises a clause whose first instruction stores a register.
func clauseThatSaves(reg arch.Reg, cpu *arch.CPU, memory *mem.Memory, start mem.Addr) (clauseEntry, bool) {
	in, _ := cpu.InstructionAt(memory, start)
	if effects := in.Effects(); len(effects) == 1 && effects[0].Op == arch.OpStore && effects[0].Reg == reg {
		return clauseEntry{start: start, base: effects[0].Base, offset: effects[0].Offset}, true
	}
	return clauseEntry{}, false
}

// callerOfClause returns the registers of that stub, if it has called the frame's code.
func (g *guide) callerOfClause(frame *unwind.Frame, at *site) (caller arch.Regs, found bool) {
	var nearest mem.Addr
	for _, clause := range at.clauses {
		pc, sp, ok := g.cpu.clauseReturn(g.memory, &frame.Regs, clause, len(at.clauses))
		if regs := (arch.Regs{PC: pc}); ok && (!found || sp < nearest) && g.callsClause(&unwind.Frame{Regs: regs}) {
			caller, nearest, found = regs, sp, true
			caller.Set(g.process.CPU.SP, sp)
		}
	}
	return caller, found
}

// faultBeforeClause returns the registers of managed code, if the runtime is running a clause for a fault in it, and
// caller is the call that the handler faked. The thread's data has those of its last fault only, and the clause may
// have had one of its own.
func (g *guide) faultBeforeClause(stack []unwind.Frame, caller *unwind.Frame) (arch.Regs, bool) {
	stub := len(stack) - 1
	for stub > 0 && len(stack)-stub < maxDispatchFrames && stack[stub].Code == nil {
		stub--
	}
	if at := siteOf(&stack[stub]); at == nil || at.unit.Stub != clauseCaller || g.module.Contains(caller.Regs.PC) {
		return arch.Regs{}, false
	}
	dispatch := mem.Range{Start: g.sp(&stack[stub]), End: g.sp(caller)}
	regs, ok := g.cpu.earlierFault(g.memory, &caller.Regs, dispatch)
	return regs, ok && g.code.At(regs.PC) != nil
}
