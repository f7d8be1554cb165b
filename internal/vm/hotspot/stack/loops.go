package stack

import (
	"slices"

	"corewalk/internal/lang/java"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
)

// methodLoops is the loops of one method, the shortest first.
type methodLoops struct {
	loops []bytecode.Loop
	// fetches has the positions of the calls in them that take the next task, and guards of those that wait on a condition.
	fetches, guards []int
}

// LoopAt says where a position stands among the loops of its method.
func (f *Frames) LoopAt(at meta.Position) model.Loop {
	if at.Method.Native {
		return model.LoopNone
	}
	method := memo.Get(f.loops, at.Method, func() *methodLoops { return f.readLoops(at.Method) })
	if method == nil || at.BCI == meta.NoBCI {
		return ""
	}
	place, guarded := model.LoopNone, slices.Contains(method.guards, at.BCI)
	for _, loop := range method.loops {
		switch {
		case !loop.Contains(at.BCI):
		case guarded:
			guarded = false
		case !slices.Contains(method.fetches, at.BCI) && slices.ContainsFunc(method.fetches, loop.Contains):
			return model.LoopDispatches
		default:
			place = model.LoopRepeats
		}
	}
	return place
}

// readLoops returns nil if the bytecode can't be read, as from an older pack.
func (f *Frames) readLoops(method *meta.Method) *methodLoops {
	code, err := f.meta.Code(method)
	if err != nil {
		return nil
	}
	loops, calls, err := f.Opcodes().Loops(code, f.memory.Order)
	if err != nil {
		return nil
	}
	found := &methodLoops{loops: loops}
	for _, call := range calls {
		name, err := f.meta.CalleeName(method, call.Index)
		if err != nil {
			return nil
		}
		if java.WaitsOnCondition(name) {
			found.guards = append(found.guards, call.BCI)
		}
		if java.TakesNextTask(name) {
			found.fetches = append(found.fetches, call.BCI)
		}
	}
	return found
}
