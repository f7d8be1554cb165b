package stack

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// Activation reads the slots of one frame of a walked stack.
type Activation struct {
	*Frames
	frame *unwind.Frame
	// younger is the frame that this one called, or nil.
	younger *unwind.Frame
	// compressed says that every reference is compressed, even those that a stack holds in full.
	compressed bool
	home       oop.Home
}

// The reasons why a whole frame has no values. Neither means that anything is damaged.
var (
	ErrBetweenSites = errors.New("the compiler keeps no record at this instruction")
	ErrNotBuilt     = errors.New("the frame is still being built")
)

// IsUnrecorded reports whether an error is one of those reasons.
func IsUnrecorded(err error) bool {
	return errors.Is(err, ErrBetweenSites) || errors.Is(err, ErrNotBuilt)
}

// Activation returns the reader of frames[index].
func (f *Frames) Activation(frames []unwind.Frame, index int) *Activation {
	a := &Activation{Frames: f, frame: &frames[index]}
	if index > 0 {
		a.younger = &frames[index-1]
	}
	a.findHome()
	return a
}

// analysis is what a method's bytecode tells. A native method has no flow.
type analysis struct {
	body *meta.Body
	flow *bytecode.Flow
	err  error
}

func (f *Frames) analyze(method *meta.Method) analysis {
	return memo.Get(f.analyses, method, func() analysis {
		body, err := f.meta.Body(method)
		if err != nil || method.Native {
			return analysis{body: body, err: err}
		}
		flow, err := bytecode.Analyze(&bytecode.Method{
			Body: body, Descriptor: method.Descriptor, Static: method.Static, Order: f.memory.Order, Rewritten: f.Opcodes(),
			Operand: func(operand meta.Operand, index int) (string, error) {
				return f.meta.OperandDescriptor(method, operand, index)
			},
		})
		if err != nil {
			err = fmt.Errorf("the bytecode of %v: %w", method, err)
		}
		return analysis{body, flow, err}
	})
}

// Flow returns the analysis of a method's bytecode, or nil if it has none that can be read.
func (f *Frames) Flow(method *meta.Method) *bytecode.Flow { return f.analyze(method).flow }

// kindsAt says what a method's slots hold before a bytecode. The result is shared.
func (f *Frames) kindsAt(at meta.Position) (*bytecode.State, error) {
	return memo.Try(f.kinds, at, func() (*bytecode.State, error) {
		known := f.analyze(at.Method)
		if known.flow != nil {
			return known.flow.At(max(at.BCI, 0))
		}
		return &bytecode.State{Locals: bytecode.Arguments(at.Method.Descriptor, at.Method.Static)}, known.err
	})
}

// findHome finds whether the frame is in a stack chunk or on a thread, which decides how its references are stored.
func (a *Activation) findHome() {
	sp := a.sp(&a.frame.Regs)
	for _, chunk := range a.chunks[sp.AlignDown(chunkPage)] {
		if chunk.Contains(sp) {
			a.compressed, a.home = chunk.compressed, oop.Home{ChunkData: chunk.End}
			return
		}
	}
	if _, matters := a.objects.Resolver.(oop.LocalResolver); matters {
		a.home = oop.Home{Thread: a.threadAt(sp), SP: a.SP()}
	}
}

// SP returns the sp as the callee found it, after an interpreted one made room for its locals.
func (a *Activation) SP() mem.Addr {
	sp := a.sp(&a.frame.Regs)
	if a.younger == nil || a.cpu.Windowed {
		return sp.Add(-mem.Offset(a.frame.Regs.Extension))
	}
	areas, err := (&Activation{Frames: a.Frames, frame: a.younger}).Areas()
	if extension := sp.Sub(areas.End); err != nil || extension < 0 || extension > maxArea {
		return sp
	}
	return areas.End
}

// reference reads a slot that on a stack holds an uncompressed reference.
func (a *Activation) reference(r *mem.Reader, slot mem.Addr) mem.Addr {
	if a.compressed {
		return a.objects.Ref(r, slot)
	}
	return a.resolve(r, r.Ptr(slot))
}

// resolve turns an uncompressed reference into its object's address.
func (a *Activation) resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	// Compiled code may expand a compressed null without a test, which gives the heap's base.
	if stored == 0 || a.objects.Refs.On && stored == a.objects.Refs.Base {
		return 0
	}
	return a.objects.Local(r, a.home, stored)
}

// UnextendedSP returns the sp from which a compiled frame's offsets count.
func (a *Activation) UnextendedSP() mem.Addr { return a.sp(&a.frame.Regs) }
