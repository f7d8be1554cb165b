package mono

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// Limits on the search for what a native frame was working on.
const (
	maxScannedFrame  = 64 << 10
	maxScannedFrames = 256
	maxMessage       = 4096
)

// Diagnose implements vm.Snapshot.
func (s *Snapshot) Diagnose(stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := suspected
	if crash != nil && s.isRoutine(crash) {
		crash = nil
	}
	if crash == nil {
		for i := range stacks {
			if unhandled := s.unhandledException(&stacks[i]); unhandled != nil {
				return unhandled
			}
		}
		return nil
	}
	if crash.Frame >= len(crash.Stack.Frames) {
		return crash
	}
	if crash.Cause == vm.CauseAbort && crash.Message == "" && !s.explainFatalError(crash) {
		if unhandled := s.unhandledException(crash.Stack); unhandled != nil {
			unhandled.Signal = crash.Signal
			return unhandled
		}
	}
	if what := s.subject(crash.Stack.Frames[crash.Frame:]); what != nil {
		crash.Subject, crash.Problems = what.String(), s.problemsOf(what)
	}
	return crash
}

// isRoutine reports whether the crash is a fault that managed code provokes on purpose, caught before
// or while Mono's handler turns it into an exception.
func (s *Snapshot) isRoutine(crash *vm.Crash) bool {
	frames, fatal := crash.Stack.Frames, crash.Stack.Thread.Fatal
	diedInHandler := crash.Frame > 0 && fatal != nil && (fatal.Fault || fatal.SenderPID == s.process.OwnPID)
	return crash.Frame < len(frames) && !diedInHandler && s.raisesException(&frames[crash.Frame], crash.Signal)
}

// nativeRun returns the frames from the first on that are neither managed nor interrupted by a signal.
func nativeRun(frames []unwind.Frame) []unwind.Frame {
	frames = frames[:min(len(frames), maxScannedFrames)]
	if end := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil || f.Signal != nil }); end >= 0 {
		return frames[:end]
	}
	return frames
}

// registersOf returns the values that a frame is known to hold in registers.
func (s *Snapshot) registersOf(frame *unwind.Frame) (values []mem.Addr) {
	for reg := range s.process.CPU.NumRegs() {
		if value, known := frame.Regs.Get(reg); known && reg != s.process.CPU.SP {
			values = append(values, value)
		}
	}
	return values
}

// wordsOf returns a frame's registers, and then the words of its part of the stack. Those can be leftovers of earlier calls.
func (s *Snapshot) wordsOf(frame *unwind.Frame, extent mem.Range) []mem.Addr {
	if extent.Size() > maxScannedFrame {
		extent.Start = extent.End.Add(-maxScannedFrame)
	}
	words, _ := eglib.Words(s.memory, extent.Start, int(max(extent.Size(), 0)/word))
	return append(s.registersOf(frame), words...)
}

// wordsAt is wordsOf for one frame of a stack.
func (s *Snapshot) wordsAt(frames []unwind.Frame, i int) []mem.Addr {
	if i+1 == len(frames) {
		return s.registersOf(&frames[i])
	}
	return s.wordsOf(&frames[i], mem.Range{Start: s.sp(&frames[i]), End: s.sp(&frames[i+1])})
}

// explainFatalError recognises an abort from g_assert or g_error, whose frames still point to the message.
func (s *Snapshot) explainFatalError(crash *vm.Crash) bool {
	const maxLoggingFrames = 10
	frames := crash.Stack.Frames[crash.Frame:]
	logging := min(len(nativeRun(frames)), maxLoggingFrames)
	for logging > 0 && !s.isLogging(&frames[logging-1]) {
		logging--
	}
	if logging == 0 {
		return false
	}
	crash.Cause, crash.Message = vm.CauseAssertion, s.messageIn(frames, logging)
	// In 6.12 an assertion goes through one more function, which puts its condition into words.
	if strings.HasPrefix(crash.Message, "* Assertion") && logging < len(frames) && s.onlyPassesOn(&frames[logging]) {
		logging++
	}
	crash.Frame += min(logging, len(frames)-1)
	return true
}

// isLogging reports whether a frame runs one of the exported functions through which Mono's C library ends the process.
func (s *Snapshot) isLogging(frame *unwind.Frame) bool {
	if !s.module.Contains(frame.LookupPC()) {
		return false
	}
	symbol, _ := s.module.SymbolAt(frame.LookupPC())
	return slices.Contains([]string{"monoeg_assertion_message", "monoeg_g_log", "monoeg_g_logv"}, symbol.Name) ||
		strings.HasPrefix(symbol.Name, "mono_assertion_message")
}

// onlyPassesOn reports whether a frame's function does no more than supply the wording of an assertion.
func (s *Snapshot) onlyPassesOn(frame *unwind.Frame) bool {
	const longest = 96
	function, ok := s.functionAt(frame.LookupPC())
	if !ok || function.Size() > longest {
		return false
	}
	return slices.ContainsFunc(s.cpu.constants(s.memory, function.Start), func(addr mem.Addr) bool {
		return strings.HasPrefix(s.memory.Reader().CString(addr, longest), "* Assertion")
	})
}

