package arch

import "corewalk/internal/mem"

// WindowVisitor is shown an instruction, with the number of register windows that were taken on the way
// to it, less those given up. It returns false to end the search.
type WindowVisitor func(pc mem.Addr, in *Instruction, taken int) bool

// FollowWindows visits each instruction in code that can be reached from start, once. It takes a call to
// return, unless a trap follows it. The error says that some of the code can't be read.
func (c *CPU) FollowWindows(memory *mem.Memory, start mem.Addr, code mem.Range, visit WindowVisitor) error {
	type place struct {
		pc    mem.Addr
		taken int
	}
	seen := map[mem.Addr]bool{}
	for pending := []place{{start, 0}}; len(pending) > 0 && len(seen) < maxFollowed; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[at.pc] || !code.Contains(at.pc) {
			continue
		}
		seen[at.pc] = true
		in, err := c.InstructionAt(memory, at.pc)
		if err != nil || !visit(at.pc, &in, at.taken) {
			return err
		}
		next := place{at.pc + 4, at.taken + int(in.WindowShift)}
		target := place{in.Target, next.taken}
		var slot Instruction
		if in.Delay != NoDelay {
			if slot, err = c.InstructionAt(memory, next.pc); err != nil || !visit(next.pc, &slot, next.taken) {
				return err
			}
			target.taken += int(slot.WindowShift)
			next.pc += 4
			if in.Delay == DelayAlways {
				next.taken = target.taken
			}
		}
		switch in.Flow {
		case FlowBranch:
			pending = append(pending, target, next)
		case FlowJump:
			pending = append(pending, target)
		case FlowCall:
			after, _ := sparc{c}.at(memory, next.pc)
			if tailCall := slot.WindowShift < 0 || slot.Clobbers.Has(c.Link); !tailCall && !after.is(sparcOperation, sparcTrap) {
				pending = append(pending, next)
			}
		case FlowNext, FlowPadding:
			pending = append(pending, next)
		case FlowReturn, FlowStop:
		}
	}
	return nil
}

// DelayedBy returns the instruction in whose delay slot pc lies, and false if there is none. That one, not
// pc's own, says where execution goes.
func (c *CPU) DelayedBy(memory *mem.Memory, pc mem.Addr) (Instruction, bool) {
	in, err := c.InstructionAt(memory, pc-4)
	return in, err == nil && in.Delay != NoDelay
}

// HasWindow reports whether the function that was interrupted at pc has a register window of its own
// there. If not, it shares its caller's, and o7 holds the call. The second result is false if the code
// ahead does not tell, as in a loop that never ends.
func (c *CPU) HasWindow(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	switch before, delayed := c.DelayedBy(memory, pc); {
	case delayed && before.WindowShift < 0:
		return false, true
	case delayed && before.Flow != FlowBranch:
		pc -= 4
	}
	return sparc{c}.windowAhead(memory, pc)
}

// windowAhead follows the code to an instruction that shows whether there is a window.
func (s sparc) windowAhead(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	const sethiG1, sethiMask = 0x03000000, 0xffc00000
	seen := map[mem.Addr]bool{}
	for pending := []mem.Addr{pc}; len(pending) > 0; {
		pc, pending = pending[0], pending[1:]
		for ; !seen[pc] && len(seen) < maxFollowed; pc += 4 {
			seen[pc] = true
			in, err := s.cpu.InstructionAt(memory, pc)
			w, _ := s.at(memory, pc)
			before, _ := s.at(memory, pc-4)
			slot, _ := s.at(memory, pc+4)
			switch {
			case in.WindowShift != 0:
				return in.WindowShift < 0, true
			case in.Flow == FlowReturn:
				return w.reg(sparcRs1) == I0+7, true
			case in.Flow == FlowJump && in.Target == 0 && before.is(sethiMask, sethiG1): // a PLT entry
				return false, true
			case in.Flow == FlowCall && slot.field(30, 2) == 2 && slot.reg(sparcRd) == O0+7: // a leaf's tail call
				return false, true
			case in.Flow == FlowCall: // which takes o7
				return !s.cpu.TakesLinkBack(memory, pc+8), true
			case in.Delay != NoDelay && slot.is(sparcOperation, sparcRestore):
				return true, true
			case in.Target != 0:
				pending = append(pending, in.Target)
			}
			if err != nil || in.Flow == FlowJump || in.Flow == FlowStop {
				break
			}
		}
	}
	return false, false
}

