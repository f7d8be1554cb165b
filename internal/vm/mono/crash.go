package mono

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/layout"
)

// maxMessage bounds the text of an assertion or an exception.
const maxMessage = 4096

// assertionStart is how the message of a failed g_assert begins.
const assertionStart = "* Assertion"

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
	if crash.Cause == model.CauseAbort && crash.Message == "" && !s.explainFatalError(crash) {
		if unhandled := s.unhandledException(crash.Stack); unhandled != nil {
			unhandled.Signal = crash.Signal
			return unhandled
		}
		if s.explainFailFast(crash) {
			return crash
		}
		crash.Obscured = s.breaksOffInRuntime(crash.Stack)
	}
	if what := s.subject(crash.Stack.Frames[crash.Frame:]); what != nil {
		crash.Subject, crash.Problems = what.String(), s.problemsOf(what)
	}
	return crash
}

// breaksOffInRuntime reports whether the walk lost its way in the runtime before it reached managed code.
func (s *Snapshot) breaksOffInRuntime(stack *vm.Stack) bool {
	frames := stack.Frames
	resumed := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil })
	return stack.Err != nil && resumed > 0 && frames[resumed].FoundBy == model.FoundByAnchor && s.module.Contains(frames[resumed-1].LookupPC())
}

// isRoutine reports whether the crash is a fault that managed code provokes on purpose, caught before
// or while Mono's handler turns it into an exception.
func (s *Snapshot) isRoutine(crash *vm.Crash) bool {
	frames, fatal := crash.Stack.Frames, crash.Stack.Thread.Fatal
	diedInHandler := crash.Frame > 0 && fatal != nil && (fatal.Fault || fatal.SenderPID == s.process.OwnPID)
	return crash.Frame < len(frames) && !diedInHandler && s.raisesException(&frames[crash.Frame], crash.Signal)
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
	crash.Cause, crash.Message = model.CauseAssertion, s.messageIn(frames, logging)
	// In 6.12 an assertion goes through one more function, which puts its condition into words.
	if strings.HasPrefix(crash.Message, assertionStart) && logging < len(frames) && s.onlyPassesOn(&frames[logging]) {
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
		return strings.HasPrefix(s.memory.Reader().CString(addr, longest), assertionStart)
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
			if s.memory.Search().Reader().CString(addr, len(assertionStart)) == assertionStart && textAt(addr) != "" {
				return textAt(addr)
			}
		}
	}
	for i := range count {
		for _, addr := range s.registersOf(&frames[i]) {
			if !s.isNew(addr, frames[min(count, len(frames)-1)]) {
				continue
			}
			if text := textAt(addr); text != "" {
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
