package unwind

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

var errSearched = model.Because("the thread ran code that is gone, so its caller was searched for on the stack, and frames may be missing or stale",
	"no option recovers code that was unloaded or overwritten")

// isGone reports whether code can have been at pc: in a file that has lost the page, or in a hole below another mapping.
func (w *Walker) isGone(pc mem.Addr) bool {
	const largestLibrary = 1 << 30
	p := w.process
	if mapping, mapped := p.MappingAt(pc); mapped {
		_, err := p.Memory.Bytes(pc, 1)
		return mapping.Execute && mapping.Path != "" && p.ModuleAt(pc) == nil && err != nil
	}
	return pc > largestLibrary && p.NextMapped(pc)-pc <= largestLibrary && p.NextMapped(pc) != ^mem.Addr(0)
}

// searchCaller serves for a thread that was running a library, or returned into one, when that was unloaded or cut
// short. It takes the first word on the stack that a call into another library can have left.
func (k *walk) searchCaller(frame *Frame, cause error) bool {
	const reach = 64 << 10
	p := k.process
	sp, known := p.CPU.StackPointer(&frame.Regs)
	if !known || !frame.Interrupted || p.CPU.CallPushes == 0 || errors.Is(cause, ErrOutermost) || !k.isGone(frame.Regs.PC) {
		return false
	}
	stack, _ := p.MappingAt(sp)
	for slot, pc := range p.Memory.Search().Words(mem.Range{Start: sp, End: min(sp+reach, stack.End)}) {
		caller := Frame{FoundBy: model.FoundBySearch}
		caller.Regs.PC = pc
		callerSP := slot.Add(p.CPU.CallPushes)
		if !k.executable(pc) || callerSP%mem.Addr(p.CPU.StackAlign) != 0 {
			continue
		}
		if p.ModuleAt(pc) == nil { // generated code, for which the runtime has a better record
			return false
		}
		if !k.leavesLibrary(pc) {
			continue
		}
		p.Memory.KeepWhole(mem.Span(slot, p.CPU.WordSize))
		caller.Regs.Set(p.CPU.SP, callerSP)
		// The frame pointer is the caller's still, or was pushed first.
		if fp, _ := frame.Regs.Get(p.CPU.FP); fp > slot && stack.Contains(fp) {
			caller.Regs.Set(p.CPU.FP, fp)
		} else if fp, err := p.Memory.Ptr(slot.Add(-p.CPU.WordSize)); err == nil && fp > slot && stack.Contains(fp) {
			caller.Regs.Set(p.CPU.FP, fp)
		}
		if k.caller = caller; k.guessCause == nil {
			k.certainFrames, k.guessCause = len(k.frames), cause
		}
		if slot != sp && k.err == nil { // at sp it is the thread's own call, whose target could not be fetched
			k.err = errSearched
		}
		return true
	}
	return false
}

// leavesLibrary reports whether pc follows a call through a pointer, or to a PLT entry.
func (w *Walker) leavesLibrary(pc mem.Addr) bool {
	p := w.process
	call, found, _ := p.CPU.CallBefore(p.Memory, pc)
	if !found || call.Target == 0 {
		return found
	}
	entry, err := p.CPU.InstructionAt(p.Memory, w.pastLandingPad(call.Target))
	return err == nil && entry.TailCall
}
