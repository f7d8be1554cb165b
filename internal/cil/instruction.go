package cil

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"sort"
)

// An Instruction is one decoded IL instruction.
type Instruction struct {
	Offset, Next int
	Op           Opcode
	// Operand is a number, a float's bits, a token, a branch's target as an IL offset,
	// or the number of a switch's targets.
	Operand int64
}

// Token returns the operand as a token.
func (in Instruction) Token() Token { return Token(in.Operand) }

// Targets yields the IL offsets that a branch or switch in code names.
func (in Instruction) Targets(code []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		switch in.Op.Operand() {
		case OperandBranch8, OperandBranch32:
			yield(int(in.Operand))
		case OperandSwitch:
			for rest := code[in.Next-4*int(in.Operand) : in.Next]; len(rest) > 0; rest = rest[4:] {
				if !yield(in.Next + int(int32(binary.LittleEndian.Uint32(rest)))) {
					return
				}
			}
		}
	}
}

// The opcodes that code tests for.
const (
	OpJmp        Opcode = 0x27
	OpCall       Opcode = 0x28
	OpCalli      Opcode = 0x29
	OpRet        Opcode = 0x2a
	OpBrS        Opcode = 0x2b
	OpBr         Opcode = 0x38
	OpCallvirt   Opcode = 0x6f
	OpNewobj     Opcode = 0x73
	OpThrow      Opcode = 0x7a
	OpEndfinally Opcode = 0xdc
	OpLeave      Opcode = 0xdd
	OpLeaveS     Opcode = 0xde
	OpEndfilter  Opcode = 0x111
	OpRethrow    Opcode = 0x11a

	opLdarg0   Opcode = 0x02
	opLdloc0   Opcode = 0x06
	opStloc3   Opcode = 0x0d
	opLdlocS   Opcode = 0x11
	opLdloc    Opcode = 0x10c
	twoByteOps        = 0xfe
)

// Calls reports whether the opcode calls a method.
func (op Opcode) Calls() bool {
	return op == OpCall || op == OpCallvirt || op == OpCalli || op == OpNewobj
}

// Leaves reports whether the opcode is a form of leave.
func (op Opcode) Leaves() bool { return op == OpLeave || op == OpLeaveS }

// Continues reports whether control can pass on to the next instruction.
func (op Opcode) Continues() bool {
	switch op {
	case OpRet, OpThrow, OpRethrow, OpJmp, OpBr, OpBrS, OpLeave, OpLeaveS, OpEndfinally, OpEndfilter:
		return false
	}
	return true
}

// A Variable is an argument, where `this` is number 0, or a local.
type Variable struct {
	Number int
	Local  bool
}

// Variable returns the argument or local that the instruction uses, if any.
func (in Instruction) Variable() (Variable, bool) {
	switch op := in.Op; {
	case opLdarg0 <= op && op <= opStloc3:
		return Variable{int(op-opLdarg0) % 4, op >= opLdloc0}, true
	case op.Operand() == OperandVar8:
		return Variable{int(in.Operand), op >= opLdlocS}, true
	case op.Operand() == OperandVar16:
		return Variable{int(in.Operand), op >= opLdloc}, true
	}
	return Variable{}, false
}

func (in *Instruction) decode(c *Cursor) error {
	in.Offset = c.Pos()
	in.Op = Opcode(c.U8())
	if in.Op == twoByteOps {
		in.Op = 0x100 + Opcode(c.U8())
	}
	if opcodes[in.Op].name == "" {
		return fmt.Errorf("IL_%04x: % x is not an opcode", in.Offset, c.data[in.Offset:c.Pos()])
	}
	kind := in.Op.Operand()
	switch kind {
	case OperandNone:
	case OperandVar8, OperandUint8:
		in.Operand = int64(c.U8())
	case OperandVar16:
		in.Operand = int64(c.U16())
	case OperandInt8, OperandBranch8:
		in.Operand = int64(int8(c.U8()))
	case OperandInt32, OperandBranch32:
		in.Operand = int64(int32(c.U32()))
	case OperandInt64, OperandFloat64:
		in.Operand = int64(c.U64())
	case OperandSwitch:
		in.Operand = int64(c.U32())
		c.Bytes(4 * uint32(min(in.Operand, 1<<30-1)))
	default:
		in.Operand = int64(c.U32())
	}
	if c.Err() != nil {
		return fmt.Errorf("IL_%04x: the instruction runs past the end of the code", in.Offset)
	}
	in.Next = c.Pos()
	if kind == OperandBranch8 || kind == OperandBranch32 {
		in.Operand += int64(in.Next)
	}
	return nil
}

// DecodeAll appends the instructions of code to list, up to the first that is malformed.
func DecodeAll(list []Instruction, code []byte) ([]Instruction, error) {
	for c := NewCursor(code, 0); c.Left() > 0; {
		list = append(list, Instruction{})
		if err := list[len(list)-1].decode(&c); err != nil {
			return list[:len(list)-1], err
		}
	}
	return list, nil
}

// Decode reads the body of a MethodDef, and decodes its instructions up to the first that is malformed.
func (img *Image) Decode(method Token) (Body, []Instruction, error) {
	body, bodyErr := img.Body(method)
	code, codeErr := DecodeAll(nil, body.Code)
	return body, code, cmp.Or(bodyErr, codeErr)
}

// IndexAt returns which of a method's instructions starts at an offset, if one does.
func IndexAt(list []Instruction, offset int) (int, bool) {
	i := sort.Search(len(list), func(i int) bool { return list[i].Offset >= offset })
	return i, i < len(list) && list[i].Offset == offset
}

// StartsAt reports whether one of a method's instructions starts at an offset.
func StartsAt(list []Instruction, offset int) bool {
	_, ok := IndexAt(list, offset)
	return ok
}
