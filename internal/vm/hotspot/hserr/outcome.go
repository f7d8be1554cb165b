package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
)

// Outcome implements vm.Log.
func (l *Log) Outcome(namer vm.FrameNamer) vm.LogOutcome {
	thread := l.currentThread()
	if thread.Frames, thread.Err = l.stack(thread); namer != nil {
		thread.Frames = namer(thread.Frames)
	}
	outcome := vm.LogOutcome{Reporter: thread.Thread, Gaps: l.gaps(thread)}
	var crash model.Crash
	var atFault int
	switch signal := l.signal(); {
	case l.header.failure != nil:
		crash, atFault = l.explainFailure(thread.Frames)
	case signal.Fault:
		crash, atFault = l.explainFault(signal, thread)
	case signal.SentByProcess() && strings.HasPrefix(signal.Name, "SIG") && signal.SenderPID != l.header.pid && (l.header.sentByKill || l.lines.value("siginfo:") != ""):
		outcome.Ending = &model.Ending{Signal: signal, FromOutside: true, SenderUnknown: l.lines.value("siginfo:") == ""}
		return outcome
	default:
		crash, atFault = explainRaised(signal, thread.Frames)
	}
	if atFault < len(thread.Frames) {
		thread.AtFault = &atFault
		// The log names a compiled method, but not the calls that are inlined into it.
		thread.Frames[atFault].Approximate = atFault == 0 && thread.Frames[0].Kind == model.FrameJIT && !thread.Frames[0].NativeMethod
	}
	crash.Thread, crash.Subject = thread.Thread, l.methodBeingCompiled()
	l.explainAddress(&crash, thread)
	l.explainCollection(&crash)
	l.explainGivingUp(&crash, thread)
	crash.Handling = l.handling(&crash, thread)
	l.explainForeignCall(&crash)
	outcome.Crash = &crash
	return outcome
}

// explainFailure returns the crash for an error that the JVM found, and the frame that found it.
func (l *Log) explainFailure(frames []*model.Frame) (_ model.Crash, atFault int) {
	crash, thrown := l.header.failure.Explain()
	if crash.Shortage != nil {
		l.describeShortage(crash.Shortage)
	}
	java := slices.IndexFunc(frames, (*model.Frame).Managed)
	if thrown && java >= 0 {
		return crash, java
	}
	for i, call := range frames[:max(0, len(frames)-1)] {
		if i == java {
			break
		}
		if call.Origin == model.OriginRuntime && prefix.Any(call.Function, "VMError::", "report_") {
			atFault = i + 1
		}
	}
	return crash, atFault
}

const (
	// guardReach is how far below its stack's end a thread that overflows may touch first.
	guardReach mem.Offset = 256 << 10
)

// explainFault returns the crash for a signal that an instruction raised, and the frame to blame.
func (l *Log) explainFault(signal arch.Signal, thread *loggedThread) (crash model.Crash, atFault int) {
	crash = model.Crash{Cause: model.CauseFault, Signal: signal}
	sp, hasSP := hexAfter(l.lines.value("Stack: ["), "sp=")
	hasAddr := signal.HasAddr && signal.IsMemory()
	if hasAddr && signal.Addr < arch.NullRange {
		crash.Cause = model.CauseNullPointer
	}
	// Native code may run on a stack of its own, so the distance tells only if the fault is next to the stack pointer.
	const nearSP = 1 << 20
	if below := thread.stack.Start.Sub(sp); hasSP && hasAddr && below > guardReach && mem.Span(sp.Add(-guardReach), nearSP).Contains(signal.Addr) {
		crash.BelowStack = below
	}
	switch frames := thread.Frames; {
	case signal.Name == "EXCEPTION_STACK_OVERFLOW":
		crash.Cause = model.CauseStackOverflow
	case !hasAddr:
	case crash.BelowStack > 0 && len(frames) > 0 && frames[0].Managed(): // only a native frame can be so large that it passes the guard pages
	case signal.Access == arch.AccessExecute:
		if len(frames) > 1 && frames[0].PC == signal.Addr && frames[0].Kind == model.FrameNative {
			atFault = 1 // there is no function at a bad address: its caller went wrong
		}
	case thread.stack.Contains(signal.Addr), // only guard pages fault there
		hasSP && signal.Addr < thread.stack.Start && mem.Range{Start: sp.Add(-guardReach), End: thread.stack.Start}.Contains(signal.Addr) && sp.Sub(thread.stack.Start) < 4096:
		crash.Cause = model.CauseStackOverflow
	}
	return crash, atFault
}

// The exceptions of Windows that a library raises.
const (
	cxxException   = 0xe06d7363
	clrException   = 0xe0434352
	heapCorruption = 0xc0000374
)

// explainRaised returns the crash for a signal or exception that the process raised itself, and the caller of the system.
func explainRaised(signal arch.Signal, frames []*model.Frame) (crash model.Crash, atFault int) {
	crash = model.Crash{Cause: model.CauseSignal, Signal: signal}
	switch code := uint32(signal.Number); {
	case code == cxxException:
		crash.Cause, crash.Message = model.CauseException, "a C++ exception that nothing caught"
	case code == clrException:
		crash.Cause, crash.Message = model.CauseException, "a .NET exception that nothing caught"
	case code == heapCorruption:
		crash.Cause, crash.Message = model.CauseAbort, "Windows found the native heap corrupted"
	case signal.Name == "SIGABRT":
		crash.Cause = model.CauseAbort
	}
	return crash, max(0, slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Origin != model.OriginSystem }))
}
