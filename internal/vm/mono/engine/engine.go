// Package engine reads the runtime's own native code: its functions and exported variables, and what native frames hold.
package engine

import (
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/abi"
)

// Engine is the runtime's native code in a process.
type Engine struct {
	Process *process.Process
	Memory  *mem.Memory
	// Module is mono-sgen, libmonosgen, or a host program that links the runtime statically.
	Module *process.Module
	// ABI is nil on a CPU on which Mono can't be read.
	ABI     abi.ABI
	unwinds *cfi.Table
}

// New returns the engine that a module holds.
func New(p *process.Process, module *process.Module) *Engine {
	return &Engine{Process: p, Memory: p.Memory, Module: module, ABI: abi.For(p.CPU)}
}

// InRuntime reports whether a frame runs code of the runtime's module.
func (e *Engine) InRuntime(frame *unwind.Frame) bool { return e.Module.Contains(frame.LookupPC()) }

// FunctionAt returns the extent of the runtime's function that holds pc, as its unwind table has it.
func (e *Engine) FunctionAt(pc mem.Addr) (mem.Range, bool) {
	if e.unwinds == nil {
		header, ok := e.Module.EHFrameHeader()
		if !ok {
			return mem.Range{}, false
		}
		e.unwinds = cfi.FromHeader(e.Process.CPU, e.Memory, header.Start)
	}
	function, err := e.unwinds.Find(pc)
	return function.Range, err == nil
}

// ExportedVariable returns where the variable lies that an exported function of the runtime returns or points to.
func (e *Engine) ExportedVariable(getter string) (mem.Addr, bool) {
	if function, exported := e.Module.Export(getter); exported {
		if addrs := e.ABI.Constants(e.Memory, function); len(addrs) > 0 {
			return addrs[0], true
		}
	}
	return 0, false
}

// IsSet reports whether such a variable is known not to be zero.
func (e *Engine) IsSet(getter string) bool {
	addr, ok := e.ExportedVariable(getter)
	return ok && e.Memory.Reader().I32(addr) != 0
}

// Version reads the two strings from which mono_get_runtime_build_info makes its answer.
func (e *Engine) Version() model.Runtime {
	const maxText = 128
	info := model.Runtime{Name: "mono", Logs: model.LogsAddress, Terms: model.Terms{
		Title: "Mono", HeapWriters: "unsafe code, Marshal or a P/Invoke",
		HeapChecks:  "with SGen, MONO_GC_DEBUG=nursery-canaries reports an overrun of a young object at the next collection",
		KeepHandler: "Use signal chaining: install the other handler before Mono starts and call mono_set_signal_chaining(1), or have it pass each fault to the handler that it replaced. Or turn it off.",
	}}
	function, exported := e.Module.Export("mono_get_runtime_build_info")
	if !exported {
		function, _ = e.Module.Lookup("mono_get_runtime_build_info")
	}
	if e.ABI == nil || function == 0 {
		return info
	}
	number, origin := regexp.MustCompile(`^\d+(\.\d+)+$`), ""
	for _, addr := range e.ABI.Constants(e.Memory, function) {
		mapping, _ := e.Process.MappingAt(addr)
		switch text := e.Memory.Reader().CString(addr, maxText); {
		case mapping.Write || !IsText(text) || strings.Contains(text, "%"):
		case number.MatchString(text):
			info.Version = text
		case origin == "":
			origin = text
		}
	}
	if info.Version != "" && origin != "" {
		info.Build = info.Version + " (" + origin + ")"
	}
	return info
}

// IsText reports whether a C string is printable, and so unlikely to be anything else.
func IsText(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r == '\uFFFD' || r < ' ' && r != '\n' && r != '\t'
	})
}

// Limits on the search for what a native frame was working on.
const (
	MaxScannedFrame  = 64 << 10
	MaxScannedFrames = 256
)

// SP returns a frame's stack pointer, or zero.
func (e *Engine) SP(frame *unwind.Frame) mem.Addr {
	sp, _ := frame.Regs.Get(e.Process.CPU.SP)
	return sp
}

// NativeFrames returns the frames from the first on that are neither managed nor interrupted by a signal.
func NativeFrames(frames []unwind.Frame) []unwind.Frame {
	frames = frames[:min(len(frames), MaxScannedFrames)]
	if end := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil || f.Signal != nil }); end >= 0 {
		return frames[:end]
	}
	return frames
}

// Registers returns the values that a frame is known to hold in registers.
func (e *Engine) Registers(frame *unwind.Frame) (values []mem.Addr) {
	for reg := range e.Process.CPU.NumRegs() {
		if value, known := frame.Regs.Get(reg); known && reg != e.Process.CPU.SP {
			values = append(values, value)
		}
	}
	return values
}

// FrameWords returns a frame's registers, and then the words of its part of the stack. Those can be leftovers of earlier calls.
func (e *Engine) FrameWords(frame *unwind.Frame, extent mem.Range) []mem.Addr {
	if extent.Size() > MaxScannedFrame {
		extent.Start = extent.End.Add(-MaxScannedFrame)
	}
	return e.AppendWords(e.Registers(frame), extent)
}

// AppendWords appends the words of a range that can be read.
func (e *Engine) AppendWords(words []mem.Addr, within mem.Range) []mem.Addr {
	for _, value := range e.Memory.Words(within) {
		words = append(words, value)
	}
	return words
}

// FrameWordsAt is FrameWords for one frame of a stack.
func (e *Engine) FrameWordsAt(frames []unwind.Frame, i int) []mem.Addr {
	if i+1 == len(frames) {
		return e.Registers(&frames[i])
	}
	return e.FrameWords(&frames[i], mem.Range{Start: e.SP(&frames[i]), End: e.SP(&frames[i+1])})
}
