// Package cfi evaluates DWARF call frame information: .eh_frame, .debug_frame, and the bare
// programs that a JIT compiler keeps for its code.
package cfi

import (
	"errors"
	"fmt"
	"math/bits"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// ErrOutermost is the answer for a frame whose table says that it has no caller.
var ErrOutermost = errors.New("the frame has no caller")

type ruleKind uint8

const (
	unspecified ruleKind = iota // the calling convention decides
	undefined
	sameValue
	savedAtOffset
	isOffset
	inRegister // plus offset, for the CFA
	savedAtExpression
	isExpression
)

// rule says how to find one register of the caller, or the canonical frame address (CFA).
type rule struct {
	kind       ruleKind
	column     arch.Reg
	register   arch.Reg
	offset     mem.Offset
	expression []byte
}

// maxSaveArea is the largest run of saved registers that is fetched in one read.
const maxSaveArea = 512

// Row says how to find the caller from one instruction. It does not change, so it can be cached by pc.
type Row struct {
	cpu          *arch.CPU
	cfa          rule
	rules        []rule
	returnColumn arch.Reg
	// saveStart and saveSize cover, relative to the CFA, the registers that are saved at an offset.
	saveStart, saveSize mem.Offset
	outermost           bool
}

func newRow(cpu *arch.CPU, s *state, returnColumn arch.Reg) *Row {
	row := &Row{cpu: cpu, cfa: s.cfa, returnColumn: returnColumn, outermost: s.rules[returnColumn].kind == undefined}
	var end mem.Offset
	for column, r := range s.rules {
		if r.kind == unspecified {
			continue
		}
		r.column = arch.Reg(column)
		row.rules = append(row.rules, r)
		if r.kind == savedAtOffset {
			if row.saveSize == 0 {
				row.saveStart, end = r.offset, r.offset
			}
			row.saveStart, end = min(row.saveStart, r.offset), max(end, r.offset+cpu.WordSize)
			row.saveSize = end - row.saveStart
		}
	}
	return row
}

// SavedWindow reports whether the function has a register window of its own at this instruction.
func (row *Row) SavedWindow() bool {
	return row.cfa.kind == inRegister && row.cfa.register == row.cpu.FP
}

// CFA returns the canonical frame address: the caller's stack pointer at the call.
func (row *Row) CFA(memory *mem.Memory, regs *arch.Regs) (mem.Addr, error) {
	switch row.cfa.kind {
	case inRegister:
		base, err := row.register(regs, row.cfa.register)
		return row.cpu.Wrap(base.Add(row.cfa.offset)), err
	case isExpression:
		return row.evaluate(row.cfa.expression, memory, regs)
	default:
		return 0, errors.New("the unwind table defines no frame address")
	}
}

// Caller returns the registers of the calling frame. Those that a call may change, and those whose
// saved copies can't be read, are unknown. It does not serve a CPU with register windows.
func (row *Row) Caller(memory *mem.Memory, regs *arch.Regs) (arch.Regs, error) {
	if row.outermost {
		return arch.Regs{}, ErrOutermost
	}
	cfa, err := row.CFA(memory, regs)
	if err != nil {
		return arch.Regs{}, err
	}
	var saved mem.Slots
	if row.saveSize > 0 && row.saveSize <= maxSaveArea {
		saved, _ = memory.Slots(cfa.Add(row.saveStart), int(row.saveSize>>row.wordShift())) // on failure, each is read alone
	}
	caller := *regs
	caller.Keep(row.cpu.Preserved)
	caller.Set(row.cpu.SP, cfa.Add(row.leftOut()))
	link, linked := regs.Get(row.returnColumn)
	for i := range row.rules {
		r := &row.rules[i]
		value, err := row.recover(r, cfa, &saved, memory, regs)
		switch {
		case r.column == row.returnColumn && err != nil:
			return arch.Regs{}, fmt.Errorf("return address: %w", err)
		case r.column == row.returnColumn:
			link, linked = value, true
		case err != nil:
			caller.Forget(r.column)
		default:
			caller.Set(r.column, value)
		}
	}
	if !linked {
		return arch.Regs{}, errors.New("the return address is in a register that was not saved")
	}
	caller.PC = row.cpu.ReturnAddress(link)
	return caller, nil
}

// leftOut returns the bytes of the frame that the table misses. glibc's for the lazy binder of arm64 has
// the return address above the frame's end, since it forgets the two words that the PLT has pushed.
func (row *Row) leftOut() mem.Offset {
	for i := range row.rules {
		if r := &row.rules[i]; r.column == row.returnColumn && r.kind == savedAtOffset && r.offset == row.cpu.WordSize {
			return 2 * row.cpu.WordSize
		}
	}
	return 0
}

// wordShift turns bytes into words. A division would be the slowest part of a step.
func (row *Row) wordShift() int { return bits.TrailingZeros64(uint64(row.cpu.WordSize)) }

var errUndefined = errors.New("the register was not saved")

func (row *Row) recover(r *rule, cfa mem.Addr, saved *mem.Slots, memory *mem.Memory, regs *arch.Regs) (mem.Addr, error) {
	switch r.kind {
	case savedAtOffset:
		at := r.offset - row.saveStart
		if value, ok := saved.At(int(at >> row.wordShift())); ok && at&(row.cpu.WordSize-1) == 0 {
			return value, nil
		}
		return memory.Ptr(cfa.Add(r.offset))
	case isOffset:
		return row.cpu.Wrap(cfa.Add(r.offset)), nil
	case sameValue:
		return row.register(regs, r.column)
	case inRegister:
		return row.register(regs, r.register)
	case isExpression:
		return row.evaluate(r.expression, memory, regs, cfa)
	case savedAtExpression:
		addr, err := row.evaluate(r.expression, memory, regs, cfa)
		if err != nil {
			return 0, err
		}
		return memory.Ptr(addr)
	default:
		return 0, errUndefined
	}
}

func (row *Row) register(regs *arch.Regs, reg arch.Reg) (mem.Addr, error) {
	if reg == row.cpu.NumRegs() { // DWARF numbers the pc next after the general registers
		return regs.PC, nil
	}
	value, known := regs.Get(reg)
	if !known {
		return 0, fmt.Errorf("the value of %s is not known", row.cpu.RegName(reg))
	}
	return value, nil
}
