package bytecode

import (
	"encoding/binary"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
)

// Instruction is one bytecode of a class file.
type Instruction struct {
	BCI  int
	Name string
	// Constant is the index of what it names in the pool, or zero.
	Constant classfile.Index
	// Numbers are its other operands: a slot, a value, a count or the code of an array's type.
	Numbers []int
	// Targets are where it jumps. Those of a switch go with its Numbers, and then comes the default.
	Targets []int

	// op is the opcode or, after wide, the one that is widened.
	op int
}

// List decodes a method's bytecode as a class file has it, and checks it against the pool.
func List(code []byte, pool *classfile.Pool) ([]Instruction, error) {
	var all []Instruction
	for c := mem.NewCursor(code, binary.BigEndian); c.Left() > 0; {
		bci, op := c.Pos(), int(c.U8())
		in := readInstruction(c, bci, op)
		if tags := constantTags(op); tags != nil && !slices.Contains(tags, pool.At(in.Constant).Tag) {
			c.Fail(fmt.Errorf("%s can't use constant %d", in.Name, in.Constant))
		}
		if err := c.Err(); err != nil {
			return nil, fmt.Errorf("bytecode %d: %w", bci, err)
		}
		all = append(all, in)
	}
	return all, nil
}

// readInstruction reads the operands of an opcode that began at bci.
func readInstruction(c *mem.Cursor, bci, op int) Instruction {
	if op > opJsrW {
		c.Fail(fmt.Errorf("unknown opcode %d", op))
		return Instruction{}
	}
	in := Instruction{BCI: bci, Name: opcodeNames()[op], op: op}
	short, long := func() int { return int(int16(c.U16())) }, func() int { return int(int32(c.U32())) }
	switch {
	case namesLocal(op), op == opNewarray:
		in.Numbers = []int{int(c.U8())}
	case op == opBipush:
		in.Numbers = []int{int(int8(c.U8()))}
	case op == opSipush:
		in.Numbers = []int{short()}
	case op == opIinc:
		in.Numbers = []int{int(c.U8()), int(int8(c.U8()))}
	case op == opLdc:
		in.Constant = classfile.Index(c.U8())
	case op == opLdcW, op == opLdc2W, op >= opGetstatic && op <= opInvokestatic, namesClass(op):
		in.Constant = classfile.Index(c.U16())
	case op == opMultianewarray:
		in.Constant, in.Numbers = classfile.Index(c.U16()), []int{int(c.U8())}
	case op == opInvokeinterface, op == opInvokedynamic:
		in.Constant = classfile.Index(c.U16())
		c.U16() // a count and a zero, or two zeros
	case op >= opIfeq && op <= opJsr, op == opIfnull, op == opIfnonnull:
		in.Targets = []int{bci + short()}
	case op == opGotoW, op == opJsrW:
		in.Targets = []int{bci + long()}
	case op == opTableswitch, op == opLookupswitch:
		c.Bytes(-c.Pos() & 3)
		otherwise, value, count := bci+long(), 0, long()
		if op == opTableswitch {
			value, count = count, long()-count+1
		}
		for ; count > 0 && c.Err() == nil; count, value = count-1, value+1 {
			if op == opLookupswitch {
				value = long()
			}
			in.Numbers, in.Targets = append(in.Numbers, value), append(in.Targets, bci+long())
		}
		in.Targets = append(in.Targets, otherwise)
	case op == opWide:
		op = int(c.U8())
		if !namesLocal(op) && op != opIinc {
			c.Fail(fmt.Errorf("opcode %d has no wide form", op))
			break
		}
		in.op, in.Name, in.Numbers = op, opcodeNames()[op]+"_w", []int{int(c.U16())}
		if op == opIinc {
			in.Numbers = append(in.Numbers, short())
		}
	}
	return in
}

// constantTags returns the kinds of constant that an opcode can name, or nil if it names none.
func constantTags(op int) []classfile.Tag {
	switch {
	case op == opLdc || op == opLdcW:
		return []classfile.Tag{classfile.Integer, classfile.Float, classfile.String, classfile.Class, classfile.MethodHandle, classfile.MethodType, classfile.Dynamic}
	case op == opLdc2W:
		return []classfile.Tag{classfile.Long, classfile.Double, classfile.Dynamic}
	case op >= opGetstatic && op <= opPutfield:
		return []classfile.Tag{classfile.Fieldref}
	case op >= opInvokevirtual && op <= opInvokeinterface:
		return []classfile.Tag{classfile.Methodref, classfile.InterfaceMethodref}
	case op == opInvokedynamic:
		return []classfile.Tag{classfile.InvokeDynamic}
	case namesClass(op) || op == opMultianewarray:
		return []classfile.Tag{classfile.Class}
	default:
		return nil
	}
}
