package arch

import (
	"golang.org/x/arch/x86/x86asm"

	"corewalk/internal/mem"
)

// Result works out what a function returns for one argument, by following its instructions and those of its
// callees. It suits getters: it reports false for code that computes much, or writes anywhere but to its
// stack. It knows x86-64.
func (c *CPU) Result(memory *mem.Memory, function, argument mem.Addr) (mem.Addr, bool) {
	const mostSteps, caller = 1024, 1
	if c.Name != "amd64" {
		return 0, false
	}
	e := newEvaluator(c, memory, function)
	e.regs.Set(RDI, argument)
	e.push(maybe{caller, true})
	for range mostSteps {
		if e.regs.PC == caller {
			return e.regs.Get(RAX)
		}
		if !e.step() {
			break
		}
	}
	return 0, false
}

// ConstantArguments returns the first arguments of the call that returns to pc, as far as the straight code
// before it sets them to constants. The others are zero. It knows x86-64.
func (c *CPU) ConstantArguments(memory *mem.Memory, function, pc mem.Addr) (args [4]mem.Addr) {
	if c.Name != "amd64" {
		return args
	}
	// Code that others jump into may get its arguments from any of them.
	start, call, targets := function, function, map[mem.Addr]bool{}
	for at := function; at < pc; {
		in, err := c.InstructionAt(memory, at)
		if err != nil {
			return args
		}
		call, targets[in.Target] = at, true
		if at = at.Add(in.Len); at < pc && in.Flow > FlowPadding || targets[at] && at < pc {
			start = at
		}
	}
	e := newEvaluator(c, memory, start)
	for e.regs.PC < call {
		if at := e.regs.PC; !e.step() {
			in, _ := c.InstructionAt(memory, at)
			e.regs.PC = at.Add(in.Len)
			e.regs.Keep(^in.Clobbers)
		}
	}
	for i, reg := range [...]Reg{RDI, RSI, RDX, RCX} {
		if value, known := e.regs.Get(reg); known {
			args[i] = value
		}
	}
	return args
}

// maybe is a value that need not be known.
type maybe struct {
	value mem.Addr
	known bool
}

// ownStack is where an evaluator keeps its stack. No process has memory there.
var ownStack = mem.Span(1<<62, 1<<16)

// evaluator follows the few x86-64 instructions of which getters are made.
type evaluator struct {
	cpu    *CPU
	memory *mem.Memory
	regs   Regs
	stack  map[mem.Addr]maybe
	// compared is the result that last set the flags.
	compared maybe
	// width is the size in bytes of the instruction's memory operand.
	width int
}

func newEvaluator(c *CPU, memory *mem.Memory, pc mem.Addr) *evaluator {
	e := &evaluator{cpu: c, memory: memory, regs: Regs{PC: pc}, stack: map[mem.Addr]maybe{}}
	e.regs.Set(RSP, ownStack.End-4096)
	return e
}

// step reports false for an instruction whose effect it can't tell.
func (e *evaluator) step() bool {
	const endbr64 = "\xf3\x0f\x1e\xfa"
	code, _ := e.cpu.codeAt(e.memory, e.regs.PC)
	if len(code) >= len(endbr64) && string(code[:len(endbr64)]) == endbr64 {
		e.regs.PC += mem.Addr(len(endbr64))
		return true
	}
	in, err := x86asm.Decode(code, 64)
	if err != nil {
		return false
	}
	e.regs.PC, e.width = e.regs.PC+mem.Addr(in.Len), in.MemBytes
	switch to, from := in.Args[0], in.Args[1]; in.Op {
	case x86asm.NOP:
		return true
	case x86asm.MOV, x86asm.MOVZX:
		return e.write(to, e.read(from))
	case x86asm.LEA:
		operand, ok := from.(x86asm.Mem)
		return ok && e.write(to, e.address(operand))
	case x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.XOR, x86asm.CMP, x86asm.TEST:
		e.compared = e.compute(in.Op, to, from)
		return in.Op == x86asm.CMP || in.Op == x86asm.TEST || e.write(to, e.compared)
	case x86asm.CMOVE, x86asm.CMOVNE:
		if !e.holds(in.Op == x86asm.CMOVE) {
			from = to
		}
		chosen := e.read(from)
		return e.write(to, maybe{chosen.value, chosen.known && e.compared.known})
	case x86asm.SETE, x86asm.SETNE:
		flag := maybe{0, e.compared.known}
		if e.holds(in.Op == x86asm.SETE) {
			flag.value = 1
		}
		return e.write(to, flag)
	default:
		return e.stackOrJump(&in)
	}
}

