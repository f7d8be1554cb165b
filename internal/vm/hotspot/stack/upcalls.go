package stack

import (
	"errors"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	whose "corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// FreedUpcall is the frame of an upcall stub that native code called after it was freed.
type FreedUpcall struct {
	// Whole says that the stub's code is still there. Otherwise the thread ran whatever has taken its place.
	Whole bool
}

// Describe implements unwind.Code.
func (u *FreedUpcall) Describe(calls []model.Frame) []model.Frame {
	call := model.Frame{Kind: model.FrameStub, Function: "freed upcall stub", Role: model.RoleFreedCallback}
	if !u.Whole {
		call.Function = "generated code, called from native code"
	}
	return append(calls, call)
}

// firstUpcalls is the release that brought upcall stubs in their present form.
const firstUpcalls = 19

func (f *Frames) inFreedUpcall(pc mem.Addr) bool {
	return f.tables.Version.Feature >= firstUpcalls && f.code.IsFree(pc) && f.code.WasBlob(pc, whose.UpcallStub)
}

// stepFreedUpcall goes by the frame pointer, which the stub sets up first.
func (g *Guide) stepFreedUpcall(frame *unwind.Frame) (unwind.Frame, error) {
	frame.Code = &FreedUpcall{Whole: true}
	follower := g.nativeFollower()
	caller, found := follower.ByFramePointer(&frame.Regs)
	if !found {
		return unwind.Frame{}, errors.New("the frame of a freed upcall stub does not lead to native code")
	}
	return unwind.Frame{Regs: caller, FoundBy: model.FoundByRuntime}, nil
}

// nativeFollower accepts a caller outside the VM that called through a function pointer, or a downcall stub, whose function may have ended in a jump.
func (g *Guide) nativeFollower() arch.Follower {
	return arch.Follower{CPU: g.cpu, Memory: g.memory, Within: func(mem.Addr) bool { return true }, Accept: func(caller *arch.Regs) bool {
		_, found, _ := g.cpu.CallBefore(g.memory, caller.PC)
		return found && !g.code.InVM(caller.PC) && (!g.code.Contains(caller.PC) || g.anchor != nil && g.anchor.PC == caller.PC)
	}}
}

// strayedIntoDowncall reports whether native code has called a downcall stub, which only Java code does. That stub has then taken an upcall stub's place.
func (g *Guide) strayedIntoDowncall(blob *code.Blob, caller *arch.Regs) bool {
	return blob.Name == whose.DowncallStub && g.nativeFollower().Accept(caller)
}

type threadStateLayout struct {
	State    mem.Offset `vm:"JavaThread::_thread_state"`
	InNative int64      `vm:"_thread_in_native"`
}

// hasStrayed reports whether the last frame faulted in generated code that no thread runs while it counts as
// running native code. Only upcall stubs are called from there and can be freed, so one most likely lay at the place.
func (g *Guide) hasStrayed(stack []unwind.Frame) bool {
	if len(stack) < 2 || stack[len(stack)-2].Signal == nil || !stack[len(stack)-2].Signal.Signal.Fault || g.tables.Version.Feature < firstUpcalls {
		return false
	}
	frame := &stack[len(stack)-1]
	if g.thread != 0 {
		var l threadStateLayout
		if vmstructs.Bind(g.tables, &l) != nil || int64(g.memory.Reader().I32(g.thread.Add(l.State))) != l.InNative || g.anchor == nil || g.sp(&frame.Regs) >= g.sp(g.anchor) {
			return false
		}
	}
	blob, err := g.code.BlobAround(frame.Regs.PC)
	if err != nil {
		return g.code.IsFree(frame.Regs.PC) && g.code.WasUsed(frame.Regs.PC)
	}
	return g.thread != 0 && !servesNativeCode(blob, g.anchor.PC)
}

// servesNativeCode reports whether a thread may run a blob while it counts as native: the one that called out, or one that native code may call.
func servesNativeCode(blob *code.Blob, anchor mem.Addr) bool {
	return blob.Code.Contains(anchor) || blob.Name == whose.UpcallStub || blob.Name == "Interpreter" ||
		strings.HasPrefix(blob.Name, "StubRoutines") || strings.HasPrefix(blob.Name, "jni_fast_")
}

// stepStrayed finds the caller only if the code has left the stack alone, as it mostly faults at once.
func (g *Guide) stepStrayed(frame *unwind.Frame) (unwind.Frame, error) {
	frame.Code = &FreedUpcall{}
	follower := g.nativeFollower()
	caller, found := follower.AtEntry(&frame.Regs)
	if !found {
		return unwind.Frame{}, model.Because("native code jumped into the middle of other generated code, which has moved the stack pointer", "no option recovers those frames")
	}
	return unwind.Frame{Regs: caller, FoundBy: model.FoundByInstructions}, nil
}
