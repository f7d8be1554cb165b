package unwind

import (
	"path"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
)

// Classifier corrects the origin of a call, and sets its role. The module is that of a native call, or nil.
type Classifier func(call *model.Frame, module *process.Module)

// Classify sets a call's origin and role. Whatever nobody claims is the application's.
func (w *Walker) Classify(call *model.Frame, module *process.Module) {
	call.Origin = model.OriginApplication
	if call.Kind == model.FrameStub {
		call.Origin = model.OriginRuntime
	}
	if w.classify != nil {
		w.classify(call, module)
	}
}

// Describe returns a stack's calls, the youngest first. It may run after the pause.
func (w *Walker) Describe(stack Stack) []model.Frame {
	calls := make([]model.Frame, 0, len(stack.Frames))
	for i := range stack.Frames {
		calls = w.AppendCalls(calls, &stack.Frames[i])
	}
	return calls
}

// AppendCalls appends the calls of one frame, the innermost inlined one first.
func (w *Walker) AppendCalls(calls []model.Frame, frame *Frame) []model.Frame {
	first := len(calls)
	switch {
	case frame.Code != nil:
		calls = frame.Code.Describe(calls)
		for i := first; i < len(calls); i++ {
			w.Classify(&calls[i], nil)
		}
	case frame.Signal != nil:
		signal := &frame.Signal.Signal
		calls = append(calls, model.Frame{Kind: model.FrameSignal, Signal: signal.Name, SignalNumber: signal.Number})
	default:
		calls = append(calls, w.nativeCalls(frame.LookupPC())...)
	}
	for i := first; i < len(calls); i++ {
		call := &calls[i]
		call.PC, call.FoundBy = frame.Regs.PC, frame.FoundBy
		if frame.Code == nil && call.ModuleOffset != 0 {
			call.ModuleOffset += frame.Regs.PC - frame.LookupPC()
		} else if frame.Code == nil && call.Function != "" && !call.Inlined {
			call.FunctionOffset += frame.Regs.PC.Sub(frame.LookupPC())
		}
	}
	return calls
}

// nativeCalls describes the instruction at pc. The result is shared.
func (w *Walker) nativeCalls(pc mem.Addr) []model.Frame {
	calls, known := w.descriptions[pc]
	if !known {
		module := w.process.ModuleAt(pc)
		calls = w.CallsIn(module, pc)
		for i := range calls {
			w.Classify(&calls[i], module)
		}
		w.descriptions[pc] = calls
	}
	return calls
}

// CallsIn describes the instruction at pc in a module, which may be nil or not among those of the process. It classifies nothing.
func (w *Walker) CallsIn(module *process.Module, pc mem.Addr) []model.Frame {
	if module == nil {
		return []model.Frame{{Kind: model.FrameNative}}
	}
	found := module.CallsAt(pc)
	if len(found) == 0 {
		if function := w.goFunction(module, pc); function != nil {
			found = function.CallsAt(pc)
		}
	}
	calls := make([]model.Frame, max(len(found), 1))
	for i := range calls {
		calls[i] = model.Frame{Kind: model.FrameNative, Module: module.Name, Inlined: i < len(calls)-1}
	}
	for i, call := range found {
		calls[i].Function = elfimage.BareName(call.Function)
		if call.Line != 0 {
			calls[i].File, calls[i].Line, calls[i].Column = path.Base(call.File), call.Line, call.Column
		}
	}
	// The symbol table knows the public name, where DWARF may have an internal alias.
	physical := &calls[len(calls)-1]
	if symbol, ok := module.SymbolAt(pc); ok && symbol.Function {
		physical.Function, physical.FunctionOffset = symbol.Bare(), pc.Sub(symbol.Start)
	} else if function := w.goFunction(module, pc); function != nil {
		physical.Function, physical.FunctionOffset = function.Name, pc.Sub(function.Entry)
	}
	if physical.Function == "" {
		physical.ModuleOffset = pc - module.Start
	}
	return calls
}