func (e *evaluator) stackOrJump(in *x86asm.Inst) bool {
	switch operand := in.Args[0]; in.Op {
	case x86asm.PUSH:
		return e.push(e.read(operand))
	case x86asm.POP:
		return e.write(operand, e.pop())
	case x86asm.LEAVE:
		return e.write(x86asm.RSP, e.read(x86asm.RBP)) && e.write(x86asm.RBP, e.pop())
	case x86asm.CALL:
		target := e.read(operand)
		return e.push(maybe{e.regs.PC, true}) && e.jump(target)
	case x86asm.JMP:
		return e.jump(e.read(operand))
	case x86asm.JE, x86asm.JNE:
		return e.compared.known && (!e.holds(in.Op == x86asm.JE) || e.jump(e.read(operand)))
	case x86asm.RET:
		return e.jump(e.pop())
	default:
		return false
	}
}

// holds reports whether the last result was zero, or with ifZero unset whether it was not.
func (e *evaluator) holds(ifZero bool) bool { return (e.compared.value == 0) == ifZero }

func (e *evaluator) jump(target maybe) bool {
	e.regs.PC = target.value
	return target.known
}

func (e *evaluator) compute(op x86asm.Op, to, from x86asm.Arg) maybe {
	a, b := e.read(to), e.read(from)
	result := maybe{known: a.known && b.known}
	switch op {
	case x86asm.ADD:
		result.value = a.value + b.value
	case x86asm.SUB, x86asm.CMP:
		result.value = a.value - b.value
	case x86asm.XOR:
		result = maybe{a.value ^ b.value, result.known || to == from}
	default:
		result.value = a.value & b.value
	}
	width := e.width
	if name, ok := to.(x86asm.Reg); ok {
		_, width = generalRegister(name)
	}
	return result.cut(width)
}

func (m maybe) cut(width int) maybe {
	return maybe{m.value & (1<<(8*width) - 1), m.known && width > 0}
}

// generalRegister returns the register of which a name means the lowest bytes, and their number: zero if there is none.
func generalRegister(name x86asm.Reg) (reg Reg, width int) {
	switch {
	case x86asm.RAX <= name && name <= x86asm.R15:
		return x86Reg(byte(name - x86asm.RAX)), 8
	case x86asm.EAX <= name && name <= x86asm.R15L:
		return x86Reg(byte(name - x86asm.EAX)), 4
	case x86asm.AL <= name && name <= x86asm.BL:
		return x86Reg(byte(name - x86asm.AL)), 1
	case x86asm.SPB <= name && name <= x86asm.R15B:
		return x86Reg(byte(name-x86asm.SPB) + 4), 1
	default:
		return RegUnknown, 0
	}
}

func (e *evaluator) address(operand x86asm.Mem) maybe {
	sum := maybe{mem.Addr(int32(operand.Disp)), operand.Segment == 0}
	add := func(name x86asm.Reg, scale uint8) {
		if name != 0 {
			term := e.read(name)
			sum = maybe{sum.value + term.value*mem.Addr(scale), sum.known && term.known}
		}
	}
	add(operand.Base, 1)
	add(operand.Index, operand.Scale)
	return sum
}

func (e *evaluator) read(operand x86asm.Arg) maybe {
	switch operand := operand.(type) {
	case x86asm.Imm:
		return maybe{mem.Addr(operand), true}
	case x86asm.Rel:
		return maybe{e.regs.PC.Add(mem.Offset(operand)), true}
	case x86asm.Reg:
		if operand == x86asm.RIP {
			return maybe{e.regs.PC, true}
		}
		if reg, width := generalRegister(operand); width > 0 {
			value, known := e.regs.Get(reg)
			return maybe{value, known}.cut(width)
		}
	case x86asm.Mem:
		switch at := e.address(operand); {
		case at.known && ownStack.Contains(at.value):
			return e.stack[at.value].cut(e.width)
		case at.known:
			r := e.memory.Reader()
			return maybe{mem.Addr(r.Uint(at.value, mem.Offset(e.width))), r.Err() == nil}
		}
	}
	return maybe{}
}

func (e *evaluator) write(operand x86asm.Arg, value maybe) bool {
	switch operand := operand.(type) {
	case x86asm.Reg:
		reg, width := generalRegister(operand)
		if width == 0 {
			return false
		}
		if value = value.cut(width); width == 1 { // compilers don't read the other bytes unless they have set them
			others, _ := e.regs.Get(reg)
			value.value |= others &^ 0xff
		}
		if e.regs.Set(reg, value.value); !value.known {
			e.regs.Forget(reg)
		}
		return true
	case x86asm.Mem:
		at := e.address(operand)
		e.stack[at.value] = value.cut(e.width)
		return at.known && ownStack.Contains(at.value)
	default:
		return false
	}
}

func (e *evaluator) push(value maybe) bool {
	sp, known := e.regs.Get(RSP)
	e.regs.Set(RSP, sp-8)
	e.stack[sp-8] = value
	return known
}

func (e *evaluator) pop() maybe {
	sp, _ := e.regs.Get(RSP)
	e.regs.Set(RSP, sp+8)
	return e.stack[sp]
}
