package stack

import (
	"cmp"
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
)

// On SPARC the interpreter keeps a frame's state in its register window, not in slots.
const (
	sparcOperandsReg = arch.L0 // the first free slot of the operand stack
	sparcBCPReg      = arch.L0 + 1
	sparcMethodReg   = arch.L0 + 2
	sparcLocalsReg   = arch.L0 + 3
	sparcMonitorsReg = arch.L0 + 4
	sparcCacheReg    = arch.L0 + 6
	sparcProfileReg  = arch.I0 + 2
	// sparcCallerSPReg holds the caller's sp as it was before the frame's locals extended it.
	sparcCallerSPReg = arch.I0 + 5
	// sparcCalleeReg holds the method that is being called.
	sparcCalleeReg  = arch.G0 + 5
	sparcWrapperReg = arch.I0 // of an entry frame
)

const (
	// sparcVMWords lie below an interpreted frame's fp: scratch space, and lowest a native method's class.
	sparcVMWords = 6
	// sparcMostWords bounds the size of a plausible interpreted frame.
	sparcMostWords = 4096
)

// sparcCalls lists no arguments: they stay in the stub's window.
var sparcCalls = callRegisters{receiver: 2 * code.Register(arch.O0), result: 2 * code.Register(arch.O0)}

type sparc struct {
	*Frames
	codelets map[mem.Addr]*codeletWindows // by their start
	// open holds the number of windows that code outside the interpreter has open, by pc.
	open map[mem.Addr]int
}

func newSPARC(frames *Frames) convention {
	return &sparc{Frames: frames, codelets: map[mem.Addr]*codeletWindows{}, open: map[mem.Addr]int{}}
}

// anchorPC has none to give. The chain of windows leads to the frame, and supplies its pc.
func (*sparc) anchorPC(*mem.Reader, mem.Addr) mem.Addr { return 0 }

// window loads the frame's local and in registers, unless they are known.
func (s *sparc) window(regs *arch.Regs) error {
	if _, known := regs.Get(s.cpu.FP); known {
		return nil
	}
	return s.cpu.LoadWindow(s.memory, regs)
}

// enterOwnWindow gives a frame the registers of its outermost window, and its unextended sp.
func (s *sparc) enterOwnWindow(frame *unwind.Frame) error {
	regs, open := &frame.Regs, 1
	var frameSize mem.Offset
	if codelet := s.code.Interpreter.CodeletAt(regs.PC); codelet != nil {
		open, _ = s.openInInterpreter(regs, codelet)
	} else if blob, err := s.code.BlobAt(frame.LookupPC()); err == nil {
		open, _ = s.openInBlob(regs, blob)
		if blob.Compiled != nil {
			frameSize = blob.FrameSize
		}
	}
	if frame.FoundBy == model.FoundByAnchor { // which names the outermost
		open = 1
	}
	for range open - 1 {
		outer, err := s.cpu.WindowCaller(s.memory, regs)
		if err != nil {
			return fmt.Errorf("the second register window of the code at %v: %w", regs.PC, err)
		}
		outer.PC = regs.PC
		*regs = outer
	}
	if open == 0 || frameSize == 0 {
		return nil
	}
	// Adapters, method handles and the interpreter all lower a compiled frame's sp, but its size stays.
	if err := s.window(regs); err != nil {
		return err
	}
	fp, _ := regs.Get(s.cpu.FP)
	return s.unextend(regs, fp.Add(-frameSize))
}

// caller returns the frame that owns the next window. callerSP, unless zero, is where that frame's sp
// stood before an interpreted callee lowered it.
func (s *sparc) caller(regs *arch.Regs, callerSP mem.Addr) (arch.Regs, error) {
	caller, err := s.cpu.WindowCaller(s.memory, regs)
	if err != nil {
		return caller, err
	}
	return caller, s.unextend(&caller, callerSP)
}

func (s *sparc) unextend(regs *arch.Regs, ownSP mem.Addr) error {
	sp, _ := regs.Get(s.cpu.SP)
	if extension := ownSP.Sub(sp); ownSP != 0 {
		if extension < 0 || extension > maxArea {
			return fmt.Errorf("the stack is damaged: the frame at %v can't have had the sp %v", sp, ownSP)
		}
		regs.Extension = int32(extension)
	}
	return nil
}

func (s *sparc) callerOfSized(regs *arch.Regs, _ mem.Offset) (arch.Regs, error) {
	return s.caller(regs, 0)
}

func (s *sparc) entry(regs *arch.Regs) (mem.Addr, arch.Regs, error) {
	if err := s.window(regs); err != nil {
		return 0, arch.Regs{}, err
	}
	wrapper, _ := regs.Get(sparcWrapperReg)
	caller, err := s.cpu.WindowCaller(s.memory, regs)
	return wrapper, caller, err
}

// running reports whether the frame was interrupted in the window that regs has: only then is o7 known.
func (s *sparc) running(regs *arch.Regs) bool {
	_, known := regs.Get(s.cpu.Link)
	return known
}