// LeafCaller returns the caller of code that has no window. The call is in o7, unless the code is about to
// put it there: it may keep it in another register during a call of its own, or have been jumped to.
func (c *CPU) LeafCaller(memory *mem.Memory, regs *Regs) (caller Regs, found bool) {
	const reach = 10 * 4
	intact, last, holder := *regs, regs.PC+reach, c.Link
	if before, delayed := c.DelayedBy(memory, regs.PC); delayed && before.Flow != FlowCall {
		last = regs.PC
	}
	for pc := regs.PC; pc <= last; pc += 4 {
		in, err := c.InstructionAt(memory, pc)
		if in.Flow == FlowJump && in.Delay != NoDelay {
			last = pc + 4
		} else if err != nil || in.WindowShift != 0 || in.Flow != FlowNext {
			break
		}
		if in.Clobbers.Has(c.Link) {
			holder = RegUnknown
			if len(in.Effects()) > 0 {
				holder = in.Effects()[0].Base
			}
			break
		}
		intact.Keep(^in.Clobbers)
	}
	call, found := intact.Get(holder)
	caller = *regs
	caller.Keep(c.Preserved)
	caller.PC = c.ReturnAddress(call)
	return caller, found && call != regs.PC-4 // in its own delay slot, a call has overwritten o7
}

// TakesLinkBack reports whether the code at a return address is that of a leaf which made the call only to
// learn its own address, and kept o7 in a global register meanwhile.
func (c *CPU) TakesLinkBack(memory *mem.Memory, pc mem.Addr) bool {
	in, _ := c.InstructionAt(memory, pc)
	effects := in.Effects()
	return len(effects) == 1 && effects[0].Reg == c.Link && G0 < effects[0].Base && effects[0].Base < O0
}

// TookWindow is like HasWindow, but goes by the way from the function's entry. If the function's extent is
// not known, its entry is the target of the call in o7 or i7, or a save just before pc.
func (c *CPU) TookWindow(memory *mem.Memory, regs *Regs, function mem.Range) (took, certain bool) {
	if function.Size() > 0 {
		return c.windowOnTheWay(memory, function, regs.PC)
	}
	const longest = 4096
	for _, link := range []Reg{O0 + 7, I0 + 7} {
		site, _ := regs.Get(link)
		call, err := c.InstructionAt(memory, site)
		if code := mem.Span(call.Target, longest); err == nil && call.Flow == FlowCall && code.Contains(regs.PC) {
			if took, certain = c.windowOnTheWay(memory, code, regs.PC); certain && took == (link == I0+7) {
				return took, true
			}
		}
	}
	// After a call or jump, another function may begin.
	for at := regs.PC - 4; regs.PC-at < longest; at -= 4 {
		in, err := c.InstructionAt(memory, at)
		if err != nil || in.WindowShift != 0 || in.Flow != FlowNext && in.Flow != FlowBranch {
			return in.WindowShift > 0, in.WindowShift > 0
		}
	}
	return false, false
}

func (c *CPU) windowOnTheWay(memory *mem.Memory, function mem.Range, pc mem.Addr) (took, reached bool) {
	_ = c.FollowWindows(memory, function.Start, function, func(at mem.Addr, _ *Instruction, taken int) bool { // else it is not reached
		took, reached = taken > 0, at == pc
		return !reached
	})
	return took && reached, reached
}

// ClearsFramePointer reports whether the code shortly before pc ends the chain of windows on
// purpose, as that of a thread's first frame does. Code that can't be read gets the benefit of the doubt.
func (c *CPU) ClearsFramePointer(memory *mem.Memory, pc mem.Addr) bool {
	const reach, clearFP, immediateFlag = 64, 0xbc100000, 1 << sparcImmediate
	for range reach {
		if w, err := (sparc{c}).at(memory, pc); err != nil || w&^immediateFlag == clearFP {
			return true
		}
		pc -= 4
	}
	return false
}
