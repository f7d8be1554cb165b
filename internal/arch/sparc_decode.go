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
	sparcImmediate = 13
)

// Decode tells no Effects but the copying of a register.
func (s sparc) Decode(code []byte, pc mem.Addr) (Instruction, bool) {
	if len(code) < 4 || pc%4 != 0 {
		return Instruction{}, false
	}
	w, in := word32(binary.BigEndian.Uint32(code)), Instruction{Len: 4}
	switch w.field(30, 2) {
	case 0:
		s.decodeBranch(w, pc, &in)
	case 1:
		in.Flow, in.Delay, in.Target = FlowCall, DelayAlways, s.cpu.Wrap(pc.Add(4*w.signed(0, 30)))
	case 2:
		sparcDecodeOperation(w, &in)
	default:
		if !sparcStores(w) && !w.flag(24) { // not to a float register
			in.Clobbers = setOf(w.reg(sparcRd))
		}
	}
	return in, true
}

// decodeBranch reads the second format, which also has sethi and the illegal instruction.
func (s sparc) decodeBranch(w word32, pc mem.Addr, in *Instruction) {
	const always, comparison, zeroEqualsZero = 8, 0x2e07e01f, 0x02000000
	words, unconditional, annuls := w.signed(0, 22), w.field(25, 4) == always, w.flag(29)
	in.Flow, in.Delay = FlowBranch, DelayAlways
	switch kind := w.field(22, 3); {
	case kind == 0:
		in.Flow, in.Delay = FlowStop, NoDelay
		return
	case kind == 4:
		in.Flow, in.Delay, in.Clobbers = FlowNext, NoDelay, setOf(w.reg(sparcRd))
		return
	case kind == 3 && w.flag(28): // compare and branch, from the T4 on
		words, unconditional, annuls = w.signed(19, 2)<<8|mem.Offset(w.field(5, 8)), w.is(comparison, zeroEqualsZero), false
		in.Delay = NoDelay
	case kind == 3:
		words, unconditional = w.signed(20, 2)<<14|mem.Offset(w.field(0, 14)), false
	case kind == 1 || kind == 5:
		words = w.signed(0, 19)
	}
	in.Target = s.cpu.Wrap(pc.Add(4 * words))
	if annuls {
		in.Delay = DelayIfTaken
	}
	if unconditional {
		in.Flow = FlowJump
		if annuls {
			in.Delay = NoDelay
		}
	}
}

func sparcDecodeOperation(w word32, in *Instruction) {
	const or, writeState, flushWindows, flush, floating, vis = 0x02, 0x30, 0x2b, 0x3b, 0x34, 0x37
	switch operation := w.field(19, 6); {
	case w.is(sparcOperation, sparcReturn):
		in.Flow, in.Delay, in.WindowShift = FlowReturn, DelayAlways, -1
	case w.is(sparcOperation, sparcJmpl):
		in.Flow, in.Delay = FlowJump, DelayAlways
		// A jump table may be reached through o7 too, but not at the distance of a return address.
		if w.reg(sparcRd) == O0+7 {
			in.Flow = FlowCall
		} else if from := w.reg(sparcRs1); (from == O0+7 || from == I0+7) && w.flag(sparcImmediate) && w.signed(0, 13) >= 8 {
			in.Flow = FlowReturn
		}
	case w.is(sparcOperation, sparcSave):
		in.WindowShift, in.Clobbers = 1, setOf(w.reg(sparcRd))
	case w.is(sparcOperation, sparcRestore):
		in.WindowShift, in.Clobbers = -1, setOf(w.reg(sparcRd))
	case w.is(sparcOperation, sparcTrap), operation == writeState, operation == flushWindows, operation == flush,
		floating <= operation && operation <= vis:
	default:
		in.Clobbers = setOf(w.reg(sparcRd))
		if operation == or && w.reg(sparcRs1) == G0 && !w.flag(sparcImmediate) {
			in.add(OpMove, w.reg(sparcRd), w.reg(0), 0)
		}
	}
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

func (sparc) at(memory *mem.Memory, pc mem.Addr) (word32, error) {
	r := memory.Reader()
	w := word32(r.U32(pc))
	return w, r.Err()
}
