package findings

import (
	"corewalk/internal/model"
)

// signalHandlerLost finds a fault that the runtime provoked on purpose, and that its handler never got.
func signalHandlerLost(evidence *Evidence) []Finding {
	crash, terms := evidence.Crash, evidence.Target.Runtime.TermsOrDefault()
	handling, signal, runtime := crash.Handling, crash.Signal.Name, "the "+terms.Noun
	if handling.Routine == "" && handling.Delivery != model.RaisedAgain {
		return nil
	}
	fault, purpose := routineWords(handling.Routine)
	finding := Finding{
		Kind: model.FindingSignalHandlerLost, Bearing: ClearsPlace, Next: terms.KeepHandler,
		Summary: runtime + " lost its " + signal + " signal handler",
	}
	switch handler := handlerName(handling.Handler); handling.Delivery {
	case model.DeliveredToProgram:
		finding.Summary += " to " + handler + ", which took " + fault + " for a crash"
	case model.DeliveredAndReturned:
		if handling.Handler != nil {
			handler = "another, probably " + handler
		}
		finding.Summary += " to " + handler + ", which took " + fault + " for a crash"
	case model.RaisedAgain:
		finding.Summary = runtime + " probably lost its " + signal + " signal handler to " + handler + ", which took " + fault + " for a crash"
		finding.Evidence = []string{"A handler interrupted " + terms.Code + " and raised the signal again. The fault before it is not on record; most in such code are routine"}
	case model.SignalBlocked:
		finding.Summary = "the thread had blocked " + signal + ", so " + fault + " killed the process without reaching " + runtime + "'s signal handler"
		finding.Next = "Find the native code that calls pthread_sigmask or sigprocmask on this thread, and have it leave SIGSEGV, SIGBUS, SIGFPE and SIGILL unblocked."
	case model.HeldByDebugger:
		finding.Summary = "a debugger stopped at " + fault + ", which is fatal only if " + runtime + " lost its " + signal + " signal handler"
		finding.Next = "If the program also dies without the debugger: " + finding.Next + " If not, tell gdb `handle " + signal + " nostop noprint pass`."
	default:
		finding.Summary += ", so " + fault + " killed the process"
		finding.Evidence = []string{"No handler ran: native code has set " + signal + " back to its default, or has ignored or blocked it"}
	}
	if handling.Routine != "" {
		finding.Evidence = append([]string{"The marked frame did nothing wrong: " + runtime + " provokes this fault " + purpose}, finding.Evidence...)
	}
	return aboutCrash(crash, finding)
}

func routineWords(fault model.RoutineFault) (name, purpose string) {
	switch fault {
	case model.RoutineNullCheck:
		return "a routine null check", "to find a null reference, and its handler throws an exception"
	case model.RoutineZeroDivisor:
		return "a routine check for division by zero", "to find a zero divisor, and its handler throws an exception"
	case model.RoutinePoll:
		return "a routine safepoint poll", "to stop a thread, as for a collection"
	case model.RoutineStackCheck:
		return "a routine check for stack overflow", "to find the end of a stack, and its handler throws an exception"
	case model.RoutineSafeRead:
		return "a routine safe read", "to test whether an address can be read"
	case model.RoutineCPUProbe:
		return "the routine probe of the CPU at start-up", "to test whether vector registers survive a signal"
	default:
		return "a routine fault", ""
	}
}

// handlerName returns such as "on_fault in libshop.so". The handler may be nil.
func handlerName(handler *model.Frame) string {
	switch {
	case handler == nil:
		return "another library's"
	case handler.Function == "" && handler.PC == 0:
		return "one in " + handler.Module
	case handler.Function == "" || handler.Module == "":
		return handler.BriefName()
	default:
		return handler.BriefName() + " in " + handler.Module
	}
}
