package stack

import (
	"errors"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/code"
)

// frameRecords is the part of a convention that x86-64 and arm64 share: each frame ends in a record of the caller's
// frame pointer and the return address.
type frameRecords struct {
	*Frames
	// entered returns the state just after a call, with the caller's sp in a register.
	entered func(callerSPIn arch.Reg) *symbolicState
	// methodReg holds the method that the interpreter is entering.
	methodReg arch.Reg
	// An entry frame has its JavaCallWrapper at wrapperSlot, and below that the caller's preserved registers.
	wrapperSlot mem.Offset
	preserved   []arch.Reg
	// These slots of an interpreted frame differ by CPU and release. All count from the frame pointer. JDK 8 has no mirrorSlot.
	bcpSlot, profileSlot, mirrorSlot, nativeMirrorSlot mem.Offset
}

var (
	errNoFramePointer = errors.New("its frame pointer is not known")
	errHalfBuilt      = model.Because("it is half built or half removed, and its caller can't be found", model.FixOtherInstant)
)

// regs returns a caller's registers. The return address may be signed. Compiled code keeps any value in the
// frame pointer, so a pack may lack it.
func (l *frameRecords) regs(returnAddress, sp, fp mem.Addr, haveFP bool) arch.Regs {
	regs := arch.Regs{PC: l.cpu.ReturnAddress(returnAddress)}
	regs.Set(l.cpu.SP, sp)
	if haveFP {
		regs.Set(l.cpu.FP, fp)
	}
	return regs
}

// regsByRecord is regs for a frame pointer and a return address that are saved side by side.
func (l *frameRecords) regsByRecord(r *mem.Reader, record, sp mem.Addr) arch.Regs {
	regs := l.regs(r.Ptr(record.Add(l.cpu.WordSize)), sp, 0, true)
	saved, err := l.memory.Slots(record, 1)
	r.Fail(err)
	regs.Load(saved, l.cpu.FP)
	return regs
}

func (l *frameRecords) entry(regs *arch.Regs) (mem.Addr, arch.Regs, error) {
	fp, ok := regs.Get(l.cpu.FP)
	if !ok {
		return 0, arch.Regs{}, errNoFramePointer
	}
	r, word := l.memory.Reader(), l.cpu.WordSize
	caller := l.regsByRecord(r, fp, fp.Add(2*word))
	for i, reg := range l.preserved {
		slot, err := l.memory.Slots(fp.Add(l.wrapperSlot-mem.Offset(i+1)*word), 1)
		r.Fail(err)
		caller.Load(slot, reg)
	}
	return r.Ptr(fp.Add(l.wrapperSlot)), caller, r.Err()
}

// The slots of an interpreted frame that both CPUs have at the same distance from the frame pointer, in bytes.
const returnSlot, callerSPSlot, lastSPSlot, methodSlot mem.Offset = 8, -8, -16, -24

// sharedAreas finds the parts of an interpreted frame that lie alike on both CPUs, around the bytecode pointer.
// lastSP names the slot that marks the top of the operands during a call.
func (l *frameRecords) sharedAreas(r *mem.Reader, fp mem.Addr, lastSP string) Areas {
	bcp, word := fp.Add(l.bcpSlot), l.cpu.WordSize
	monitorTop, locals := bcp.Add(-word), bcp.Add(word)
	areas := Areas{
		Locals:           l.slotPointer(r, locals, fp),
		Monitors:         mem.Range{Start: l.slotPointer(r, monitorTop, fp), End: monitorTop},
		CacheSlot:        locals.Add(word),
		NativeMirrorSlot: fp.Add(l.nativeMirrorSlot),
		End:              fp.Add(returnSlot + word),
	}
	if l.mirrorSlot != 0 {
		areas.MirrorSlot = fp.Add(l.mirrorSlot)
	}
	areas.Operands = mem.Range{Start: l.slotPointer(r, fp.Add(lastSPSlot), fp), End: areas.Monitors.Start}
	areas.Fixed = []NamedSlot{
		{monitorTop, "top of the monitors"}, {bcp, "bytecode pointer"}, {locals, "pointer to the locals"}, {areas.CacheSlot, "constant pool cache"},
		{fp.Add(l.profileSlot), "profile"}, {fp.Add(methodSlot), "method"}, {fp.Add(lastSPSlot), lastSP},
		{fp.Add(callerSPSlot), "caller's sp"}, {fp, "caller's fp"}, {fp.Add(returnSlot), "return address"},
	}
	return areas
}

func (l *frameRecords) anchorPC(r *mem.Reader, sp mem.Addr) mem.Addr {
	return l.cpu.ReturnAddress(r.Ptr(sp.Add(-l.cpu.WordSize)))
}

func (l *frameRecords) callerOfSized(regs *arch.Regs, size mem.Offset) (arch.Regs, error) {
	r, sp := l.memory.Reader(), l.sp(regs).Add(size)
	return l.regsByRecord(r, sp.Add(-2*l.cpu.WordSize), sp), r.Err()
}

// methodEntered returns the state at the interpreter's entry to a method.
func (l *frameRecords) methodEntered(callerSPIn arch.Reg) *symbolicState {
	t := l.entered(callerSPIn)
	t.set(l.methodReg, symbol{origin: calleeMethod})
	return t
}

