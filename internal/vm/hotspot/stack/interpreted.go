package stack

import (
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Interpreted is a frame of the interpreter. Frames at the same bytecode share one.
type Interpreted struct {
	interpreterState
	home   classHome
	frames *Frames
}

type interpreterState struct {
	meta.Position
	// Built is false while the frame's slots are still being filled in.
	Built bool
	// InRuntime says that the frame called the VM or a native method, and so put its operands in order.
	InRuntime bool
}

// Describe implements unwind.Code.
func (in *Interpreted) Describe(calls []model.Frame) []model.Frame {
	call := describeCall(model.FrameInterpreted, in.Method, in.BCI, in.home)
	call.Loop = in.frames.LoopAt(in.Position)
	return append(calls, call)
}

func (g *Guide) stepInterpreted(frame *unwind.Frame, codelet *code.Codelet) (arch.Regs, error) {
	anchored := g.anchor != nil && g.code.Interpreter.Contains(g.anchor.PC) && !frame.Interrupted
	if anchored {
		g.setSP(&frame.Regs, max(g.sp(g.anchor), g.sp(&frame.Regs))) // above what the call itself pushed
		// The VM's record holds even if native code has overwritten the saved frame pointer.
		if fp, ok := g.anchor.Get(g.cpu.FP); ok {
			frame.Regs.Set(g.cpu.FP, fp)
		}
	}
	g.anchor = nil
	read, err := g.convention.interpreted(&frame.Regs, codelet)
	if err == nil && !read.callerOnly {
		frame.Code, err = g.interpretedCode(read, codelet, anchored)
	}
	if err != nil || read.callerOnly {
		frame.Code = &Stub{Name: "interpreter: " + codelet.Name}
	}
	if err != nil {
		return arch.Regs{}, fmt.Errorf("an interpreted frame: %w", err)
	}
	return read.caller, g.checkJavaCaller(&read.caller)
}

func (g *Guide) interpretedCode(read interpretedFrame, codelet *code.Codelet, anchored bool) (*Interpreted, error) {
	position, err := g.interpreterStateOf(read, codelet)
	if err != nil {
		return nil, err
	}
	position.InRuntime = anchored
	return memo.Get(g.interpreted, position, func() *Interpreted { return &Interpreted{position, g.homeOf(position.Method.Class), g.Frames} }), nil
}

func (g *Guide) interpreterStateOf(read interpretedFrame, codelet *code.Codelet) (interpreterState, error) {
	if len(g.unpacking) > 0 {
		position := g.unpacking[0]
		g.unpacking = g.unpacking[1:]
		return position, nil
	}
	method, err := g.meta.Method(read.method)
	if err != nil {
		return interpreterState{}, err
	}
	position := interpreterState{Position: meta.Position{Method: method}, Built: read.built}
	switch {
	case !read.built || method.Native:
	case method.Code.Contains(read.liveBCP) && !codelet.IsReturnEntry(): // after a return it is still the callee's
		position.BCI = int(read.liveBCP.Sub(method.Code.Start))
	case method.Code.Contains(read.savedBCP):
		position.BCI = int(read.savedBCP.Sub(method.Code.Start))
	case read.savedBCP < mem.Addr(method.Code.Size()): // JDK 8 saves the index itself during a collection
		position.BCI = int(read.savedBCP)
	default:
		return position, fmt.Errorf("its bytecode pointer %v is outside %v", read.savedBCP, method)
	}
	return position, nil
}

// Areas locates the parts of an interpreted frame.
type Areas struct {
	// Locals is the address of the first local. The others lie below it.
	Locals mem.Addr
	// Monitors and Operands grow down from their End.
	Monitors, Operands mem.Range
	CacheSlot          mem.Addr
	// MirrorSlot keeps the method's class alive. JDK 8 has none.
	MirrorSlot mem.Addr
	// NativeMirrorSlot holds the class that a static native method receives.
	NativeMirrorSlot mem.Addr
	// Fixed names the slots that every frame has, but for the two above.
	Fixed []NamedSlot
	// End lies between the fixed slots and the locals: it is the caller's sp, as extended for them.
	End mem.Addr
}

// NamedSlot is a word of a frame, with what it is for.
type NamedSlot struct {
	Addr mem.Addr
	Name string
}

// maxArea is above the room that 65,535 locals, operands or monitors take.
const maxArea = 2 << 20

// slotPointer reads a slot that points into its own frame. Newer releases, and all frames in stack
// chunks, hold a number of words from the frame pointer instead; no stack lies at so low an address.
func (f *Frames) slotPointer(r *mem.Reader, slot, fp mem.Addr) mem.Addr {
	const mostWords = 1 << 18
	if words := mem.Offset(r.Int(slot, f.memory.WordSize)); words != 0 && -mostWords < words && words < mostWords {
		return fp.Add(words * f.memory.WordSize)
	}
	return r.Ptr(slot)
}

// Areas locates the parts of an interpreted frame.
func (a *Activation) Areas() (Areas, error) {
	if in, ok := a.frame.Code.(*Interpreted); !ok || !in.Built {
		return Areas{}, ErrNotBuilt
	}
	areas, err := a.convention.interpreterAreas(&a.frame.Regs)
	if err == nil && (areas.Monitors.Size() < 0 || areas.Monitors.Size() > maxArea || areas.Monitors.Size()%a.monitorSize() != 0) {
		err = errors.New("the bounds of its monitors are damaged")
	}
	if distance := areas.Locals.Sub(areas.Monitors.End); err == nil && (distance < 0 || distance > maxArea) {
		err = errors.New("its pointer to the locals is damaged")
	}
	if err != nil {
		return Areas{}, fmt.Errorf("an interpreted frame: %w", err)
	}
	// A running thread may have popped its operands before it moves the monitors.
	areas.Operands.Start = min(areas.Operands.Start, areas.Operands.End)
	return areas, nil
}

// monitorSize is that of a BasicObjectLock: a BasicLock of one word, and then the object.
func (f *Frames) monitorSize() mem.Offset { return 2 * f.memory.WordSize }

// Local returns the address of a local.
func (a *Activation) Local(areas *Areas, slot int) mem.Addr {
	return areas.Locals.Add(-mem.Offset(slot) * a.memory.WordSize)
}

// Operand returns the address of a slot of the operand stack, counted from the bottom.
func (a *Activation) Operand(areas *Areas, slot int) mem.Addr {
	return areas.Operands.End.Add(-mem.Offset(slot+1) * a.memory.WordSize)
}
