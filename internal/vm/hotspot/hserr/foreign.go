package hserr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/origin"
)

// explainForeignCall adds what the calls between Java and native code tell of a crash.
func (l *Log) explainForeignCall(crash *model.Crash) {
	if crash.Thread.AtFault == nil || crash.Cause == model.CauseStackOverflow {
		return
	}
	frames := crash.Thread.Frames[*crash.Thread.AtFault:]
	switch top := frames[0]; {
	// The stub's first step is to load its target, through a handle that is given up only when the stub is freed.
	case crash.Signal.Fault && strings.HasPrefix(top.Function, origin.UpcallStub+"_load_target"):
		top.Role, crash.Callback = model.RoleFreedCallback, &model.FreedCallback{Kind: model.CallbackUpcallStub}
	// Before JDK 23 Java code meets that handle, and its exception returns to code that the VM no longer knows.
	case strings.Contains(top.Function, "raw_exception_handler_for_return_address") && l.mentions("abi/UpcallStubs", "abi.UpcallStub", "UpcallStub::"):
		crash.Callback = &model.FreedCallback{Kind: model.CallbackUpcallStub, Likely: true}
	// Native code has called generated code that is no upcall stub, and so most likely has taken the place of one.
	case crash.Signal.Fault && top.Kind != model.FrameNative && top.Role != model.RoleGlue && downcallBelow(frames) != nil &&
		strings.Contains(l.lines.value("Current thread"), "[_thread_in_native"):
		top.Role, crash.Callback = model.RoleFreedCallback, &model.FreedCallback{Kind: model.CallbackUpcallStub, Likely: true}
	case crash.Signal.Fault:
		if stub := downcallBelow(frames); stub != nil && top.Kind == model.FrameNative {
			stub.Callee = l.downcallTarget(frames)
		}
		crash.Misuse = l.jniMisuse(crash, frames)
	}
}

// downcallBelow returns the downcall stub by which a thread came to its youngest frames, or nil.
func downcallBelow(frames []*model.Frame) *model.Frame {
	if i := 1 + slices.IndexFunc(frames[1:], func(f *model.Frame) bool { return f.Kind != model.FrameNative }); i > 0 && frames[i].Function == origin.DowncallStub {
		return frames[i]
	}
	return nil
}

// functionInR10 matches the register through which a downcall stub calls on x86-64, if it still holds the start of a function.
var functionInR10 = regexp.MustCompile(`^R10\s*=\s*(0x\w+):\s*(\w+)\+0(?:x0+)?\s+in\s`)

// downcallTarget prefers the name that a frame has for the function, which may have several.
func (l *Log) downcallTarget(frames []*model.Frame) string {
	for _, line := range l.lines.after("Register to memory mapping:") {
		if match := functionInR10.FindStringSubmatch(line); match != nil {
			start, _, _ := cutHex(match[1])
			if i := slices.IndexFunc(frames, func(f *model.Frame) bool {
				return f.Function != "" && !f.Inlined && f.PC.Add(-f.FunctionOffset) == start
			}); i >= 0 {
				return frames[i].Function
			}
			return match[2]
		}
	}
	return ""
}

func (l *Log) mentions(texts ...string) bool {
	return slices.ContainsFunc(l.lines, func(line string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) })
	})
}

// jniMisuse returns the rule that native code broke, if the VM faulted in a call from it. It may be nil.
func (l *Log) jniMisuse(crash *model.Crash, frames []*model.Frame) *model.Misuse {
	caller := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Origin != model.OriginRuntime })
	if caller <= 0 || frames[caller].Kind != model.FrameNative {
		return nil
	}
	if _, _, found := l.lines.find("Current thread is native thread"); found && origin.IsEnvFunction(frames[caller-1].Function) {
		return &model.Misuse{Kind: model.MisuseUnattached}
	}
	return l.failedLookup(crash.Cause)
}

var (
	currentThreadAddress = regexp.MustCompile(`^Current thread \((0x\w+)\)`)
	exceptionEvent       = regexp.MustCompile(`^Event: ([\d.]+) Thread (0x\w+) Exception <a '([\w/$]+)'(?:\{\w+\})?(?:: (.*))?> \(`)
)

// failedLookup goes by the thread's last exception. The log does not say whether that is still pending, so it must be
// one that a look-up throws, and of the last moments. Those of the linker and of RegisterNatives, which are routine, are worded otherwise.
func (l *Log) failedLookup(cause model.Cause) *model.Misuse {
	var thread string
	var last []string
	for _, line := range l.lines {
		if match := currentThreadAddress.FindStringSubmatch(line); match != nil {
			thread = match[1]
		} else if match := exceptionEvent.FindStringSubmatch(line); match != nil && match[2] == thread {
			last = match
		}
	}
	if last == nil || cause != model.CauseNullPointer || prefix.Any(last[4], "Method ", "'", "java.lang.invoke.") || !l.isRecent(last[1]) {
		return nil
	}
	misuse := java.MisuseAfter(strings.ReplaceAll(last[3], "/", "."), cause)
	if misuse.Kind != model.MisuseFailedLookup {
		return nil
	}
	misuse.Missing, misuse.Likely = java.MissingMember(last[4][:min(len(last[4]), java.MaxMissing)]), true
	return misuse
}

// isRecent reports whether an event, with its time in seconds, came shortly before the crash.
func (l *Log) isRecent(seconds string) bool {
	const recent = 10
	at, err := strconv.ParseFloat(seconds, 64)
	return err == nil && l.uptime()-at < recent
}
