package unwind

import (
	"path"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/report"
)

// Describe returns a stack's calls, the youngest first. It may run after the pause.
func (w *Walker) Describe(stack Stack) []report.Frame {
	calls := make([]report.Frame, 0, len(stack.Frames))
	for i := range stack.Frames {
		calls = w.AppendCalls(calls, &stack.Frames[i])
	}
	return calls
}

// AppendCalls appends the calls of one frame, the innermost inlined one first.
func (w *Walker) AppendCalls(calls []report.Frame, frame *Frame) []report.Frame {
	first := len(calls)
	switch {
	case frame.Code != nil:
		calls = frame.Code.Describe(calls)
	case frame.Signal != nil:
		signal := &frame.Signal.Signal
		calls = append(calls, report.Frame{Kind: report.FrameSignal, Signal: signal.Name, SignalNumber: signal.Number})
	default:
		calls = append(calls, w.nativeCalls(frame.LookupPC())...)
	}
	for i := first; i < len(calls); i++ {
		call := &calls[i]
		call.PC, call.FoundBy = report.Addr(frame.Regs.PC), frame.FoundBy
		if frame.Code == nil && call.ModuleOffset != 0 {
			call.ModuleOffset += report.Addr(frame.Regs.PC - frame.LookupPC())
		}
	}
	return calls
}

// nativeCalls describes the instruction at pc. The result is shared.
func (w *Walker) nativeCalls(pc mem.Addr) []report.Frame {
	calls, known := w.descriptions[pc]
	if !known {
		calls = w.lookUpCalls(pc)
		w.descriptions[pc] = calls
	}
	return calls
}

func (w *Walker) lookUpCalls(pc mem.Addr) []report.Frame {
	module := w.process.ModuleAt(pc)
	if module == nil {
		return []report.Frame{{Kind: report.FrameNative}}
	}
	found := module.CallsAt(pc)
	calls := make([]report.Frame, max(len(found), 1))
	for i := range calls {
		calls[i] = report.Frame{Kind: report.FrameNative, Module: module.Name, Inlined: i < len(calls)-1}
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
		physical.Function = symbol.Bare()
	} else if function := w.goFunction(module, pc); function != nil {
		physical.Function = function.Name
	}
	if physical.Function == "" {
		physical.ModuleOffset = report.Addr(pc - module.Start)
	}
	return calls
}
