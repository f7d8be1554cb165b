package verdict

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// isObscured reports whether an abort's cause is lost. Handlers end in abort, so the part of the stack that
// can't be read may hold the real fault.
func isObscured(crash *model.Crash) bool {
	return crash.Thread != nil && crash.Cause == model.CauseAbort && crash.Message == "" && (crash.Obscured || mayHideCrash(crash.Thread))
}

// crashSummary says in one line what went wrong and where.
func crashSummary(crash *model.Crash) string {
	frames := crash.Thrown
	if thread := crash.Thread; len(frames) == 0 && thread != nil && thread.AtFault != nil {
		frames = thread.Frames[*thread.AtFault:]
	}
	summary := causeName(crash)
	if len(frames) > 0 {
		// Without names, the function that found an error can't be told from those that report it.
		if first := frames[0]; first.Function == "" && first.Origin == model.OriginRuntime && (crash.Cause == model.CauseAssertion || crash.Cause == model.CauseOutOfMemory) {
			frames = slices.Concat([]*model.Frame{{Kind: first.Kind, Function: first.Module}}, frames[1:])
		}
		summary += " in " + blame(frames, crash.Request != "")
	}
	if crash.Subject != "" {
		summary += ", while compiling or loading " + crash.Subject
	}
	if len(crash.Problems) > 0 {
		summary += ", which is malformed: " + crash.Problems[0].Message
	}
	return summary
}

func causeName(crash *model.Crash) string {
	signal := crash.Signal
	switch crash.Cause {
	case model.CauseNullPointer:
		switch signal.Access {
		case arch.AccessExecute:
			return "call through a null pointer"
		case arch.AccessRead, arch.AccessWrite:
			return "null " + string(signal.Access)
		}
		return "use of a null pointer"
	case model.CauseStackOverflow:
		return "stack overflow"
	case model.CauseAbort:
		return "abort"
	case model.CauseAssertion:
		if crash.Request != "" {
			return crash.Request
		}
		if crash.Message == "" || strings.Contains(strings.ToLower(crash.Message), "assert") {
			return "failed assertion"
		}
		return "fatal error"
	case model.CauseOutOfMemory:
		return "out of memory"
	case model.CauseException:
		if kind, _, _ := strings.Cut(crash.Message, ":"); kind != "" && !strings.ContainsAny(kind, " \n") {
			return "unhandled " + kind
		}
		return "unhandled exception"
	case model.CauseSignal:
		return sentSignal(signal)
	default:
		return signal.FaultName()
	}
}

func sentSignal(signal arch.Signal) string {
	switch signal.Name {
	case "SIGXCPU":
		return "CPU time limit exceeded"
	case "SIGXFSZ":
		return "file size limit exceeded"
	case "SIGSYS":
		return "forbidden system call"
	default:
		return signal.Name + " raised"
	}
}

// blame names the frame at fault, and the callers that make it the program's business: its first native
// function outside the C library and the runtime, and its first managed method with code of its own.
// Callers come with their lines, and so does a frame that requested the end.
func blame(frames []*model.Frame, requested bool) string {
	hasCode := func(f *model.Frame) bool { return f.Managed() && !f.NativeMethod && f.Wrapper == "" }
	method := slices.IndexFunc(frames, func(f *model.Frame) bool { return hasCode(f) && f.Origin != model.OriginLibrary })
	if method < 0 {
		method = slices.IndexFunc(frames, hasCode)
	}
	function := slices.IndexFunc(frames, func(f *model.Frame) bool {
		return f.Managed() || f.Kind == model.FrameNative && f.Origin != model.OriginSystem && (method < 0 || f.Origin != model.OriginRuntime)
	})
	chain := []int{0}
	if function > 0 && !frames[function].Managed() {
		// Below an entry point, the runtime's own functions tell a reader less than which one was misused.
		if frames[function-1].Role == model.RoleRuntimeEntry {
			chain[0] = function - 1
		}
		chain = append(chain, function)
	}
	if method > 0 {
		chain = append(chain, method)
	}
	names := make([]string, len(chain))
	for i, index := range chain {
		if names[i] = frames[index].BriefName(); i == len(chain)-1 || frames[index].Line > 0 && (i > 0 || requested) {
			names[i] = frames[index].NameAndSource()
		}
	}
	return strings.Join(names, ", called from ")
}

// faultIn says whose instruction faulted. Code of the runtime that a program calls mostly faults
// for what it was given, so that is never called the runtime's own.
func faultIn(crash *model.Crash, runtime *model.Runtime) string {
	thread := crash.Thread
	if thread == nil || thread.AtFault == nil || crash.Signal.Name == "" || crash.Signal.Name == "SIGABRT" {
		return ""
	}
	frames, terms := thread.Frames[*thread.AtFault:], runtime.TermsOrDefault()
	switch fault := frames[0]; {
	case fault.FoundBy == model.FoundByAnchor && *thread.AtFault == 0: // the frames above it are lost
		return ""
	case fault.Managed() && fault.Approximate:
		return "in compiled " + terms.Code + ": that method's, or that of a call inlined into it"
	case fault.Managed():
		return "in " + terms.Code
	case fault.Kind == model.FrameStub:
		return "in generated code" + calledFrom(thread, frames, terms)
	case fault.Origin == model.OriginRuntime:
		return "in the " + terms.Noun + calledFrom(thread, frames, terms)
	case fault.Kind == model.FrameNative && slices.ContainsFunc(frames, (*model.Frame).Managed):
		return "in native code called from " + terms.Caller
	default:
		return ""
	}
}

func calledFrom(thread *model.Thread, frames []*model.Frame, terms model.Terms) string {
	i := slices.IndexFunc(frames, func(f *model.Frame) bool { return !f.InPlatform() })
	switch {
	case i < 0, thread.Err != nil && frames[i].FoundBy == model.FoundByAnchor: // the true caller may be among the lost frames
		return ""
	case frames[i].Managed():
		return ", called from " + terms.Caller
	case frames[i].Kind == model.FrameNative:
		return ", called from native code"
	default:
		return ""
	}
}
