// Package crash tells how Mono failed: by an assertion, an unhandled exception or FailFast, and in compiling what.
package crash

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const word = eglib.Word

// Diagnoser implements vm.CrashReader.
type Diagnoser struct {
	*engine.Engine
	loader   *loader.Loader
	unwinder *callstack.Unwinder
}

// NewDiagnoser returns a Diagnoser for the stacks that an unwinder has walked.
func NewDiagnoser(e *engine.Engine, l *loader.Loader, unwinder *callstack.Unwinder) *Diagnoser {
	return &Diagnoser{e, l, unwinder}
}

// maxMessage bounds the text of an assertion or an exception.
const maxMessage = 4096

// assertionStart is how the message of a failed g_assert begins.
const assertionStart = "* Assertion"

// Diagnose implements vm.CrashReader.
func (d *Diagnoser) Diagnose(stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := d.findCrash(stacks, suspected)
	if crash != nil {
		d.explainInterop(crash)
	}
	return crash
}

func (d *Diagnoser) findCrash(stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := suspected
	if crash != nil && d.isHandledFault(crash) {
		crash = nil
	}
	if crash == nil {
		for i := range stacks {
			if unhandled := d.unhandledException(&stacks[i]); unhandled != nil {
				return unhandled
			}
		}
		return nil
	}
	if crash.Frame >= len(crash.Stack.Frames) {
		return crash
	}
	if crash.Cause == model.CauseAbort && crash.Message == "" && !d.explainFatalError(crash) {
		if unhandled := d.unhandledException(crash.Stack); unhandled != nil {
			unhandled.Signal = crash.Signal
			return unhandled
		}
		if d.explainFailFast(crash) {
			return crash
		}
		crash.Obscured = d.breaksOffInRuntime(crash.Stack)
	}
	if what := d.subject(crash.Stack.Frames[crash.Frame:]); what != nil {
		crash.Subject, crash.Problems = what.String(), d.problemsOf(what)
	}
	return crash
}

// breaksOffInRuntime reports whether the walk lost its way in the runtime before it reached managed code.
func (d *Diagnoser) breaksOffInRuntime(stack *vm.Stack) bool {
	frames := stack.Frames
	resumed := slices.IndexFunc(frames, callstack.IsManaged)
	return stack.Err != nil && resumed > 0 && frames[resumed].FoundBy == model.FoundByAnchor && d.InRuntime(&frames[resumed-1])
}

// isHandledFault reports whether the crash is a fault that managed code provokes on purpose, caught before
// or while Mono's handler turns it into an exception.
func (d *Diagnoser) isHandledFault(crash *vm.Crash) bool {
	frames, fatal := crash.Stack.Frames, crash.Stack.Thread.Fatal
	diedInHandler := crash.Frame > 0 && fatal != nil && (fatal.Fault || fatal.SenderPID == d.Process.OwnPID)
	return crash.Frame < len(frames) && !diedInHandler && d.unwinder.RaisesException(&frames[crash.Frame], crash.Signal)
}

// explainFatalError recognises an abort from g_assert or g_error, whose frames still point to the message.
func (d *Diagnoser) explainFatalError(crash *vm.Crash) bool {
	const maxLoggingFrames = 10
	frames := crash.Stack.Frames[crash.Frame:]
	logging := min(len(engine.NativeFrames(frames)), maxLoggingFrames)
	for logging > 0 && !d.isLogging(&frames[logging-1]) {
		logging--
	}
	if logging == 0 {
		return false
	}
	crash.Cause, crash.Message = model.CauseAssertion, d.messageIn(frames, logging)
	crash.GaveUp = GivenUpFor(crash.Message)
	// In 6.12 an assertion goes through one more function, which puts its condition into words.
	if strings.HasPrefix(crash.Message, assertionStart) && logging < len(frames) && d.isAssertionWrapper(&frames[logging]) {
		logging++
	}
	crash.Frame += min(logging, len(frames)-1)
	return true
}

// isLogging reports whether a frame runs one of the exported functions through which Mono's C library ends the process.
func (d *Diagnoser) isLogging(frame *unwind.Frame) bool {
	if !d.InRuntime(frame) {
		return false
	}
	symbol, _ := d.Module.SymbolAt(frame.LookupPC())
	return slices.Contains([]string{"monoeg_assertion_message", "monoeg_g_log", "monoeg_g_logv"}, symbol.Name) ||
		strings.HasPrefix(symbol.Name, "mono_assertion_message")
}

// isAssertionWrapper reports whether a frame's function does no more than supply the wording of an assertion.
func (d *Diagnoser) isAssertionWrapper(frame *unwind.Frame) bool {
	const longest = 96
	function, ok := d.FunctionAt(frame.LookupPC())
	if !ok || function.Size() > longest {
		return false
	}
	return slices.ContainsFunc(d.ABI.Constants(d.Memory, function.Start), func(addr mem.Addr) bool {
		return strings.HasPrefix(d.Memory.Reader().CString(addr, longest), assertionStart)
	})
}

// messageIn returns the text to which the first frames point. It is formatted into the heap, unlike
// its format. What is in a register is in use; a word on the stack is believed only for an assertion.
func (d *Diagnoser) messageIn(frames []unwind.Frame, count int) string {
	textAt := func(addr mem.Addr) string {
		const shortest = 8
		if mapping, ok := d.Process.MappingAt(addr); !ok || !mapping.Write || !layout.MayPoint(addr) || d.Module.Contains(addr) {
			return ""
		}
		text := d.Memory.Search().Reader().CString(addr, maxMessage)
		if len(text) < shortest || !engine.IsText(text) {
			return ""
		}
		d.Memory.KeepWhole(mem.Span(addr, mem.Offset(len(text)+1)))
		return strings.TrimSpace(text)
	}
	for i := range count {
		for _, addr := range d.FrameWordsAt(frames, i) {
			if d.Memory.Search().Reader().CString(addr, len(assertionStart)) == assertionStart && textAt(addr) != "" {
				return textAt(addr)
			}
		}
	}
	// A value that the older frame also has was in the register before the call.
	older := d.Registers(&frames[min(count, len(frames)-1)])
	for i := range count {
		for _, addr := range d.Registers(&frames[i]) {
			if slices.Contains(older, addr) {
				continue
			}
			if text := textAt(addr); text != "" {
				return text
			}
		}
	}
	return ""
}

// explainFailFast recognises an abort that managed code asked for. The caller of FailFast is at fault.
func (d *Diagnoser) explainFailFast(crash *vm.Crash) bool {
	frames := crash.Stack.Frames
	first := crash.Frame + len(engine.NativeFrames(frames[crash.Frame:]))
	caller := first
	for caller < len(frames) && callstack.AnyRuns(frames[caller:caller+1], "System.Environment", "FailFast") {
		caller++
	}
	if caller == first {
		return false
	}
	crash.Cause, crash.Request, crash.Frame = model.CauseAssertion, "Environment.FailFast", min(caller, len(frames)-1)
	// Each overload has the message first. The frames also hold strings that earlier calls left behind.
	for i := first; i < caller && crash.Message == ""; i++ {
		message, ok := d.Process.CPU.Argument(d.Memory, callstack.SiteOf(&frames[i]).Unit.Code.Start, &frames[i].Regs, 0)
		if ok && d.loader.IsInstance(message, "System.String") {
			crash.Message = loader.String(d.Memory.Metadata().Reader(), message, maxMessage)
		}
	}
	return true
}
