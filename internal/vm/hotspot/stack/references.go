package stack

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
)

// Reference is a place in a frame that the collector takes for a reference.
type Reference struct {
	// Slot is where the stack holds it, or zero for a register that no stub has saved.
	Slot mem.Addr
	// Location is set for a compiled frame's register.
	code.Location
	// Object is zero for null.
	Object mem.Addr
}

// References returns the references of a frame, which are the roots that it gives the collector: an
// interpreted frame's locals, operands, monitors and class, and what a compiled frame's map lists.
// Running compiled code has no map, and fails with ErrBetweenSites; ErrNotBuilt is as harmless.
func (a *Activation) References() ([]Reference, error) {
	var oopMap *code.OopMap
	var err error
	switch running := a.frame.Code.(type) {
	case *Interpreted:
		return a.interpretedReferences(running)
	case *Compiled:
		oopMap, err = a.compiledMap(running)
	case *Stub:
		if running.Blob == nil || a.frame.Interrupted {
			return nil, nil
		}
		oopMap, err = a.stubMap(running.Blob, a.frame.Regs.PC)
	}
	if oopMap == nil || err != nil {
		return nil, err
	}
	var references []Reference
	r := a.memory.Reader()
	for _, mapped := range oopMap.References {
		if !mapped.Derived {
			object := a.loadReference(r, mapped.Location, mapped.Narrow)
			references = append(references, Reference{Slot: a.slotOf(mapped.Location), Location: mapped.Location, Object: object})
		}
	}
	return references, r.Err()
}

func (a *Activation) compiledMap(compiled *Compiled) (*code.OopMap, error) {
	switch {
	case compiled.Blob.Compiled.Method.Native && !a.frame.Interrupted:
		return a.stubMap(compiled.Blob, a.frame.Regs.PC)
	case !compiled.Exact:
		return nil, ErrBetweenSites
	default:
		return a.cachedMap(a.code.OopMapAt, compiled.Blob, compiled.Site.PC)
	}
}

func (a *Activation) interpretedReferences(in *Interpreted) ([]Reference, error) {
	areas, err := a.Areas()
	if err != nil {
		return nil, err
	}
	state, err := a.kindsAt(in.Position)
	if err != nil {
		return nil, err
	}
	var references []Reference
	r := a.memory.Reader()
	add := func(slot mem.Addr) {
		references = append(references, Reference{Slot: slot, Object: a.reference(r, slot)})
	}
	for slot, kind := range state.Locals {
		if kind == bytecode.Reference && !a.isBeingStored(state, slot) {
			add(a.Local(&areas, slot))
		}
	}
	for slot, kind := range a.storedOperands(in, state, &areas) {
		if kind == bytecode.Reference {
			add(a.Operand(&areas, slot))
		}
	}
	for end := areas.Monitors.End; end > areas.Monitors.Start; end = end.Add(-a.monitorSize()) {
		add(end.Add(-a.memory.WordSize))
	}
	if areas.MirrorSlot != 0 {
		add(areas.MirrorSlot)
	}
	if in.Method.Native && in.InRuntime {
		add(areas.NativeMirrorSlot)
	}
	return references, r.Err()
}

// storedOperands returns the kinds of the operands that are certain to be in their slots. The
// arguments of a call in progress have become the callee's locals, and a running bytecode keeps
// its own operands in registers.
func (a *Activation) storedOperands(in *Interpreted, state *bytecode.State, areas *Areas) []bytecode.Kind {
	depth := len(state.Stack)
	if !in.InRuntime {
		depth -= state.Consumed
	}
	if !in.InRuntime && (a.frame.Interrupted || !state.Calls) && depth == len(state.Stack) {
		// The topmost may be in a register, and its slot in use for something else.
		for depth = max(depth-1, 0); depth > 0 && state.Stack[depth] == bytecode.Upper; {
			depth--
		}
	}
	return state.Stack[:max(0, min(depth, int(areas.Operands.Size()/a.memory.WordSize)))]
}
