package stack

import (
	"cmp"
	"errors"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Call is one Java call in a frame, with its values.
type Call struct {
	Method *meta.Method
	BCI    int
	// Body is nil if it can't be read.
	Body *meta.Body
	// Locals and Operands have an entry for each slot. A long or double is in the first of its two.
	// Operands leaves out those that the present bytecode has taken.
	Locals, Operands []Value
	// Err says why there are no Locals at all.
	Err error
}

// The reasons why a local has no value.
var (
	ErrUnset       = errors.New("not assigned here")
	errMaybeZeroed = errors.New("dead; zero, but deoptimization may have cleared it")
	errBeingStored = errors.New("it is being assigned")
	errPassed      = errors.New("passed on to native code, and not kept")
)

// Calls returns the frame's Java calls, the innermost first.
func (a *Activation) Calls() []Call {
	switch running := a.frame.Code.(type) {
	case *Interpreted:
		call := a.newCall(running.Method, running.BCI)
		call.Err = a.readInterpreted(&call, running)
		return []Call{call}
	case *Compiled:
		if method := running.Blob.Compiled.Method; method.Native {
			call := a.newCall(method, 0)
			call.Err = a.readNative(&call, running)
			return []Call{call}
		}
		return a.compiledCalls(running)
	default:
		return nil
	}
}

func (a *Activation) newCall(method *meta.Method, bci int) Call {
	return Call{Method: method, BCI: max(bci, 0), Body: a.analyze(method).body}
}

func (a *Activation) compiledCalls(compiled *Compiled) []Call {
	states, err := a.recordsOf(compiled)
	calls := make([]Call, len(compiled.Scopes))
	for i, scope := range compiled.Scopes {
		calls[i] = a.newCall(scope.Method, scope.BCI)
		kinds, kindsErr := a.kindsAt(scope.Position)
		calls[i].Err = cmp.Or(err, kindsErr)
		if calls[i].Err != nil {
			continue
		}
		calls[i].Locals = a.recordedSlots(kinds.Locals, states[i].Locals)
		// Above these the record has either the bytecode's operands or its result.
		depth := min(len(states[i].Expressions), len(kinds.Stack)-kinds.Consumed)
		calls[i].Operands = a.recordedSlots(kinds.Stack[:max(depth, 0)], states[i].Expressions)
	}
	return calls
}

func (a *Activation) recordedSlots(kinds []bytecode.Kind, records []code.Value) []Value {
	return mapSlots(kinds, func(slot int, kind bytecode.Kind) Value {
		return a.recordedAs(kind, records[min(slot, len(records)):])
	})
}

// mapSlots reads the slots that hold values.
func mapSlots(kinds []bytecode.Kind, read func(slot int, kind bytecode.Kind) Value) []Value {
	values := make([]Value, len(kinds))
	for slot, kind := range kinds {
		halved := kind.Wide() && (slot+1 == len(kinds) || kinds[slot+1] != bytecode.Upper)
		if kind == bytecode.Unset || kind == bytecode.Upper || kind == bytecode.ReturnAddress || halved {
			values[slot] = Value{Kind: bytecode.Unset, Err: ErrUnset}
		} else {
			values[slot] = read(slot, kind)
		}
	}
	return values
}

func (a *Activation) readNative(call *Call, compiled *Compiled) error {
	handles, err := a.nativeHandles(compiled)
	if err != nil {
		return err
	}
	kinds := bytecode.Arguments(call.Method.Descriptor, call.Method.Static)
	references := slices.DeleteFunc(slices.Clone(kinds), func(kind bytecode.Kind) bool { return kind != bytecode.Reference })
	whole := len(handles) == len(references)
	call.Locals = mapSlots(kinds, func(_ int, kind bytecode.Kind) Value {
		if kind != bytecode.Reference || !whole {
			return Value{Kind: kind, Err: errPassed}
		}
		slot := handles[0]
		handles = handles[1:]
		return a.interpretedSlot(slot, kind)
	})
	return nil
}

func (a *Activation) readInterpreted(call *Call, in *Interpreted) error {
	areas, err := a.Areas()
	if err != nil {
		return err
	}
	state, err := a.kindsAt(in.Position)
	if err != nil {
		return err
	}
	call.Locals = mapSlots(state.Locals, func(slot int, kind bytecode.Kind) Value {
		if a.isBeingStored(state, slot) {
			return Value{Kind: kind, Err: errBeingStored}
		}
		return a.interpretedSlot(a.Local(&areas, slot), kind)
	})
	call.Operands = mapSlots(a.storedOperands(in, state, &areas), func(slot int, kind bytecode.Kind) Value {
		return a.interpretedSlot(a.Operand(&areas, slot), kind)
	})
	a.rejectClearedZeros(call)
	return nil
}

// isBeingStored reports whether an interpreted frame's local may already hold a value of another kind.
func (a *Activation) isBeingStored(state *bytecode.State, slot int) bool {
	last := slot
	if state.Locals[slot].Wide() {
		last++
	}
	stores := state.Writes > 0 && state.Consumed > 0 // an increment leaves an int either way
	return a.frame.Interrupted && stores && last >= state.Slot && slot < state.Slot+state.Writes
}

func (a *Activation) interpretedSlot(slot mem.Addr, kind bytecode.Kind) Value {
	r := a.memory.Reader()
	value := Value{Kind: kind, Slot: slot}
	switch {
	case kind == bytecode.Reference:
		value.Object = a.reference(r, slot)
	case kind.Wide(): // it starts in its second slot
		value.Slot = slot.Add(-a.memory.WordSize)
		value.Bits = r.U64(value.Slot)
	default:
		value.Bits = uint64(r.U32(slot))
	}
	value.Err = r.Err()
	return value
}
