package bytecode

import (
	"encoding/binary"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
)

// Rewriting says how a VM has rewritten the bytecode of a class.
type Rewriting struct {
	// PoolIndex returns the constant that an index of the VM's own stands for.
	PoolIndex func(operand meta.Operand, index int) (classfile.Index, error)
	// Order is the CPU's.
	Order   binary.ByteOrder
	Opcodes Rewritten
}

// Restore turns code back into what the class file had. No instruction changes its length.
func (w Rewriting) Restore(code []byte) error {
	d := &decoder{Method: &Method{Order: w.Order, Rewritten: w.Opcodes}, Cursor: mem.NewCursor(code, binary.BigEndian)}
	for d.Left() > 0 {
		bci, op := d.Pos(), d.opcode()
		operand, index, isRewritten := d.rewrittenOperand(op)
		switch op {
		case opLoadedReference:
			op = opLdc
		case opLoadedReferenceWide:
			op = opLdcW
		}
		code[bci] = byte(op)
		if isRewritten && d.Err() == nil {
			original, err := w.PoolIndex(operand, index)
			d.Fail(err)
			operands := code[bci+1 : d.Pos()]
			if clear(operands); op == opLdc {
				operands[0] = byte(original)
			} else {
				binary.BigEndian.PutUint16(operands, uint16(original))
			}
		}
		d.MoveTo(bci + 1)
		if readInstruction(d.Cursor, bci, op); d.Err() != nil {
			return fmt.Errorf("bytecode %d: %w", bci, d.Err())
		}
	}
	return nil
}

// rewrittenOperand reads the index that the VM has put in place of one into the pool, if the opcode has such.
func (d *decoder) rewrittenOperand(op int) (operand meta.Operand, index int, ok bool) {
	switch {
	case op == opLoadedReference:
		return meta.ConstantOperand, int(d.U8()), true
	case op == opLoadedReferenceWide:
		return meta.ConstantOperand, d.cacheIndex(), true
	case op >= opGetstatic && op <= opPutfield:
		return meta.FieldOperand, d.cacheIndex(), true
	case op >= opInvokevirtual && op <= opInvokeinterface:
		return meta.MethodOperand, d.cacheIndex(), true
	case op == opInvokedynamic:
		return meta.CallSiteOperand, d.callSiteIndex(), true
	default:
		return 0, 0, false
	}
}
