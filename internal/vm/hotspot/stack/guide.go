package stack

import (
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
)

// Guide is the unwind.Guide for one walk of one thread.
type Guide struct {
	*Frames
	// thread is the JavaThread, or zero for a thread that the VM doesn't know.
	thread mem.Addr
	// anchor is the VM's record of the Java frame that called the native frames being walked.
	// It is nil once the walk has reached that frame.
	anchor *arch.Regs
	// unpacking lists the interpreted frames still ahead that deoptimization has yet to fill in.
	unpacking []interpreterState
	frozen    frozenWalk
}

// Guide returns a guide for the JavaThread at an address, which may be zero.
func (f *Frames) Guide(thread mem.Addr) *Guide {
	g := &Guide{Frames: f, thread: thread}
	if thread != 0 {
		g.anchor = f.readAnchor(thread.Add(f.anchors.InThread))
	}
	return g
}

// Step implements unwind.Guide.
func (g *Guide) Step(stack []unwind.Frame) (unwind.Frame, error) {
	frame := &stack[len(stack)-1]
	if len(g.frozen.chunks) > 0 {
		return g.stepFrozen(frame)
	}
	if !g.code.Contains(frame.Regs.PC) {
		return unwind.Frame{}, unwind.ErrNotClaimed
	}
	caller := unwind.Frame{FoundBy: model.FoundByRuntime}
	frame.Code = unknownCode // until a step knows better
	err := g.enterWindow(frame)
	if err != nil {
		return caller, err
	}
	if codelet := g.code.Interpreter.CodeletAt(frame.Regs.PC); codelet != nil {
		caller.Regs, err = g.stepInterpreted(frame, codelet)
		return caller, err
	}
	blob, err := g.code.BlobAt(frame.LookupPC())
	switch {
	case err != nil && g.inFreedUpcall(frame.LookupPC()):
		return g.stepFreedUpcall(frame)
	case g.hasStrayed(stack):
		return g.stepStrayed(frame)
	case err != nil:
		return caller, err
	}
	switch anchored := g.adoptAnchor(frame, blob); {
	case frame.Regs.PC == g.callStubReturn && !frame.Interrupted:
		caller.Regs, err = g.stepEntry(frame)
	case thawsFrames(blob):
		return g.stepReturnBarrier(stack, blob)
	case blob.Compiled != nil && blob.FrameSize != 0:
		return g.stepCompiled(frame, blob, anchored)
	default:
		return g.stepStub(frame, blob, anchored)
	}
	return caller, err
}

// Amend implements unwind.Guide. HotSpot neither fakes native frames nor hides its own among them.
func (g *Guide) Amend([]unwind.Frame, *unwind.Frame) []unwind.Frame { return nil }

// Restart implements unwind.Guide: when native frames can't be walked, the Java frames still can.
func (g *Guide) Restart([]unwind.Frame) (next unwind.Frame, whole, ok bool) {
	if g.anchor == nil || g.anchor.PC == 0 {
		return unwind.Frame{}, false, false
	}
	g.frozen = frozenWalk{}
	return unwind.Frame{Regs: *g.anchor, FoundBy: model.FoundByAnchor}, false, true
}

// readAnchor returns the registers that a JavaFrameAnchor records, or nil if it records none.
func (f *Frames) readAnchor(addr mem.Addr) *arch.Regs {
	r := f.memory.Reader()
	sp := r.Ptr(addr.Add(f.anchors.SP))
	if sp == 0 {
		return nil
	}
	regs := &arch.Regs{PC: r.Ptr(addr.Add(f.anchors.PC))}
	if regs.PC == 0 {
		regs.PC = f.convention.anchorPC(r, sp)
	}
	f.setSP(regs, sp)
	if f.anchors.FP.Present {
		if fp := f.anchors.FP.Ptr(r, addr); fp != 0 {
			regs.Set(f.cpu.FP, fp)
		}
	}
	if r.Err() != nil || !f.code.Contains(regs.PC) && (regs.PC != 0 || !f.cpu.Windowed) {
		return nil
	}
	return regs
}

// enterWindow is for the one CPU with register windows.
// It also completes an anchor that lacks its pc, as the VM leaves it until it walks the stack itself.
func (g *Guide) enterWindow(frame *unwind.Frame) error {
	convention, ok := g.convention.(*sparc)
	if !ok {
		return nil
	}
	err := convention.enterOwnWindow(frame)
	if g.anchor != nil && g.anchor.PC == 0 && g.sp(g.anchor) == g.sp(&frame.Regs) {
		g.anchor.PC = frame.Regs.PC
	}
	return err
}

