package stack

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// Activation reads the slots of one frame of a walked stack.
type Activation struct {
	*Frames
	frame *unwind.Frame
	// younger is the frame that this one called, or nil.
	younger *unwind.Frame
	// packed says that every reference is compressed, even those that a stack holds in full.
	packed bool
	home   oop.Home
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
	a.settleHome()
	return a
}

// valueCaches holds what frames at the same place share.
type valueCaches struct {
	chunks  map[mem.Addr][]chunk // by each page that they touch
	methods map[*meta.Method]*analysis
	kinds   map[position]*bytecode.State
	live    map[slotAt]bool
	states  map[code.Site][]code.State
	oopMaps map[mem.Addr]*code.OopMap
}

type position struct {
	method *meta.Method
	bci    int
}

type slotAt struct {
	position
	slot int
}

func newValueCaches() valueCaches {
	return valueCaches{
		chunks:  map[mem.Addr][]chunk{},
		methods: map[*meta.Method]*analysis{}, kinds: map[position]*bytecode.State{},
		live: map[slotAt]bool{}, states: map[code.Site][]code.State{}, oopMaps: map[mem.Addr]*code.OopMap{},
	}
}

// analysis is what a method's bytecode tells. A native method has no flow.
type analysis struct {
	body *meta.Body
	flow *bytecode.Flow
	err  error
}

func (f *Frames) analyze(method *meta.Method) *analysis {
	known := f.values.methods[method]
	if known != nil {
		return known
	}
	known = &analysis{}
	f.values.methods[method] = known
	if known.body, known.err = f.meta.Body(method); known.err != nil || method.Native {
		return known
	}
	known.flow, known.err = bytecode.Analyze(&bytecode.Method{
		Body: known.body, Descriptor: method.Descriptor, Static: method.Static, Order: f.memory.Order,
		Rewritten: f.Opcodes(),
		Operand: func(operand meta.Operand, index int) (string, error) {
			return f.meta.OperandDescriptor(method, operand, index)
		},
	})
	if known.err != nil {
		known.err = fmt.Errorf("the bytecode of %v: %w", method, known.err)
	}
	return known
}

// kindsAt says what a method's slots hold before a bytecode. The result is shared.
func (f *Frames) kindsAt(method *meta.Method, bci int) (*bytecode.State, error) {
	at := position{method, max(bci, 0)}
	if state := f.values.kinds[at]; state != nil {
		return state, nil
	}
	known := f.analyze(method)
	state, err := &bytecode.State{Locals: bytecode.Arguments(method.Descriptor, method.Static)}, known.err
	if known.flow != nil {
		state, err = known.flow.At(at.bci)
	}
	if err != nil {
		return nil, err
	}
	f.values.kinds[at] = state
	return state, nil
}

// Opcodes returns what the interpreter's own opcodes stand for.
func (f *Frames) Opcodes() bytecode.Rewritten {
	if f.opcodes == nil {
		f.opcodes = bytecode.RewrittenAs(f.code.Interpreter.OwnBytecodes())
	}
	return f.opcodes
}