// messageIn returns the text to which the first frames point. It is formatted into the heap, unlike
// its format. What is in a register is in use; a word on the stack is believed only for an assertion.
func (s *Snapshot) messageIn(frames []unwind.Frame, count int) string {
	textAt := func(addr mem.Addr) string {
		const shortest = 8
		if mapping, ok := s.process.MappingAt(addr); !ok || !mapping.Write || !layout.MayPoint(addr) || s.module.Contains(addr) {
			return ""
		}
		if text := s.memory.Search().Reader().CString(addr, maxMessage); len(text) < shortest || !isText(text) {
			return ""
		}
		return strings.TrimSpace(s.memory.Reader().CString(addr, maxMessage))
	}
	for i := range count {
		for _, addr := range s.wordsAt(frames, i) {
			if s.memory.Search().Reader().CString(addr, len("* Assertion")) == "* Assertion" && textAt(addr) != "" {
				return textAt(addr)
			}
		}
	}
	for i := range count {
		for _, addr := range s.registersOf(&frames[i]) {
			if text := textAt(addr); text != "" && s.isNew(addr, frames[min(count, len(frames)-1)]) {
				return text
			}
		}
	}
	return ""
}

// isNew reports whether a value got into a register after a frame made its call.
func (s *Snapshot) isNew(value mem.Addr, older unwind.Frame) bool {
	return !slices.Contains(s.registersOf(&older), value)
}

// subject finds what the runtime was compiling or loading in the frames from the one at fault on.
func (s *Snapshot) subject(frames []unwind.Frame) *subject {
	native := nativeRun(frames)
	inRuntime := func(f unwind.Frame) bool { return s.module.Contains(f.LookupPC()) }
	for i := range native {
		for _, addr := range s.wordsAt(frames, i) {
			if method := s.beingCompiled(addr); method != nil && inRuntime(native[i]) {
				return methodSubject(method)
			}
		}
	}
	// Wrappers are generated, and classes loaded, before there is a compilation. Only the registers
	// are believed then, and only under the AOT compiler or a trampoline that compiles.
	if s.variable("mono_jit_aot_compiling") == 0 && (len(native) == len(frames) || !isCompilingStub(&frames[len(native)])) {
		return nil
	}
	for i := range native {
		if what := s.subjectIn(s.registersOf(&native[i])); what != nil && inRuntime(native[i]) {
			return what
		}
	}
	return nil
}

func isCompilingStub(frame *unwind.Frame) bool {
	at := siteOf(frame)
	if at == nil {
		return false
	}
	kind, _ := strings.CutPrefix(at.unit.Stub, "generic_trampoline_")
	return slices.Contains([]string{"jit", "jump", "vcall", "delegate", "aot", "aot_plt"}, kind)
}

// beingCompiled returns the method of a MonoCompile, which starts with the method, its header and a
// pool. The pool goes when the compilation ends, so a pointer that an earlier one left does not pass.
func (s *Snapshot) beingCompiled(addr mem.Addr) *loader.Method {
	passes := func(memory *mem.Memory) bool {
		r := memory.Reader()
		method, pool := r.Ptr(addr), r.Ptr(addr.Add(2*word))
		if !layout.MayPoint(method) || !layout.IsMemPool(memory, pool) {
			return false
		}
		_, hasDomain := layout.FindField(memory, addr, 48*word, 96*word, func(_ *mem.Memory, field mem.Addr) bool {
			return s.loader.IsDomain(field)
		})
		return hasDomain
	}
	if !layout.MayPoint(addr) || !passes(s.memory.Search()) || !passes(s.memory) {
		return nil
	}
	method, _ := s.loader.Method(s.memory.Reader().Ptr(addr))
	return method
}

// subjectIn returns the first method among values, or else the first class. The runtime keeps classes
// of its own at hand, so those of mscorlib don't count.
func (s *Snapshot) subjectIn(values []mem.Addr) *subject {
	values = slices.DeleteFunc(values, func(addr mem.Addr) bool { return !layout.MayPoint(addr) })
	for _, addr := range values {
		if method, err := s.loader.Method(addr); err == nil && !layout.IsCorlib(method.Owner.Image.Path) {
			return methodSubject(method)
		}
	}
	for _, addr := range values {
		if class, err := s.loader.Class(addr); err == nil && !layout.IsCorlib(class.Image.Path) {
			return &subject{class: class}
		}
	}
	return nil
}

// variable returns the number that an exported function returns from a variable, or zero.
func (s *Snapshot) variable(getter string) int32 {
	if function, exported := s.module.Export(getter); exported {
		for _, addr := range s.cpu.constants(s.memory, function) {
			return s.memory.Reader().I32(addr)
		}
	}
	return 0
}
