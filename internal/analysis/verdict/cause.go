package verdict

import (
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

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
	case "": // a log may not name it
		return "fatal signal"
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
