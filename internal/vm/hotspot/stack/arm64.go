package stack

import (
	"cmp"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
)

const arm64Word mem.Offset = 8

// The interpreter's registers. Its operand stack has a pointer of its own, above sp.
const (
	arm64MethodReg   arch.Reg = 12
	arm64OperandsReg arch.Reg = 20
	arm64BCPReg      arch.Reg = 22
)

// arm64Calls passes arguments in x1 to x7 and then x0, and the result in x0.
var arm64Calls = callRegisters{receiver: 2, result: 0, arguments: []code.Register{2, 4, 6, 8, 10, 12, 14, 0}}

type arm64 struct {
	frameRecords
	positions map[mem.Addr]arm64Position
}

// arm64Position is the interpreter's state at one pc.
type arm64Position struct {
	// frameless is set where the frame is not whole.
	frameless *symbolicState
	// nested says that a collector's barrier has put a frame record of its own on top.
	nested bool
}

func newARM64(frames *Frames) convention {
	l := frameRecords{
		Frames: frames, entered: arm64Entered, methodReg: arm64MethodReg,
		wrapperSlot: -8 * arm64Word, preserved: []arch.Reg{19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
		bcpSlot: -9 * arm64Word, profileSlot: -4 * arm64Word, mirrorSlot: -6 * arm64Word, nativeMirrorSlot: 3 * arm64Word,
	}
	switch feature := frames.tables.Version.Feature; {
	case feature == 8: // later frames also hold the class's mirror, and a word to align it
		l.bcpSlot, l.mirrorSlot = l.bcpSlot+2*arm64Word, 0
	case feature >= 24: // which keeps the result handler in that slot
		l.nativeMirrorSlot = 2 * arm64Word
	}
	return &arm64{l, map[mem.Addr]arm64Position{}}
}

// arm64Entered returns the state in which the link register holds the return address.
func arm64Entered(callerSPIn arch.Reg) *symbolicState {
	t := &symbolicState{}
	t.set(arch.XSP, t.newOrigin())
	t.set(callerSPIn, symbol{origin: callerSP})
	t.set(arch.X29, symbol{origin: callerFP})
	t.set(arch.X30, symbol{origin: callerPC})
	return t
}

func (a *arm64) interpreted(regs *arch.Regs, codelet *code.Codelet) (interpretedFrame, error) {
	position := a.position(regs.PC, codelet)
	if position.frameless != nil {
		return a.interpretedWithoutFrame(regs, position.frameless)
	}
	r := a.memory.Reader()
	fp, err := a.framePointer(r, regs, position)
	frame := interpretedFrame{
		method: r.Ptr(fp.Add(methodSlot)), built: true, savedBCP: r.Ptr(fp.Add(a.bcpSlot)),
		caller: a.regsByRecord(r, fp, r.Ptr(fp.Add(callerSPSlot))),
	}
	frame.liveBCP, _ = regs.Get(arm64BCPReg)
	return frame, cmp.Or(err, r.Err())
}

func (a *arm64) framePointer(r *mem.Reader, regs *arch.Regs, position arm64Position) (mem.Addr, error) {
	fp, ok := regs.Get(arch.X29)
	switch {
	case !ok:
		return 0, errNoFramePointer
	case position.nested:
		return r.Ptr(fp), nil
	default:
		return fp, nil
	}
}

// position follows the stretches in which x29 is not the frame's: from a method's entry until the
// caller's sp is saved, which is the last of what a walk needs; from where a return, an unwind or an
// on-stack replacement pops the frame record; and inside a barrier's own record.
func (a *arm64) position(pc mem.Addr, codelet *code.Codelet) arm64Position {
	position, known := a.positions[pc]
	if known || codelet.IsReturnEntry() {
		return position
	}
	entering := codelet.IsMethodEntry()
	position.frameless, _ = a.traceTo(codelet.Start, pc, traceRules{
		barriers: entering, // it loads the class's mirror before the frame is whole
		entered: func() *symbolicState {
			if !entering {
				return nil
			}
			return a.methodEntered(a.callerSPReg())
		},
		after: func(t *symbolicState, _ mem.Addr, in *arch.Instruction) *symbolicState {
			switch {
			case entering && t != nil && t.get(arch.X29).origin != callerFP && t.load(t.get(arch.X29).plus(callerSPSlot)).origin == callerSP:
				entering = false
				return nil
			case t != nil:
			case movesRegister(in, arch.X29, arch.XSP):
				position.nested = true
			case slices.Contains(in.Effects(), arch.Effect{Op: arch.OpLoad, Reg: arch.X29, Base: arch.XSP}):
				if !position.nested {
					return arm64Entered(arm64OperandsReg) // into which every exit loads the caller's sp
				}
				position.nested = false
			}
			return t
		},
	})
	a.positions[pc] = position
	return position
}

// callerSPReg returns the register in which a method's entry is told its caller's sp.
func (a *arm64) callerSPReg() arch.Reg {
	if a.tables.Version.Feature >= 20 {
		return 19
	}
	return 13
}

func (a *arm64) interpreterAreas(regs *arch.Regs) (Areas, error) {
	r, position := a.memory.Reader(), a.positions[regs.PC]
	fp, err := a.framePointer(r, regs, position)
	if err != nil {
		return Areas{}, err
	}
	areas := a.sharedAreas(r, fp, "top of the operands at the last call")
	if areas.Operands.Start == 0 { // the frame is not calling Java code
		top, _ := regs.Get(arm64OperandsReg)
		if areas.Operands.Start = a.sp(regs); top > areas.Operands.Start && top <= areas.Operands.End {
			areas.Operands.Start = top
		}
	}
	return areas, r.Err()
}

func (*arm64) generalRegister(register code.Register) (arch.Reg, bool) {
	return arch.Reg(register / 2), register%2 == 0 && register/2 < code.Register(arch.XSP)
}

// returnedConstant looks for one address and a return, with at most a frame's few instructions around them.
func (a *arm64) returnedConstant(function mem.Addr) (mem.Addr, bool) {
	const longest = 8 * 4
	body, _ := a.memory.Search().Bytes(function, longest)
	for at := 0; at < len(body); at += 4 {
		switch in, _ := a.cpu.Decode(body[at:], function); in.Flow {
		case arch.FlowNext, arch.FlowPadding:
		case arch.FlowReturn:
			if addrs := arch.ARM64Constants(body[:at], function); len(addrs) == 1 {
				a.memory.Keep(mem.Span(function, longest))
				return addrs[0], true
			}
			return 0, false
		default:
			return 0, false
		}
	}
	return 0, false
}