// adoptAnchor reports whether the anchor describes this frame, and if so takes the sp from it:
// a stub may have aligned the stack, or pushed arguments, before it called the VM.
func (g *Guide) adoptAnchor(frame *unwind.Frame, blob *code.Blob) bool {
	if g.anchor == nil || !blob.Code.Contains(g.anchor.PC) || g.sp(g.anchor) < g.sp(&frame.Regs) {
		return false
	}
	g.setSP(&frame.Regs, g.sp(g.anchor))
	g.anchor = nil
	return true
}

func (g *Guide) stepEntry(frame *unwind.Frame) (arch.Regs, error) {
	wrapper, caller, err := g.convention.entry(&frame.Regs)
	frame.Code = &Entry{CallWrapper: wrapper}
	if err != nil {
		return caller, fmt.Errorf("the entry frame: %w", err)
	}
	g.anchor = g.readAnchor(wrapper.Add(g.anchors.InWrapper))
	return caller, nil
}

func (g *Guide) stepStub(frame *unwind.Frame, blob *code.Blob, anchored bool) (unwind.Frame, error) {
	pc, cache := frame.LookupPC(), g.code
	stub := &Stub{Name: blob.Name, Blob: blob, routine: func() (code.Routine, bool) { return cache.RoutineAt(blob, pc) }}
	if blob.Compiled != nil { // a method handle's linker, which has no frame
		stub.Name = blob.Compiled.Method.String()
	}
	frame.Code = stub
	if !anchored || blob.FrameSize == 0 {
		return g.stepByInstructions(frame, blob)
	}
	caller, err := g.convention.callerOfSized(&frame.Regs, blob.FrameSize)
	switch {
	case err != nil || g.code.Contains(caller.PC):
	case g.strayedIntoDowncall(blob, &caller):
		frame.Code = &FreedUpcall{}
	default:
		err = fmt.Errorf("%s does not return to Java code, but to %v", blob.Name, caller.PC)
	}
	if rebuildsFrames(blob) && g.code.Interpreter.Contains(caller.PC) {
		g.unpacking = g.framesBeingUnpacked(g.thread)
	}
	return unwind.Frame{Regs: caller, FoundBy: model.FoundByRuntime}, err
}

func (g *Guide) stepByInstructions(frame *unwind.Frame, blob *code.Blob) (unwind.Frame, error) {
	caller, ok := g.convention.callerByInstructions(&frame.Regs, blob)
	if !ok {
		return unwind.Frame{}, model.Because(fmt.Sprintf("the thread is at a point in %s (%v) where its caller can't be found", blob.Name, frame.Regs.PC), model.FixOtherInstant)
	}
	return unwind.Frame{Regs: caller, FoundBy: model.FoundByInstructions}, nil
}

// checkJavaCaller fails unless a Java method could return with these registers. It keeps a walk
// through a damaged stack from inventing frames.
func (f *Frames) checkJavaCaller(caller *arch.Regs) error {
	if !f.isJavaReturn(caller.PC) {
		return fmt.Errorf("the return address %v does not follow a call of Java code", caller.PC)
	}
	return nil
}

func (f *Frames) isJavaReturn(pc mem.Addr) bool {
	return memo.Get(f.javaReturns, pc, func() bool {
		if codelet := f.code.Interpreter.CodeletAt(pc); codelet != nil {
			return codelet.IsReturnEntry()
		}
		blob, err := f.code.BlobAt(pc - 1)
		if err != nil {
			return f.inFreedUpcall(pc - 1)
		}
		if n := blob.Compiled; n != nil && !n.Method.Native {
			_, atSite := f.code.SiteAt(blob, pc)
			return atSite || n.IsDeoptHandler(pc)
		}
		// What remains are the call stub, upcall stubs, and the entry and return barrier of a continuation.
		return pc == f.callStubReturn || f.followsCall(pc) || thawsFrames(blob)
	})
}

// isReturn reports whether a stub could return to pc. Native code and other stubs call stubs too.
func (f *Frames) isReturn(pc mem.Addr) bool { return f.isJavaReturn(pc) || f.followsCall(pc) }

func (f *Frames) followsCall(pc mem.Addr) bool {
	_, found, _ := f.cpu.CallBefore(f.memory, pc)
	return found
}
