package stack

import (
	"bytes"
	"cmp"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
)

// Slots of x86-64 frames, in bytes from the frame pointer.
const (
	x86Word        mem.Offset = 8
	x86BCPSlot                = -8 * x86Word // of an interpreted frame
	x86WrapperSlot            = -6 * x86Word // of an entry frame, which saves registers below it
)

// The interpreter's registers. One holds the caller's sp during a call, and the bytecode pointer otherwise.
const (
	x86MethodReg   = arch.RBX
	x86CallerSPReg = arch.R13
	x86BCPReg      = arch.R13
)

type x86 struct {
	linked
	bcpSlot mem.Offset
	// traces holds, by pc, the interpreter's state where its frame is not whole, and nil elsewhere.
	traces map[mem.Addr]*trace
}

func newX86(frames *Frames) convention {
	x := &x86{linked: linked{frames, x86Entered}, bcpSlot: x86BCPSlot, traces: map[mem.Addr]*trace{}}
	if frames.tables.Version.Feature == 8 { // later frames also hold the class's mirror
		x.bcpSlot += x86Word
	}
	return x
}

func (x *x86) entry(regs *arch.Regs) (mem.Addr, arch.Regs, error) {
	return x.entryFrame(regs, x86WrapperSlot, arch.RBX, arch.R12, arch.R13, arch.R14, arch.R15)
}

func (x *x86) interpreted(regs *arch.Regs, codelet *code.Codelet) (interpretedFrame, error) {
	if state := x.interpreterTrace(regs.PC, codelet); state != nil {
		return x.interpretedWithoutFrame(regs, state, x86MethodReg)
	}
	fp, ok := regs.Get(arch.RBP)
	if !ok {
		return interpretedFrame{}, errNoFramePointer
	}
	r := x.memory.Reader()
	// A method entry pushes the slots one by one, from registers that keep the values meanwhile.
	pushed := func(slot mem.Offset) bool { return !codelet.IsMethodEntry() || x.sp(regs) <= fp.Add(slot) }
	slotOr := func(slot mem.Offset, reg arch.Reg) mem.Addr {
		if pushed(slot) {
			return r.Ptr(fp.Add(slot))
		}
		value, _ := regs.Get(reg)
		return value
	}
	lastSlot := x.bcpSlot - x86Word // pushed as a zero, and filled by the next instruction
	frame := interpretedFrame{
		method:   slotOr(methodSlot, x86MethodReg),
		built:    !codelet.IsMethodEntry() || pushed(lastSlot) && r.Ptr(fp.Add(lastSlot)) != 0,
		savedBCP: slotOr(x.bcpSlot, x86BCPReg),
		caller:   x.regsByRecord(r, fp, slotOr(callerSPSlot, x86CallerSPReg)),
	}
	frame.liveBCP, _ = regs.Get(x86BCPReg)
	return frame, r.Err()
}

// interpreterTrace follows the two stretches in which rbp is the caller's: from a method's entry
// up to "mov rbp, rsp", and from the "leave" of a return, an unwind or an on-stack replacement on.
func (x *x86) interpreterTrace(pc mem.Addr, codelet *code.Codelet) *trace {
	state, ok := x.traces[pc]
	if ok || codelet.IsReturnEntry() {
		return state
	}
	frameless := codelet.IsMethodEntry()
	state, _ = x.traceTo(codelet.Start, pc, traceRules{
		entered: func() *trace {
			if !frameless {
				return nil
			}
			t := x86Entered(x86CallerSPReg)
			t.set(x86MethodReg, symbol{origin: calleeMethod})
			return t
		},
		after: func(t *trace, at mem.Addr, in *arch.Instruction) *trace {
			if movesRegister(in, arch.RBP, arch.RSP) {
				frameless = false
				return nil
			}
			if movesRegister(in, arch.RSP, arch.RBP) {
				return x.afterLeave(at.Add(in.Len))
			}
			return t
		},
	})
	x.traces[pc] = state
	return state
}

// afterLeave returns the state at pc, just after a "leave". The caller's sp is then in the
// register that is about to be moved to rsp.
func (x *x86) afterLeave(pc mem.Addr) *trace {
	const furthestMove = 4
	for range furthestMove {
		in, err := x.cpu.InstructionAt(x.memory, pc)
		if err != nil {
			break
		}
		if effects := in.Effects(); len(effects) == 1 && effects[0].Base != arch.RSP && movesRegister(&in, arch.RSP, effects[0].Base) {
			return x86Entered(effects[0].Base)
		}
		pc = pc.Add(in.Len)
	}
	return nil
}

// x86Entered returns the state in which the return address is on top of the stack. The caller's
// sp is in a register or, if that is rsp itself, just above the return address.
func x86Entered(callerSPIn arch.Reg) *trace {
	t := &trace{}
	if callerSPIn == arch.RSP {
		t.set(arch.RSP, symbol{callerSP, -x86Word})
	} else {
		t.set(arch.RSP, t.newOrigin())
		t.set(callerSPIn, symbol{origin: callerSP})
	}
	t.set(arch.RBP, symbol{origin: callerFP})
	t.store(t.get(arch.RSP), symbol{origin: callerPC})
	return t
}

// returnedConstant looks for "lea rax, [rip+distance]" and a return, with at most a frame's few bytes around them.
func (x *x86) returnedConstant(function mem.Addr) (mem.Addr, bool) {
	const longest, leaLength, ret = 20, 7, 0xc3
	body, _ := x.memory.Search().Bytes(function, longest)
	at := bytes.Index(body, []byte{0x48, 0x8d, 0x05})
	if at < 0 || at+leaLength > len(body) || bytes.IndexByte(body[:at], ret) >= 0 || bytes.IndexByte(body[at+leaLength:], ret) < 0 {
		return 0, false
	}
	x.memory.Keep(mem.Span(function, longest))
	distance := int32(x.cpu.Order.Uint32(body[at+3:]))
	return function.Add(mem.Offset(at+leaLength) + mem.Offset(distance)), true
}

func (x *x86) interpreterAreas(regs *arch.Regs) (Areas, error) {
	fp, ok := regs.Get(arch.RBP)
	if !ok {
		return Areas{}, errNoFramePointer
	}
	r := x.memory.Reader()
	areas := x.sharedAreas(r, fp, x.bcpSlot, x.bcpSlot+3*x86Word, "sp at the last call")
	areas.NativeMirrorSlot, areas.Operands.Start = fp.Add(2*x86Word), cmp.Or(areas.Operands.Start, x.sp(regs))
	if x.bcpSlot == x86BCPSlot {
		areas.MirrorSlot = fp.Add(methodSlot - x86Word)
	}
	return areas, r.Err()
}

// generalRegister follows the order in which instructions encode the registers.
func (x *x86) generalRegister(register code.Register) (arch.Reg, bool) {
	low := [...]arch.Reg{arch.RAX, arch.RCX, arch.RDX, arch.RBX, arch.RSP, arch.RBP, arch.RSI, arch.RDI}
	switch number := int(register) / 2; {
	case register%2 != 0 || number > int(arch.R15):
		return 0, false
	case number < len(low):
		return low[number], true
	default:
		return arch.Reg(number), true
	}
}

func (x *x86) callRegisters() (receiver, result code.Register) {
	const rsi, rax = 12, 0
	return rsi, rax
}

func (x *x86) argumentRegisters() []code.Register {
	const rsi, rdx, rcx, r8, r9, rdi = 12, 4, 2, 16, 18, 14
	return []code.Register{rsi, rdx, rcx, r8, r9, rdi}
}
