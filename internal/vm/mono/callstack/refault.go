package callstack

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
)

// overwrittenRedirection recovers a fault whose report faulted too, as Mono's backtrace does on the call that its handler
// faked. Mono 6.12 keeps one copy of the registers, and the second fault has taken it. What is left is the faked return
// address, the registers that a call preserves, and the stack pointer, rounded down to 16.
func (g *guide) overwrittenRedirection(stack []unwind.Frame, caller *unwind.Frame) (abi.Redirection, bool) {
	redirected := func(f unwind.Frame) bool { return f.Signal != nil && f.FoundBy == model.FoundByRuntime }
	if g.system.Fatal == nil || !slices.ContainsFunc(stack, redirected) || slices.ContainsFunc(stack, IsManaged) || g.followsCall(&caller.Regs) {
		return abi.Redirection{}, false
	}
	walker, sp := unwind.New(g.Process, nil), g.SP(caller)
	for _, candidate := range []mem.Addr{sp, sp.Add(word)} {
		faulted := unwind.Frame{Regs: caller.Regs, Interrupted: true}
		faulted.Regs.Set(g.Process.CPU.SP, candidate)
		if older, err := walker.Step(&faulted); err == nil && g.followsCall(&older.Regs) {
			return abi.Redirection{AfterFault: true, Interrupted: faulted.Regs, ResumeSP: sp.Add(-word)}, true
		}
	}
	// No call led to the pc. The backtrace has faulted on reading the code there, so the thread had jumped or returned to it.
	trippedOnPC := func(f unwind.Frame) bool {
		return redirected(f) && f.Signal.Signal.HasAddr && f.Signal.Signal.Addr == caller.Regs.PC
	}
	if slices.ContainsFunc(stack, trippedOnPC) && caller.Regs.PC != 0 {
		return abi.Redirection{AfterFault: true, Interrupted: caller.Regs, ResumeSP: sp.Add(-word)}, true
	}
	return abi.Redirection{}, false
}

func (g *guide) followsCall(regs *arch.Regs) bool {
	mapping, _ := g.Process.MappingAt(regs.PC)
	_, found, _ := g.Process.CPU.CallBefore(g.Memory, regs.PC)
	return found && mapping.Execute
}
