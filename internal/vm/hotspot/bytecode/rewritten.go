package bytecode

import (
	"encoding/binary"
	"fmt"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
)

// Rewritten has the opcode that each of HotSpot's own stands for, or zero if that is not known.
// One that fuses two bytecodes leaves the second in place.
type Rewritten []byte

// RewrittenAs takes the names of HotSpot's own opcodes in their order, which differs between releases.
func RewrittenAs(names []string) Rewritten {
	opcodes := make(Rewritten, len(names))
	for i, name := range names {
		opcodes[i] = standsFor(strings.TrimPrefix(strings.TrimPrefix(name, "no"), "fast_"))
	}
	return opcodes
}

func standsFor(name string) byte {
	switch name {
	case "aload_0", "iaccess_0", "aaccess_0", "faccess_0":
		return opAload0
	case "iload", "iload2", "icaload":
		return opIload
	case "invokevfinal", "invokehandle":
		return opInvokevirtual
	case "linearswitch", "binaryswitch":
		return opLookupswitch
	case "aldc":
		return opLoadedReference
	case "aldc_w":
		return opLoadedReferenceWide
	case "return_register_finalizer":
		return opReturn
	}
	switch { // after a letter for the field's type
	case strings.HasSuffix(name, "getfield"):
		return opGetfield
	case strings.HasSuffix(name, "putfield"):
		return opPutfield
	default:
		return 0
	}
}

// rewrittenInstruction is an instruction of rewritten code, with the opcode that the class file had.
type rewrittenInstruction struct {
	Instruction
	// index says what it names: in one of the VM's caches if it is cached, and otherwise in the pool.
	operand meta.Operand
	index   int
	cached  bool
}

// each visits the instructions of rewritten code, in which the VM has written indices in the CPU's byte order.
func (opcodes Rewritten) each(code []byte, order binary.ByteOrder, visit func(*rewrittenInstruction) error) error {
	var in rewrittenInstruction
	for c := mem.NewCursor(code, binary.BigEndian); c.Left() > 0; {
		bci, op := c.Pos(), int(c.U8())
		if own := op - opFirstRewritten; op > opJsrW {
			if own < 0 || own >= len(opcodes) || opcodes[own] == 0 {
				return fmt.Errorf("bytecode %d: unknown opcode %d", bci, op)
			}
			op = int(opcodes[own])
		}
		loadsReference := op == opLoadedReference || op == opLoadedReferenceWide
		if loadsReference {
			op += opLdc - opLoadedReference
		}
		in = rewrittenInstruction{Instruction: readInstruction(c, bci, op), cached: true}
		switch operands := mem.NewCursor(code[bci+1:], order); {
		case loadsReference && op == opLdcW:
			in.index = int(operands.U16())
		case op >= opGetstatic && op <= opPutfield:
			in.operand, in.index = meta.FieldOperand, int(operands.U16())
		case op >= opInvokevirtual && op <= opInvokeinterface:
			in.operand, in.index = meta.MethodOperand, int(operands.U16())
		case op == opInvokedynamic:
			index := int(int32(operands.U32()))
			in.operand, in.index = meta.CallSiteOperand, max(index, ^index) // inverted up to JDK 22
		default:
			in.index, in.cached = int(in.Constant), loadsReference
		}
		if c.Err() == nil {
			c.Fail(visit(&in))
		}
		if err := c.Err(); err != nil {
			return fmt.Errorf("bytecode %d: %w", bci, err)
		}
	}
	return nil
}

// Restore turns code back into what the class file had. No instruction changes its length.
// poolIndex returns the constant that an index of the VM's own stands for.
func (opcodes Rewritten) Restore(code []byte, order binary.ByteOrder, poolIndex func(meta.Operand, int) (classfile.Index, error)) error {
	return opcodes.each(code, order, func(in *rewrittenInstruction) error {
		if code[in.BCI] != opWide {
			code[in.BCI] = byte(in.op)
		}
		if !in.cached {
			return nil
		}
		original, err := poolIndex(in.operand, in.index)
		switch operands := code[in.BCI+1:]; in.op {
		case opLdc:
			operands[0] = byte(original)
		case opInvokedynamic: // which ends with two zeros
			binary.BigEndian.PutUint32(operands, uint32(original)<<16)
		default:
			binary.BigEndian.PutUint16(operands, uint16(original))
		}
		return err
	})
}
