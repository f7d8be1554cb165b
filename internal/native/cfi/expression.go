package cfi

import (
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// The operations of DWARF 5, section 7.7.1, that call frame information may use.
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
	exprAnd        = 0x1a
	exprDiv        = 0x1b
	exprMinus      = 0x1c
	exprMod        = 0x1d
	exprMul        = 0x1e
	exprNeg        = 0x1f
	exprNot        = 0x20
	exprOr         = 0x21
	exprPlus       = 0x22
	exprPlusUconst = 0x23
	exprShl        = 0x24
	exprShr        = 0x25
	exprShra       = 0x26
	exprXor        = 0x27
	exprBra        = 0x28
	exprEq         = 0x29
	exprGe         = 0x2a
	exprGt         = 0x2b
	exprLe         = 0x2c
	exprLt         = 0x2d
	exprNe         = 0x2e
	exprSkip       = 0x2f
	exprLit0       = 0x30
	exprLit31      = 0x4f
	exprBreg0      = 0x70
	exprBreg31     = 0x8f
	exprBregx      = 0x92
	exprDerefSize  = 0x94
	exprNop        = 0x96
)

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
		if op := e.code.U8(); !e.load(op) && !e.rearrange(op) && !e.unary(op) {
			right, left := e.pop(), e.pop()
			e.push(e.binary(op, left, right))
		}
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

func (e *evaluator) load(op byte) bool {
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
	default:
		return false
	}
	return true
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

func (e *evaluator) rearrange(op byte) bool {
	switch op {
	case exprNop:
	case exprDup:
		e.push(e.peek(0))
	case exprOver:
		e.push(e.peek(1))
	case exprPick:
		e.push(e.peek(int(e.code.U8())))
	case exprDrop:
		e.pop()
	case exprSwap:
		first, second := e.pop(), e.pop()
		e.stack = append(e.stack, first, second)
	case exprRot:
		first, second, third := e.pop(), e.pop(), e.pop()
		e.stack = append(e.stack, first, third, second)
	case exprSkip, exprBra:
		if distance := int(int16(e.code.U16())); op == exprSkip || e.pop() != 0 {
			e.code.MoveTo(e.code.Pos() + distance)
		}
	default:
		return false
	}
	return true
}

func (e *evaluator) unary(op byte) bool {
	switch op {
	case exprAbs:
		value := e.signed(e.pop())
		e.push(mem.Addr(max(value, -value)))
	case exprNeg:
		e.push(-e.pop())
	case exprNot:
		e.push(^e.pop())
	case exprPlusUconst:
		e.push(e.pop() + mem.Addr(e.code.ULEB()))
	default:
		return false
	}
	return true
}

func (e *evaluator) binary(op byte, left, right mem.Addr) mem.Addr {
	if right == 0 && (op == exprDiv || op == exprMod) {
		e.code.Fail(errors.New("division by zero"))
		return 0
	}
	switch op {
	case exprAnd:
		return left & right
	case exprOr:
		return left | right
	case exprXor:
		return left ^ right
	case exprPlus:
		return left + right
	case exprMinus:
		return left - right
	case exprMul:
		return left * right
	case exprDiv:
		return mem.Addr(e.signed(left) / e.signed(right))
	case exprMod:
		return left % right
	case exprShl:
		return left << right
	case exprShr:
		return left >> right
	case exprShra:
		return mem.Addr(e.signed(left) >> right)
	}
	if e.compare(op, e.signed(left), e.signed(right)) {
		return 1
	}
	return 0
}

func (e *evaluator) compare(op byte, left, right int64) bool {
	switch op {
	case exprEq:
		return left == right
	case exprNe:
		return left != right
	case exprGe:
		return left >= right
	case exprGt:
		return left > right
	case exprLe:
		return left <= right
	case exprLt:
		return left < right
	}
	e.code.Fail(fmt.Errorf("unknown operation %#x", op))
	return false
}

func (e *evaluator) signed(value mem.Addr) int64 {
	return int64(signExtend(value, e.row.cpu.WordSize))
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
