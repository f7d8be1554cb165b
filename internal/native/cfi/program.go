package cfi

import (
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// Program is the call frame information of one function.
type Program struct {
	CPU *arch.CPU
	// CodeAlign and DataAlign scale the code offsets and stack offsets in the instructions.
	CodeAlign, DataAlign mem.Offset
	// Initial sets up the state at the function's entry, and may be empty.
	Initial, Instructions []byte
	// ReturnColumn is the DWARF number of the return address. Zero means the CPU's usual one.
	ReturnColumn arch.Reg
	// Mark, if HasMark, is the code offset to which opcode 0x1c advances. Mono marks the epilog so,
	// which lets methods of different sizes share a program.
	Mark    mem.Offset
	HasMark bool

	// location reads the operand of DW_CFA_set_loc as a code offset. Only a table can supply it.
	location func(*mem.Cursor) mem.Offset
}

// The instructions of DWARF 5, section 7.24, and the extensions in use.
const (
	opNop              = 0x00
	opSetLoc           = 0x01
	opAdvanceLoc1      = 0x02
	opAdvanceLoc2      = 0x03
	opAdvanceLoc4      = 0x04
	opOffsetExtended   = 0x05
	opRestoreExtended  = 0x06
	opUndefined        = 0x07
	opSameValue        = 0x08
	opRegister         = 0x09
	opRememberState    = 0x0a
	opRestoreState     = 0x0b
	opDefCFA           = 0x0c
	opDefCFARegister   = 0x0d
	opDefCFAOffset     = 0x0e
	opDefCFAExpression = 0x0f
	opExpression       = 0x10
	opOffsetExtendedSF = 0x11
	opDefCFASF         = 0x12
	opDefCFAOffsetSF   = 0x13
	opValOffset        = 0x14
	opValOffsetSF      = 0x15
	opValExpression    = 0x16
	opAdvanceToMark    = 0x1c
	opNegateSigningPC  = 0x2c
	opWindowSave       = 0x2d // on arm64, it says that the return address is signed
	opArgsSize         = 0x2e
	opNegativeOffset   = 0x2f

	// These three hold an operand in their low six bits.
	opAdvanceLoc = 0x40
	opOffset     = 0x80
	opRestore    = 0xc0
	operandMask  = 0x3f
)

const (
	// ignoredColumn takes the rules for vector and special registers, which no walk needs.
	ignoredColumn = arch.MaxRegs + 1
	maxRemembered = 64
)

type state struct {
	cfa   rule
	rules [ignoredColumn + 1]rule
}

// interpreter runs a Program.
type interpreter struct {
	*Program
	state
	code       *mem.Cursor
	at         mem.Offset
	initial    state
	remembered []state
}

// RowAt returns the row for the instruction at an offset from the function's start. For a return
// address, pass an offset inside the call.
func (p *Program) RowAt(offset mem.Offset) (*Row, error) {
	returnColumn := p.ReturnColumn
	if returnColumn == 0 {
		returnColumn = p.CPU.Link
	}
	if returnColumn >= ignoredColumn {
		return nil, fmt.Errorf("unwind program: return address in column %d", returnColumn)
	}
	in := interpreter{Program: p}
	for _, instructions := range [][]byte{p.Initial, p.Instructions} {
		in.initial = in.state
		in.code = mem.NewCursor(instructions, p.CPU.Order)
		for in.code.Left() > 0 && in.at <= offset {
			in.step(in.code.U8())
		}
		if err := in.code.Err(); err != nil {
			return nil, fmt.Errorf("unwind program: %w", err)
		}
	}
	in.rules[ignoredColumn] = rule{}
	return newRow(p.CPU, &in.state, returnColumn), nil
}

func (in *interpreter) step(op byte) {
	switch short, operand := op&^operandMask, op&operandMask; {
	case short == opAdvanceLoc:
		in.at += mem.Offset(operand) * in.CodeAlign
	case short == opOffset:
		in.rules[min(operand, ignoredColumn)] = rule{kind: savedAtOffset, offset: in.unsigned() * in.DataAlign}
	case short == opRestore:
		in.restore(arch.Reg(min(operand, ignoredColumn)))
	case op == opSetLoc && in.location != nil:
		in.at = in.location(in.code)
	case op == opAdvanceToMark && in.HasMark:
		in.at = in.Mark
	default:
		in.stepPlain(op)
	}
}

// stepPlain runs an instruction whose operands all follow it, and that every kind of program may use.
func (in *interpreter) stepPlain(op byte) {
	switch op {
	case opNop, opNegateSigningPC, opWindowSave:
		// A signature is stripped from every return address, and a register window is followed without rules.
	case opArgsSize:
		in.code.ULEB()
	case opAdvanceLoc1, opAdvanceLoc2, opAdvanceLoc4:
		in.at += mem.Offset(readFixed(in.code, 1<<(op-opAdvanceLoc1), false)) * in.CodeAlign
	case opDefCFA:
		in.cfa = rule{kind: inRegister, register: in.column(), offset: in.unsigned()}
	case opDefCFASF:
		in.cfa = rule{kind: inRegister, register: in.column(), offset: in.signed() * in.DataAlign}
	case opDefCFARegister:
		in.cfa.kind, in.cfa.register = inRegister, in.column()
	case opDefCFAOffset:
		in.cfa.offset = in.unsigned()
	case opDefCFAOffsetSF:
		in.cfa.offset = in.signed() * in.DataAlign
	case opDefCFAExpression:
		// The offset stays: hand-written code returns to it with DW_CFA_def_cfa_register.
		in.cfa.kind, in.cfa.expression = isExpression, in.block()
	case opOffsetExtended:
		in.set(in.column(), rule{kind: savedAtOffset, offset: in.unsigned() * in.DataAlign})
	case opOffsetExtendedSF:
		in.set(in.column(), rule{kind: savedAtOffset, offset: in.signed() * in.DataAlign})
	case opNegativeOffset:
		in.set(in.column(), rule{kind: savedAtOffset, offset: -in.unsigned() * in.DataAlign})
	case opValOffset:
		in.set(in.column(), rule{kind: isOffset, offset: in.unsigned() * in.DataAlign})
	case opValOffsetSF:
		in.set(in.column(), rule{kind: isOffset, offset: in.signed() * in.DataAlign})
	case opUndefined:
		in.set(in.column(), rule{kind: undefined})
	case opSameValue:
		in.set(in.column(), rule{kind: sameValue})
	case opRegister:
		in.set(in.column(), rule{kind: inRegister, register: in.column()})
	case opExpression:
		in.set(in.column(), rule{kind: savedAtExpression, expression: in.block()})
	case opValExpression:
		in.set(in.column(), rule{kind: isExpression, expression: in.block()})
	case opRestoreExtended:
		in.restore(in.column())
	case opRememberState:
		if len(in.remembered) == maxRemembered {
			in.code.Fail(errors.New("too many remembered states"))
		}
		in.remembered = append(in.remembered, in.state)
	case opRestoreState:
		if last := len(in.remembered) - 1; last >= 0 {
			in.state, in.remembered = in.remembered[last], in.remembered[:last]
		} else {
			in.code.Fail(errors.New("no state to restore"))
		}
	default:
		in.code.Fail(fmt.Errorf("unknown instruction %#x", op))
	}
}

func (in *interpreter) set(column arch.Reg, r rule) { in.rules[column] = r }
func (in *interpreter) restore(column arch.Reg)     { in.rules[column] = in.initial.rules[column] }
func (in *interpreter) column() arch.Reg            { return readColumn(in.code) }
func (in *interpreter) unsigned() mem.Offset        { return mem.Offset(in.code.ULEB()) }
func (in *interpreter) signed() mem.Offset          { return mem.Offset(in.code.SLEB()) }
func (in *interpreter) block() []byte               { return in.code.Bytes(int(in.code.ULEB())) }

func readColumn(c *mem.Cursor) arch.Reg { return arch.Reg(min(c.ULEB(), ignoredColumn)) }