// callerOfLeaf returns the caller of code that has no window of its own.
func (s *sparc) callerOfLeaf(regs *arch.Regs, callerSP mem.Addr) (arch.Regs, bool) {
	caller, ok := s.cpu.LeafCaller(s.memory, regs)
	return caller, ok && s.unextend(&caller, callerSP) == nil && s.isReturn(caller.PC)
}

func (s *sparc) callerByInstructions(regs *arch.Regs, blob *code.Blob) (arch.Regs, bool) {
	switch open, known := s.openInBlob(regs, blob); {
	case !known:
		return arch.Regs{}, false
	case open == 0:
		return s.callerOfLeaf(regs, 0)
	}
	caller, err := s.caller(regs, 0)
	return caller, err == nil && s.isReturn(caller.PC)
}

func (s *sparc) interpreted(regs *arch.Regs, codelet *code.Codelet) (interpretedFrame, error) {
	open, known := s.openInInterpreter(regs, codelet)
	if !known {
		return interpretedFrame{}, errors.New("the interpreter's code can't be read")
	}
	// Until the entry has filled its registers, only g5 has the method, and a call loses that.
	frame := interpretedFrame{built: open > 0 && (!codelet.IsMethodEntry() || regs.PC >= s.windowsOf(codelet).filled)}
	frame.method, known = regs.Get(sparcCalleeReg)
	frame.callerOnly = !frame.built && (!known || !codelet.IsMethodEntry())
	if open == 0 {
		var callerSP mem.Addr
		if !frame.callerOnly {
			callerSP, _ = regs.Get(arch.O0 + 5) // which the save will make the frame's i5
		}
		frame.caller, known = s.callerOfLeaf(regs, callerSP)
		if !known {
			return frame, errHalfBuilt
		}
		return frame, nil
	}
	if err := cmp.Or(s.window(regs), s.checkBounds(regs)); err != nil {
		return interpretedFrame{}, err
	}
	if frame.built {
		frame.method, _ = regs.Get(sparcMethodReg)
		frame.savedBCP, _ = regs.Get(sparcBCPReg)
	}
	callerSP, _ := regs.Get(sparcCallerSPReg)
	var err error
	frame.caller, err = s.caller(regs, callerSP)
	return frame, err
}

// checkBounds is the first half of a frame's validity check. Its method and bytecode pointer are the other.
func (s *sparc) checkBounds(regs *arch.Regs) error {
	fp, _ := regs.Get(s.cpu.FP)
	fp = fp.Add(s.cpu.StackBias)
	if size := fp.Sub(s.sp(regs)); fp.AlignDown(s.cpu.StackAlign) != fp || size <= 0 || size > sparcMostWords*s.cpu.WordSize {
		return fmt.Errorf("its sp %v and fp %v can't be those of one frame", s.sp(regs), fp)
	}
	return nil
}

func (s *sparc) interpreterAreas(regs *arch.Regs) (Areas, error) {
	if err := s.window(regs); err != nil {
		return Areas{}, err
	}
	word := s.cpu.WordSize
	value := func(reg arch.Reg) mem.Addr {
		value, _ := regs.Get(reg)
		return value
	}
	slot := func(reg arch.Reg) mem.Addr {
		return value(s.cpu.SP).Add(s.cpu.StackBias + mem.Offset(reg-arch.L0)*word)
	}
	vmWords := value(s.cpu.FP).Add(s.cpu.StackBias - sparcVMWords*word)
	return Areas{
		Locals:           value(sparcLocalsReg),
		Monitors:         mem.Range{Start: value(sparcMonitorsReg), End: vmWords},
		Operands:         mem.Range{Start: value(sparcOperandsReg).Add(word), End: value(sparcMonitorsReg)},
		CacheSlot:        slot(sparcCacheReg),
		NativeMirrorSlot: vmWords,
		End:              vmWords.Add(sparcVMWords * word),
		Fixed: []NamedSlot{
			{slot(sparcOperandsReg), "top of the operands"}, {slot(sparcBCPReg), "bytecode pointer"},
			{slot(sparcMethodReg), "method"}, {slot(sparcLocalsReg), "pointer to the locals"},
			{slot(sparcMonitorsReg), "top of the monitors"}, {slot(sparcCacheReg), "constant pool cache"},
			{slot(sparcProfileReg), "profile"}, {slot(sparcCallerSPReg), "caller's sp"},
			{slot(arch.I0 + 7), "address of the call"},
			{vmWords.Add(2 * word), "scratch for a long"}, {vmWords.Add(4 * word), "scratch for a double"},
		},
	}, nil
}

func (*sparc) generalRegister(register code.Register) (arch.Reg, bool) {
	return arch.Reg(register / 2), register%2 == 0 && register/2 < arch.MaxRegs
}

// returnedConstant finds none: position-independent code reaches its constants through a table here.
func (*sparc) returnedConstant(mem.Addr) (mem.Addr, bool) { return 0, false }
