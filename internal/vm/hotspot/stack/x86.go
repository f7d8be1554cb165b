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
	x86Word    mem.Offset = 8
	x86BCPSlot            = -8 * x86Word // of an interpreted frame
)

// The interpreter's registers. One holds the caller's sp during a call, and the bytecode pointer otherwise.
const (
	x86MethodReg   = arch.RBX
	x86CallerSPReg = arch.R13
	x86BCPReg      = arch.R13
)

// x86Calls passes arguments in rsi, rdx, rcx, r8, r9 and rdi, and the result in rax.
var x86Calls = callRegisters{receiver: 12, result: 0, arguments: []code.Register{12, 4, 2, 16, 18, 14}}

type x86 struct {
	frameRecords
	// traces holds, by pc, the interpreter's state where its frame is not whole, and nil elsewhere.
	traces map[mem.Addr]*symbolicState
}

func newX86(frames *Frames) convention {
	l := frameRecords{
		Frames: frames, entered: x86Entered, methodReg: x86MethodReg,
		wrapperSlot: -6 * x86Word, preserved: []arch.Reg{arch.RBX, arch.R12, arch.R13, arch.R14, arch.R15},
		bcpSlot: x86BCPSlot, profileSlot: -5 * x86Word, mirrorSlot: -4 * x86Word, nativeMirrorSlot: 2 * x86Word,
	}
	if frames.tables.Version.Feature == 8 {
		l.bcpSlot, l.profileSlot, l.mirrorSlot = l.bcpSlot+x86Word, l.profileSlot+x86Word, 0
	}
	return &x86{l, map[mem.Addr]*symbolicState{}}
}

func (x *x86) interpreted(regs *arch.Regs, codelet *code.Codelet) (interpretedFrame, error) {
	if state := x.interpreterTrace(regs.PC, codelet); state != nil {
		return x.interpretedWithoutFrame(regs, state)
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
func (x *x86) interpreterTrace(pc mem.Addr, codelet *code.Codelet) *symbolicState {
	state, ok := x.traces[pc]
	if ok || codelet.IsReturnEntry() {
		return state
	}
	frameless := codelet.IsMethodEntry()
	state, _ = x.traceTo(codelet.Start, pc, traceRules{
		entered: func() *symbolicState {
			if !frameless {
				return nil
			}
			return x.methodEntered(x86CallerSPReg)
		},
		after: func(t *symbolicState, at mem.Addr, in *arch.Instruction) *symbolicState {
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
func (x *x86) afterLeave(pc mem.Addr) *symbolicState {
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
func x86Entered(callerSPIn arch.Reg) *symbolicState {
	t := &symbolicState{}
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
	areas := x.sharedAreas(r, fp, "sp at the last call")
	areas.Operands.Start = cmp.Or(areas.Operands.Start, x.sp(regs))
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
