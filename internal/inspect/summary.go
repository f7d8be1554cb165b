package inspect

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// summarize says in one line what went wrong and where. The first of frames is the one at fault.
func summarize(crash *vm.Crash, frames []report.Frame) string {
	summary := mishap(crash)
	if len(frames) > 0 {
		// Without names, the function that found an error can't be told from those that report it.
		if first := frames[0]; first.Function == "" && first.InRuntime() && (crash.Cause == vm.CauseAssertion || crash.Cause == vm.CauseOutOfMemory) {
			frames = slices.Concat([]report.Frame{{Kind: first.Kind, Function: first.Module}}, frames[1:])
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

func mishap(crash *vm.Crash) string {
	signal := crash.Signal
	switch crash.Cause {
	case vm.CauseNullPointer:
		switch signal.Access {
		case arch.AccessExecute:
			return "call through a null pointer"
		case arch.AccessRead, arch.AccessWrite:
			return "null " + string(signal.Access)
		}
		return "use of a null pointer"
	case vm.CauseStackOverflow:
		return "stack overflow"
	case vm.CauseAbort:
		return "abort"
	case vm.CauseAssertion:
		if crash.Request != "" {
			return crash.Request
		}
		if crash.Message == "" || strings.Contains(strings.ToLower(crash.Message), "assert") {
			return "failed assertion"
		}
		return "fatal error"
	case vm.CauseOutOfMemory:
		return "out of memory"
	case vm.CauseException:
		if kind, _, _ := strings.Cut(crash.Message, ":"); kind != "" && !strings.ContainsAny(kind, " \n") {
			return "unhandled " + kind
		}
		return "unhandled exception"
	case vm.CauseSignal:
		return sentSignal(signal)
	default:
		return fault(signal)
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

// integerDivision is the si_code FPE_INTDIV. On x86 it also stands for a quotient that does not fit.
const integerDivision = 1

func fault(signal arch.Signal) string {
	switch {
	case signal.Name == "SIGILL":
		return "illegal instruction"
	case signal.Name == "SIGFPE" && signal.Code == integerDivision:
		return "integer division by zero or overflow"
	case signal.Name == "SIGFPE":
		return "arithmetic fault"
	case signal.Name == "SIGTRAP":
		return "breakpoint trap"
	case signal.Name == "SIGBUS":
		return "bus error"
	case signal.Access == arch.AccessExecute:
		return "jump to a bad address"
	case signal.Access != "":
		return "bad " + string(signal.Access)
	default:
		return "bad memory access"
	}
}

// blame names the frame at fault, and the callers that make it the program's business: its first native
// function outside the C library and the runtime, and its first managed method with code of its own.
// Callers come with their lines, and so does a frame that requested the end.
func blame(frames []report.Frame, requested bool) string {
	hasCode := func(f report.Frame) bool { return f.Managed() && !f.NativeMethod && f.Wrapper == "" }
	method := slices.IndexFunc(frames, func(f report.Frame) bool { return hasCode(f) && !f.InClassLibrary() })
	if method < 0 {
		method = slices.IndexFunc(frames, hasCode)
	}
	function := slices.IndexFunc(frames, func(f report.Frame) bool {
		return f.Managed() || f.Kind == report.FrameNative && !f.InSystemLibrary() && (method < 0 || !f.InRuntime())
	})
	chain := []int{0}
	if function > 0 && !frames[function].Managed() {
		// Below a function of JNI, the JVM's own tell a reader less than which one was misused.
		if entry := &frames[function-1]; entry.InRuntime() && strings.Contains(entry.Function, "jni_") {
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
