package stack

import (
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
	module string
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
	return append(calls, describeCall(model.FrameInterpreted, in.Method, in.BCI, in.module))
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
	if err == nil && !read.removed {
		frame.Code, err = g.interpretedCode(read, codelet, anchored)
	}
	if err != nil || read.removed {
		frame.Code = &Stub{Name: "interpreter: " + codelet.Name}
	}
	if err != nil {
		return arch.Regs{}, fmt.Errorf("an interpreted frame: %w", err)
	}
	return read.caller, g.checkJavaCaller(&read.caller)
}

func (g *Guide) interpretedCode(read interpretedFrame, codelet *code.Codelet, anchored bool) (*Interpreted, error) {
	position, err := g.position(read, codelet)
	if err != nil {
		return nil, err
	}
	position.InRuntime = anchored
	return memo.Get(g.interpreted, position, func() *Interpreted { return &Interpreted{position, g.moduleOf(position.Method.Class)} }), nil
}

func (g *Guide) position(read interpretedFrame, codelet *code.Codelet) (interpreterState, error) {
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
