package stack

import (
	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/meta"
)

// LoopAt says where a position stands among the loops of its method.
func (f *Frames) LoopAt(at meta.Position) model.Loop {
	if at.Method.Native {
		return model.LoopNone
	}
	method := memo.Get(f.loops, at.Method, func() *lang.Loops { return f.readLoops(at.Method) })
	if method == nil || at.BCI == meta.NoBCI {
		return ""
	}
	return method.At(at.BCI, at.BCI)
}

// readLoops returns nil if the bytecode can't be read, as from an older pack.
func (f *Frames) readLoops(method *meta.Method) *lang.Loops {
	code, err := f.meta.Code(method)
	if err != nil {
		return nil
	}
	loops, calls, err := f.Opcodes().Loops(code, f.memory.Order)
	if err != nil {
		return nil
	}
	for _, call := range calls {
		name, err := f.meta.CalleeName(method, call.Index)
		if err != nil {
			return nil
		}
		if java.WaitsOnCondition(name) {
			loops.Guards = append(loops.Guards, call.BCI)
		}
		if java.TakesNextTask(name) {
			loops.Fetches = append(loops.Fetches, call.BCI)
		}
	}
	return &loops
}
