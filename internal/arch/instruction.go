package arch

import (
	"fmt"

	"corewalk/internal/mem"
)

// Flow says where execution goes after an instruction.
type Flow uint8

// The kinds of flow.
const (
	FlowNext    Flow = iota
	FlowPadding      // to the next instruction, having done nothing
	FlowCall
	FlowJump
	FlowBranch // to the target or to the next instruction
	FlowReturn
	FlowStop // nowhere: the instruction traps
)

// Delay is the kind of delay slot that follows a call, jump, branch or return.
type Delay uint8

// The kinds of delay slot.
const (
	NoDelay Delay = iota
	DelayAlways
	DelayIfTaken
)

// Op is the kind of an Effect.
type Op uint8

// The effects that are tracked. All of them move whole words.
const (
	OpMove      Op = iota + 1 // Reg = Base + Offset
	OpAnd                     // Reg = Base & Offset
	OpSet                     // Reg = Offset
	OpAddScaled               // Reg = Base + Index * Offset
	OpLoad                    // Reg = the word at Base + Offset
	OpStore                   // the word at Base + Offset = Reg
)

// Pseudo-registers of an Effect.
const (
	// RegUnknown is a value that is not tracked, or a destination that does not matter.
	RegUnknown Reg = 0xff
	// RegReturn receives the address to which a return goes.
	RegReturn Reg = 0xfe
)

// Effect is a change to a register or to the stack.
type Effect struct {
	Op               Op
	Reg, Base, Index Reg
	Offset           mem.Offset
}

// Instruction is what a stack walk needs to know of a machine instruction.
type Instruction struct {
	Len  mem.Offset
	Flow Flow
	// Target is where a call, jump or branch goes, or zero if it is indirect.
	Target mem.Addr
	// TailCall marks an indirect jump of the kind that leaves a function or a PLT entry.
	TailCall bool
	// WindowShift is 1 if the instruction takes a new register window, and -1 if it gives one up.
	WindowShift int8
	// Delay says when the next instruction runs before this one takes effect.
	Delay Delay
	// Clobbers holds the registers that change in ways which Effects can't express.
	Clobbers RegSet

	effects [3]Effect
	count   uint8
}

// Effects lists, in order, how the instruction moves words. That of a call is as seen after its return.
func (in *Instruction) Effects() []Effect { return in.effects[:in.count] }

func (in *Instruction) add(op Op, reg, base Reg, offset mem.Offset) {
	in.effects[in.count] = Effect{Op: op, Reg: reg, Base: base, Offset: offset}
	in.count++
}

// Adjusts returns the constant that the instruction adds to a register, and false if it changes
// the register in another way.
func (in *Instruction) Adjusts(reg Reg) (delta mem.Offset, ok bool) {
	for _, effect := range in.Effects() {
		if effect.Reg == reg && effect.Op != OpStore {
			if effect.Op != OpMove || effect.Base != reg {
				return 0, false
			}
			delta += effect.Offset
		}
	}
	return delta, !in.Clobbers.Has(reg)
}

// InstructionAt reads the instruction at pc.
func (c *CPU) InstructionAt(memory *mem.Memory, pc mem.Addr) (Instruction, error) {
	code, err := c.codeAt(memory, pc)
	if err != nil {
		return Instruction{}, err
	}
	in, ok := c.Decode(code, pc)
	if !ok {
		return Instruction{}, fmt.Errorf("no valid instruction at %v", pc)
	}
	return in, nil
}

func (c *CPU) codeAt(memory *mem.Memory, pc mem.Addr) ([]byte, error) {
	if code, err := memory.Bytes(pc, c.maxInstruction); err == nil {
		return code, nil
	}
	return memory.Source.View(pc, c.maxInstruction) // the instruction may be the last of its mapping
}

// AccessOf tells what the instruction at regs.PC tried to do to addr. The kernel tells that to a
// signal handler, but leaves it out of a core. The result is empty if it can't be told.
func (c *CPU) AccessOf(memory *mem.Memory, regs *Regs, addr mem.Addr) Access {
	if addr == regs.PC {
		return AccessExecute
	}
	code, err := c.codeAt(memory, regs.PC)
	if err != nil {
		return ""
	}
	return c.accessOf(code, regs, addr)
}

// CallBefore returns the call that returns to pc, and false if there is none. Where instructions
// vary in length, other bytes can pass for a call. The error says that the code can't be read.
func (c *CPU) CallBefore(memory *mem.Memory, pc mem.Addr) (call Instruction, found bool, err error) {
	const longestCall = 8
	for length := c.minInstruction; length <= longestCall; length += c.minInstruction {
		start := pc - mem.Addr(length)
		code, err := memory.Bytes(start, length)
		if err != nil && length == c.minInstruction {
			return Instruction{}, false, err
		}
		in, ok := c.Decode(code, start)
		span := max(in.Len, c.returnOffset) // a delay slot lies between a call and its return address
		if ok && in.Flow == FlowCall && span == mem.Offset(length) && (!found || in.Target != 0) {
			call, found = in, true
		}
	}
	return call, found, nil
}

// word32 is an instruction of a CPU whose instructions all have 32 bits.
type word32 uint32

func (w word32) is(mask, value uint32) bool { return uint32(w)&mask == value }

func (w word32) field(lowest, width int) uint32 { return uint32(w) >> lowest & (1<<width - 1) }

func (w word32) flag(bit int) bool { return w.field(bit, 1) == 1 }

func (w word32) signed(lowest, width int) mem.Offset {
	return mem.Offset(int32(w) << (32 - lowest - width) >> (32 - width))
}

// reg reads a register field. On arm64, that is one in which 31 means sp.
func (w word32) reg(lowest int) Reg { return Reg(w.field(lowest, 5)) }
