package cfi

import (
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// The operations of DWARF 5, section 7.7.1, that call frame information may use, other than binaryOperations.
const (
	exprDeref      = 0x06
	exprConst1u    = 0x08
	exprConst8s    = 0x0f
	exprConstu     = 0x10
	exprConsts     = 0x11
	exprDup        = 0x12
	exprDrop       = 0x13
	exprOver       = 0x14
	exprPick       = 0x15
	exprSwap       = 0x16
	exprRot        = 0x17
	exprAbs        = 0x19
	exprDiv        = 0x1b
	exprMod        = 0x1d
	exprNeg        = 0x1f
	exprNot        = 0x20
	exprPlusUconst = 0x23
	exprBra        = 0x28
	exprSkip       = 0x2f
	exprLit0       = 0x30
	exprLit31      = 0x4f
	exprBreg0      = 0x70
	exprBreg31     = 0x8f
	exprBregx      = 0x92
	exprDerefSize  = 0x94
	exprNop        = 0x96
)

// operand is a value of the stack, read without a sign and with one.
type operand struct {
	u mem.Addr
	s int64
}

// binaryOperations replace the two values at the top of the stack by one.
var binaryOperations = map[byte]func(a, b operand) mem.Addr{
	0x1a:    func(a, b operand) mem.Addr { return a.u & b.u },
	exprDiv: func(a, b operand) mem.Addr { return mem.Addr(a.s / b.s) },
	0x1c:    func(a, b operand) mem.Addr { return a.u - b.u },
	exprMod: func(a, b operand) mem.Addr { return a.u % b.u },
	0x1e:    func(a, b operand) mem.Addr { return a.u * b.u },
	0x21:    func(a, b operand) mem.Addr { return a.u | b.u },
	0x22:    func(a, b operand) mem.Addr { return a.u + b.u },
	0x24:    func(a, b operand) mem.Addr { return a.u << b.u },
	0x25:    func(a, b operand) mem.Addr { return a.u >> b.u },
	0x26:    func(a, b operand) mem.Addr { return mem.Addr(a.s >> b.u) },
	0x27:    func(a, b operand) mem.Addr { return a.u ^ b.u },
	0x29:    func(a, b operand) mem.Addr { return truth(a.s == b.s) },
	0x2a:    func(a, b operand) mem.Addr { return truth(a.s >= b.s) },
	0x2b:    func(a, b operand) mem.Addr { return truth(a.s > b.s) },
	0x2c:    func(a, b operand) mem.Addr { return truth(a.s <= b.s) },
	0x2d:    func(a, b operand) mem.Addr { return truth(a.s < b.s) },
	0x2e:    func(a, b operand) mem.Addr { return truth(a.s != b.s) },
}

func truth(holds bool) mem.Addr {
	if holds {
		return 1
	}
	return 0
}

// maxOperations ends an expression that loops.
const maxOperations = 1000

// evaluator is the stack machine of DWARF expressions. Its cursor holds the first error.
type evaluator struct {
	row    *Row
	memory *mem.Memory
	regs   arch.Regs
	code   *mem.Cursor
	stack  []mem.Addr
}

func (row *Row) evaluate(expression []byte, memory *mem.Memory, regs *arch.Regs, pushed ...mem.Addr) (mem.Addr, error) {
	e := evaluator{row: row, memory: memory, regs: *regs, code: mem.NewCursor(expression, row.cpu.Order)}
	e.stack = append(e.stack, pushed...)
	for count := 0; e.code.Left() > 0; count++ {
		if count == maxOperations {
			return 0, errors.New("an unwind expression does not end")
		}
		e.step(e.code.U8())
	}
	result := e.pop()
	if err := e.code.Err(); err != nil {
		return 0, fmt.Errorf("unwind expression: %w", err)
	}
	return result, nil
}

func (e *evaluator) push(value mem.Addr) { e.stack = append(e.stack, e.row.cpu.Wrap(value)) }

func (e *evaluator) peek(depth int) mem.Addr {
	if depth >= len(e.stack) {
		e.code.Fail(errors.New("the stack is empty"))
		return 0
	}
	return e.stack[len(e.stack)-1-depth]
}

func (e *evaluator) pop() mem.Addr {
	value := e.peek(0)
	e.stack = e.stack[:max(len(e.stack)-1, 0)]
	return value
}

func (e *evaluator) popOperand() operand {
	value := e.pop()
	return operand{value, int64(signExtend(value, e.row.cpu.WordSize))}
}

func (e *evaluator) step(op byte) {
	switch {
	case op >= exprLit0 && op <= exprLit31:
		e.push(mem.Addr(op - exprLit0))
	case op >= exprConst1u && op <= exprConst8s:
		size, signed := mem.Offset(1)<<((op-exprConst1u)/2), op&1 == 1
		e.push(readFixed(e.code, size, signed))
	case op == exprConstu:
		e.push(mem.Addr(e.code.ULEB()))
	case op == exprConsts:
		e.push(mem.Addr(e.code.SLEB()))
	case op >= exprBreg0 && op <= exprBreg31:
		e.pushRegister(arch.Reg(op - exprBreg0))
	case op == exprBregx:
		e.pushRegister(readColumn(e.code))
	case op == exprDeref:
		e.dereference(e.row.cpu.WordSize)
	case op == exprDerefSize:
		e.dereference(mem.Offset(e.code.U8()))
	case op == exprNop:
	case op == exprDup:
		e.push(e.peek(0))
	case op == exprOver:
		e.push(e.peek(1))
	case op == exprPick:
		e.push(e.peek(int(e.code.U8())))
	case op == exprDrop:
		e.pop()
	case op == exprSwap:
		first, second := e.pop(), e.pop()
		e.stack = append(e.stack, first, second)
	case op == exprRot:
		first, second, third := e.pop(), e.pop(), e.pop()
		e.stack = append(e.stack, first, third, second)
	case op == exprSkip, op == exprBra:
		if distance := int(int16(e.code.U16())); op == exprSkip || e.pop() != 0 {
			e.code.MoveTo(e.code.Pos() + distance)
		}
	case op == exprAbs:
		value := e.popOperand().s
		e.push(mem.Addr(max(value, -value)))
	case op == exprNeg:
		e.push(-e.pop())
	case op == exprNot:
		e.push(^e.pop())
	case op == exprPlusUconst:
		e.push(e.pop() + mem.Addr(e.code.ULEB()))
	default:
		e.binary(op)
	}
}

func (e *evaluator) binary(op byte) {
	switch operation, right, left := binaryOperations[op], e.popOperand(), e.popOperand(); {
	case operation == nil:
		e.code.Fail(fmt.Errorf("unknown operation %#x", op))
	case right.u == 0 && (op == exprDiv || op == exprMod):
		e.code.Fail(errors.New("division by zero"))
	default:
		e.push(operation(left, right))
	}
}

func (e *evaluator) pushRegister(reg arch.Reg) {
	base, err := e.row.register(&e.regs, reg)
	e.push(base.Add(mem.Offset(e.code.SLEB())))
	e.code.Fail(err)
}

func (e *evaluator) dereference(size mem.Offset) {
	r := e.memory.Reader()
	e.push(mem.Addr(r.Uint(e.pop(), size)))
	e.code.Fail(r.Err())
}

func signExtend(value mem.Addr, size mem.Offset) mem.Addr {
	unused := 64 - 8*size
	return mem.Addr(int64(value<<unused) >> unused)
}

// readFixed reads an integer of 1, 2, 4 or 8 bytes.
func readFixed(c *mem.Cursor, size mem.Offset, signed bool) mem.Addr {
	var value mem.Addr
	switch size {
	case 1:
		value = mem.Addr(c.U8())
	case 2:
		value = mem.Addr(c.U16())
	default:
		value = mem.Addr(c.Word(size))
	}
	if signed {
		return signExtend(value, size)
	}
	return value
}