func (l *frameRecords) interpretedWithoutFrame(regs *arch.Regs, state *symbolicState) (interpretedFrame, error) {
	caller, ok := l.tracedCaller(regs, state)
	if !ok {
		return interpretedFrame{}, errHalfBuilt
	}
	frame := interpretedFrame{caller: caller, callerOnly: true}
	if method, _ := regs.Get(l.methodReg); state.get(l.methodReg) == (symbol{origin: calleeMethod}) {
		frame.method, frame.callerOnly = method, false
	}
	return frame, nil
}

func (l *frameRecords) tracedCaller(regs *arch.Regs, state *symbolicState) (arch.Regs, bool) {
	pc, havePC := state.value(callerPC, regs, l.memory)
	sp, haveSP := state.value(callerSP, regs, l.memory)
	fp, haveFP := state.value(callerFP, regs, l.memory)
	if !haveSP && (l.code.Interpreter.Contains(pc) || pc == l.callStubReturn) {
		// An adapter drops the sp of these callers, since they find it again from their fp.
		sp, haveSP = l.sp(regs).Add(l.cpu.CallPushes), true
	}
	return l.regs(pc, sp, fp, haveFP), havePC && haveSP && (haveFP || state.keeps(callerFP) && !l.code.Interpreter.Contains(pc))
}

func (l *frameRecords) callerByInstructions(regs *arch.Regs, blob *code.Blob) (arch.Regs, bool) {
	switch name := blob.Name; {
	case blob.Compiled != nil && blob.FrameSize != 0 && !blob.Compiled.CallStubs.Contains(regs.PC):
		return l.callerOfCompiled(regs, blob)
	case blob.Compiled != nil || name == "vtable chunks" || name == "InlineCacheBuffer":
		return l.callerByTrace(regs, regs.PC, false)
	case strings.HasSuffix(name, "adapters"):
		return l.callerByTrace(regs, blob.Code.Start, true)
	case rebuildsFrames(blob) || name == "ExceptionBlob":
		return arch.Regs{}, false // they are not called, and rewrite the stack as they go
	}
	follower := arch.Follower{CPU: l.cpu, Memory: l.memory, Within: blob.Code.Contains}
	follower.Accept = func(caller *arch.Regs) bool { return l.isReturn(caller.PC) }
	if caller, ok := follower.ToReturn(regs); ok || stopsAtPoll(blob.Name) {
		return caller, ok
	}
	if strings.HasPrefix(blob.Name, "StubRoutines") { // many stubs share the blob, so their starts are not known
		return l.callerByTrace(regs, regs.PC, false)
	}
	return l.callerByTrace(regs, blob.Code.Start, true)
}

// callerByTrace finds the caller of code that was entered at start as if by a call. If that
// is not known, the top of the stack may hold anything, so only a Java call is believed.
func (l *frameRecords) callerByTrace(regs *arch.Regs, start mem.Addr, known bool) (arch.Regs, bool) {
	state, ok := l.traceTo(start, regs.PC, traceRules{entered: func() *symbolicState { return l.entered(l.cpu.SP) }})
	if !ok {
		return arch.Regs{}, false
	}
	caller, ok := l.tracedCaller(regs, state)
	return caller, ok && (l.isJavaReturn(caller.PC) || known && l.followsCall(caller.PC))
}

// callerOfCompiled follows a compiled method to the next point at which its frame's size is certain.
// That covers prologues, epilogues, and pushes in the body, whichever compiler wrote them.
func (l *frameRecords) callerOfCompiled(regs *arch.Regs, blob *code.Blob) (arch.Regs, bool) {
	n := blob.Compiled
	inHandler := !n.Method.Native && regs.PC >= n.CallStubs.End
	follower := arch.Follower{CPU: l.cpu, Memory: l.memory, Within: blob.Code.Contains}
	follower.Accept = func(caller *arch.Regs) bool { return l.isJavaReturn(caller.PC) }
	caller, ok := follower.ToLandmark(regs, func(pc mem.Addr, in *arch.Instruction) (mem.Offset, bool) {
		switch in.Flow {
		case arch.FlowCall:
			_, atSite := l.code.SiteAt(blob, pc.Add(in.Len))
			return blob.FrameSize, atSite
		case arch.FlowJump: // out of the method it leaves no frame behind
			return 0, in.Target != 0 && !blob.Code.Contains(in.Target) && !inHandler
		default:
			return 0, in.Flow == arch.FlowReturn
		}
	})
	if ok {
		fp, haveFP := caller.Get(l.cpu.FP)
		return l.regs(caller.PC, l.sp(&caller), fp, haveFP), true
	}
	// A loop with no call, a jump table or a handler: the frame is whole if the prologue is over.
	caller, err := l.callerOfSized(regs, blob.FrameSize)
	return caller, err == nil && regs.PC >= blob.FrameComplete && l.isJavaReturn(caller.PC)
}

func movesRegister(in *arch.Instruction, to, from arch.Reg) bool {
	effects := in.Effects()
	return len(effects) > 0 && effects[0].Op == arch.OpMove && effects[0].Reg == to && effects[0].Base == from &&
		(effects[0].Offset == 0 || len(effects) > 1) // the move of a "leave" comes with its pop
}
