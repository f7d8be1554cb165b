package arch

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// The operations of SPARC's third format, which the instruction's top two bits, 10, select.
const (
	sparcOperation = 0xc1f80000
	sparcJmpl      = 0x81c00000
	sparcReturn    = 0x81c80000
	sparcTrap      = 0x81d00000
	sparcSave      = 0x81e00000
	sparcRestore   = 0x81e80000
	sparcRd        = 25
	sparcRs1       = 14
)

// decode tells no Effects, and leaves delay slots to the caller.
func (s sparc) decode(code []byte, pc mem.Addr) (Instruction, bool) {
	if len(code) < 4 || pc%4 != 0 {
		return Instruction{}, false
	}
	w, in := word32(binary.BigEndian.Uint32(code)), Instruction{Len: 4}
	const always, never = 8, 0
	branch := func(words mem.Offset, condition uint32) {
		if in.Flow, in.Target = FlowBranch, s.cpu.Wrap(pc.Add(4*words)); condition == always {
			in.Flow = FlowJump
		}
	}
	switch kind := w.field(22, 3); {
	case w.field(30, 2) == 1:
		in.Flow, in.Target = FlowCall, s.cpu.Wrap(pc.Add(4*w.signed(0, 30)))
	case w.field(30, 2) == 3:
		if !sparcStores(w) && !w.flag(24) { // not to a float register
			in.Clobbers = setOf(w.reg(sparcRd))
		}
	case w.is(sparcOperation, sparcJmpl) && w.reg(sparcRd) == O0+7:
		in.Flow = FlowCall
	case w.is(sparcOperation, sparcReturn), w.is(sparcOperation, sparcJmpl) && w.reg(sparcRs1)&^16 == O0+7:
		in.Flow = FlowReturn
	case w.is(sparcOperation, sparcJmpl):
		in.Flow = FlowJump
	case w.field(30, 2) == 2 || kind == 4: // sethi
		in.Clobbers = setOf(w.reg(sparcRd))
	case kind == 0:
		in.Flow = FlowStop
	case kind == 1 || kind == 5:
		branch(w.signed(0, 19), w.field(25, 4))
	case kind == 3:
		branch(w.signed(20, 2)<<14|mem.Offset(w.field(0, 14)), never)
	default:
		branch(w.signed(0, 22), w.field(25, 4))
	}
	if w.is(sparcOperation, sparcSave) {
		in.WindowShift = 1
	} else if w.is(sparcOperation, sparcRestore) || w.is(sparcOperation, sparcReturn) {
		in.WindowShift = -1
	}
	return in, true
}

// sparcStores reports whether a memory instruction writes: a store, a swap or ldstub, but not a prefetch.
func sparcStores(w word32) bool { return w.flag(21) && (w.field(19, 4) != 0xd || !w.flag(24)) }

func (sparc) accessOf(code []byte, _ *Regs, _ mem.Addr) Access {
	switch w := word32(mem.NewCursor(code, binary.BigEndian).U32()); {
	case w.field(30, 2) != 3:
		return ""
	case sparcStores(w):
		return AccessWrite
	default:
		return AccessRead
	}
}

// HasWindow reports whether the function that was interrupted at pc has a register window of its own
// there. If not, it shares its caller's, and o7 holds the call. The second result is false if the code does not tell.
func (c *CPU) HasWindow(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	s := sparc{c}
	// In a delay slot, the instruction before says where execution goes.
	before, err := s.at(memory, pc-4)
	in, _ := s.decode(binary.BigEndian.AppendUint32(nil, uint32(before)), pc-4)
	switch annulled := before.field(30, 2) == 0 && before.flag(29); {
	case err == nil && before.is(sparcOperation, sparcReturn):
		return false, true
	case err == nil && !annulled && (in.Flow == FlowReturn || in.Flow == FlowJump || in.Flow == FlowCall):
		pc -= 4
	}
	if has, certain = s.windowAhead(memory, pc); !certain {
		has, certain = s.windowBehind(memory, pc)
	}
	return has, certain
}

func (sparc) at(memory *mem.Memory, pc mem.Addr) (word32, error) {
	r := memory.Reader()
	w := word32(r.U32(pc))
	return w, r.Err()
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
			case w.is(sparcOperation, sparcSave):
				return false, true
			case w.is(sparcOperation, sparcRestore), w.is(sparcOperation, sparcReturn):
				return true, true
			case in.Flow == FlowReturn:
				return w.reg(sparcRs1) == I0+7, true
			case in.Flow == FlowJump && in.Target == 0 && before.is(sethiMask, sethiG1): // a PLT entry
				return false, true
			case in.Flow == FlowCall && slot.field(30, 2) == 2 && slot.reg(sparcRd) == O0+7: // a leaf's tail call
				return false, true
			case in.Flow == FlowCall: // which takes o7, unless a leaf that only wants its own address puts that back
				after, _ := s.at(memory, pc+8)
				return after.field(30, 2) != 2 || after.reg(sparcRd) != O0+7, true
			case in.Flow != FlowNext && slot.is(sparcOperation, sparcRestore):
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

// windowBehind looks back for the function's save, or the end of a leaf before it.
func (s sparc) windowBehind(memory *mem.Memory, pc mem.Addr) (has, certain bool) {
	for range maxFollowed {
		pc -= 4
		switch w, err := s.at(memory, pc); {
		case err != nil:
			return false, false
		case w.is(sparcOperation, sparcSave):
			return true, true
		case w.is(sparcOperation, sparcJmpl) && w.reg(sparcRd) == G0 && w.reg(sparcRs1) == O0+7,
			w.is(sparcOperation, sparcRestore), w.is(sparcOperation, sparcReturn):
			return false, false
		}
	}
	return false, false
}

// ClearsFramePointer reports whether the code shortly before pc ends the chain of windows on
// purpose, as that of a thread's first frame does. Code that can't be read gets the benefit of the doubt.
func (c *CPU) ClearsFramePointer(memory *mem.Memory, pc mem.Addr) bool {
	const reach, clearFP, immediateFlag = 64, 0xbc100000, 1 << 13
	for range reach {
		if w, err := (sparc{c}).at(memory, pc); err != nil || w&^immediateFlag == clearFP {
			return true
		}
		pc -= 4
	}
	return false
}
