package arch

import (
	"slices"

	"corewalk/internal/mem"
)

// Argument returns an argument of a function that has run from entry to the call which returns to
// regs.PC. It follows the copies of the argument's register, and reports false if none is left.
// It reads the code as one straight line, so it suits short functions that make no loops.
func (c *CPU) Argument(memory *mem.Memory, entry mem.Addr, regs *Regs, index int) (mem.Addr, bool) {
	const longest = 1024
	if index >= len(c.arguments) || regs.PC-entry > longest {
		return 0, false
	}
	held := copies{{reg: c.arguments[index]}}
	for pc := entry; pc < regs.PC; {
		in, err := c.InstructionAt(memory, pc)
		if err != nil {
			return 0, false
		}
		for _, effect := range in.Effects() {
			held = held.after(effect)
		}
		held = slices.DeleteFunc(held, func(at copyAt) bool {
			return in.Clobbers.Has(at.reg) || in.Flow == FlowCall && at.reg != c.SP && !c.Preserved.Has(at.reg)
		})
		pc = pc.Add(in.Len)
	}
	for _, at := range held {
		value, known := regs.Get(at.reg)
		if known && at.stored {
			stored, err := memory.Ptr(value.Add(at.offset))
			value, known = stored, err == nil
		}
		if known {
			return value, true
		}
	}
	return 0, false
}

// copyAt is a register or, if stored, the word at an offset from it.
type copyAt struct {
	reg    Reg
	stored bool
	offset mem.Offset
}

// copies lists the places that hold one value.
type copies []copyAt

func (held copies) after(effect Effect) copies {
	if effect.Op == OpStore {
		slot, copied := copyAt{effect.Base, true, effect.Offset}, slices.Contains(held, copyAt{reg: effect.Reg})
		held = slices.DeleteFunc(held, func(at copyAt) bool { return at == slot })
		if copied {
			held = append(held, slot)
		}
		return held
	}
	copied := effect.Op == OpMove && effect.Offset == 0 && slices.Contains(held, copyAt{reg: effect.Base}) ||
		effect.Op == OpLoad && slices.Contains(held, copyAt{effect.Base, true, effect.Offset})
	held = slices.DeleteFunc(held, func(at copyAt) bool { return at.reg == effect.Reg })
	if copied {
		held = append(held, copyAt{reg: effect.Reg})
	}
	return held
}
