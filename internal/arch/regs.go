// Package arch holds what differs by CPU: registers, signal contexts, and a step without unwind tables.
package arch

import (
	"iter"
	"math/bits"

	"corewalk/internal/mem"
)

// Reg is a general register, by its DWARF number.
type Reg uint8

// MaxRegs is the number of general registers that Regs can hold.
const MaxRegs = 32

// RegSet is a set of general registers.
type RegSet uint32

func setOf(regs ...Reg) (set RegSet) {
	for _, reg := range regs {
		set |= 1 << reg
	}
	return set
}

// Has reports whether reg is in the set.
func (s RegSet) Has(reg Reg) bool { return s&(1<<reg) != 0 }

// Regs holds a program counter, and the general registers that are known.
type Regs struct {
	PC     mem.Addr
	values [MaxRegs]mem.Addr
	known  RegSet
	// Extension is how far a callee has lowered the frame's stack pointer, on a CPU where the
	// register window moves with it. Elsewhere the frame's own stack pointer is given outright.
	Extension int32
}

// Get returns a register's value, and whether it is known.
func (r *Regs) Get(reg Reg) (mem.Addr, bool) {
	if reg >= MaxRegs || r.known&(1<<reg) == 0 {
		return 0, false
	}
	return r.values[reg], true
}

// Values yields the values of the registers that are known.
func (r *Regs) Values() iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		for reg, value := range r.values {
			if r.known.Has(Reg(reg)) && !yield(value) {
				return
			}
		}
	}
}

// Set records a register's value. Registers that Regs can't hold are ignored.
func (r *Regs) Set(reg Reg, value mem.Addr) {
	if reg < MaxRegs {
		r.values[reg] = value
		r.known |= 1 << reg
	}
}

// Forget marks a register as unknown.
func (r *Regs) Forget(reg Reg) {
	if reg < MaxRegs {
		r.values[reg] = 0
		r.known &^= 1 << reg
	}
}

// Keep forgets every register that is not in the set.
func (r *Regs) Keep(set RegSet) {
	for lost := r.known &^ set; lost != 0; lost &= lost - 1 {
		r.values[bits.TrailingZeros32(uint32(lost))] = 0
	}
	r.known &= set
}

// readRegs reads one word into each of the listed registers. RegUnknown skips a word.
func readRegs(cursor *mem.Cursor, wordSize mem.Offset, regs *Regs, order ...Reg) {
	for _, reg := range order {
		regs.Set(reg, mem.Addr(cursor.Word(wordSize)))
	}
}

// Load sets the listed registers from consecutive slots. One whose slot is withheld becomes unknown.
func (r *Regs) Load(slots mem.Slots, order ...Reg) {
	for i, reg := range order {
		if value, known := slots.At(i); known {
			r.Set(reg, value)
		} else {
			r.Forget(reg)
		}
	}
}

// LoadRange is Load for the registers from first up to, but not including, end.
func (r *Regs) LoadRange(slots mem.Slots, first, end Reg) {
	for reg := first; reg < end; reg++ {
		r.Load(slots.From(int(reg-first)), reg)
	}
}
