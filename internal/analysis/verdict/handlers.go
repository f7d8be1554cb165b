package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// splitAtSignal parts the calls of a signal's handler from those that it interrupted, which did not call it.
// The signal's frame is nil if there is none.
func splitAtSignal(frames []*model.Frame) (handler []*model.Frame, signal *model.Frame, interrupted []*model.Frame) {
	at := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Kind == model.FrameSignal })
	if at <= 0 {
		return frames, nil, nil
	}
	return frames[:at], frames[at], frames[at+1:]
}

// interruption returns such as ", in the SIGALRM handler on_alarm, which interrupted Shop.work", or nothing.
func interruption(crash *model.Crash) string {
	if crash.Thread == nil || crash.Thread.AtFault == nil || len(crash.Thrown) > 0 {
		return ""
	}
	calls, signal, interrupted := splitAtSignal(crash.Thread.Frames[*crash.Thread.AtFault:])
	if signal == nil {
		return ""
	}
	words := ", a " + signal.Name() + " handler that"
	if handler := calls[len(calls)-1]; len(calls) > 1 {
		words = ", in the " + signal.Name() + " handler " + handler.BriefName() + ", which"
	}
	own := slices.IndexFunc(interrupted, func(f *model.Frame) bool { return f.InProgram() && f.Function != "" })
	if len(interrupted) == 0 {
		return words + " interrupted other code"
	}
	return words + " interrupted " + interrupted[max(own, 0)].BriefName()
}

func faultSummary(fault model.FurtherFault) string {
	summary := causeName(&model.Crash{Cause: fault.Cause, Signal: fault.Signal})
	if len(fault.Frames) == 0 {
		return summary
	}
	return summary + " in " + blame(fault.Frames, false)
}

// programsHandler returns the handler in which a fault was, if that is the program's and not the runtime's.
func programsHandler(fault model.FurtherFault) (handler *model.Frame) {
	for _, frame := range fault.Frames {
		if frame.Origin == model.OriginRuntime {
			break
		}
		if frame.Origin != model.OriginSystem {
			handler = frame
		}
	}
	return handler
}

// handlerCrashed is the clause for a second fault that was in a handler of the program's, or that ended the process.
func handlerCrashed(crash *model.Crash, runtime *model.Runtime) string {
	later := crash.Handling.Later
	if len(later) == 0 {
		return ""
	}
	if handler := programsHandler(later[0]); handler != nil {
		return "then its " + crash.Signal.Name + " handler " + handler.BriefName() + " crashed too"
	}
	if later[len(later)-1].Fatal {
		return "then " + reporter(runtime) + " crashed too"
	}
	return ""
}

func reporter(runtime *model.Runtime) string {
	if runtime == nil {
		return "the signal's handler"
	}
	return "the " + runtime.TermsOrDefault().Noun + "'s crash handler"
}

// secondFault tells of the first of the faults in a crash's handlers, and of what they did to the runtime's report.
func secondFault(later []model.FurtherFault, runtime *model.Runtime) string {
	first, more := later[0], ""
	if len(later) > 1 {
		more = ", and more after it"
	}
	switch {
	case runtime == nil || programsHandler(first) != nil:
		return "A second fault followed in the signal's handler: " + faultSummary(first) + more
	case first.Step != "":
		return "A second fault followed in " + reporter(runtime) + " (" + first.Step + ")" + more + ", so its report lacks a part"
	case later[len(later)-1].Fatal:
		return "A second fault followed in " + reporter(runtime) + ", so its report is cut short or missing: " + faultSummary(first) + more
	default:
		return "A second fault followed in " + reporter(runtime) + ", so its report is not whole: " + faultSummary(first) + more
	}
}

func threadWithTID(snapshot *model.Snapshot, tid int) *model.Thread {
	if i := slices.IndexFunc(snapshot.Threads, func(t *model.Thread) bool { return tid != 0 && t.TID == tid }); i >= 0 {
		return snapshot.Threads[i]
	}
	return nil
}

// instigated is the clause for a fault in the program's native code, beside a crash on a thread of the runtime.
// It names only the two ends of the calls, since that thread's stack is shown.
func instigated(snapshot *model.Snapshot) string {
	fault := snapshot.Crash.Instigator()
	if fault == nil {
		return ""
	}
	label, method := "another thread", blamedMethod(fault.Frames)
	if thread := threadWithTID(snapshot, fault.TID); thread != nil {
		label = thread.Ref().Label()
	}
	place := cmp.Or(ownFunction(fault.Frames), fault.Frames[0]).BriefName()
	if method >= 0 {
		place += calledBy + cmp.Or(ownCaller(fault.Frames, method), fault.Frames[method]).NameAndSource()
	}
	return "the likelier culprit is " + label + ", which faulted in " + place
}

// handlerNotes tells of further faults, and of why the runtime's log is cut short or missing.
func handlerNotes(snapshot *model.Snapshot) (notes []string) {
	crash, runtime := snapshot.Crash, snapshot.Target.Runtime
	handling := crash.Handling
	if len(handling.Later) > 0 {
		notes = append(notes, secondFault(handling.Later, runtime))
	}
	const mostShown = 3
	for _, fault := range handling.Beside[:min(len(handling.Beside), mostShown)] {
		label := "Another thread"
		if thread := threadWithTID(snapshot, fault.TID); thread != nil {
			label += ", " + thread.Ref().Label() + ","
		}
		notes = append(notes, label+" crashed too: "+faultSummary(fault))
	}
	if len(handling.Beside) > mostShown {
		notes = append(notes, "So did further threads")
	}
	if runtime == nil || handling.Routine != "" || crash.Cause == model.CauseStackOverflow {
		return notes
	}
	unreported := fmt.Sprintf("The %s wrote no report: ", runtime.TermsOrDefault().Noun)
	switch handling.Delivery {
	case model.SignalBlocked:
		notes = append(notes, unreported+"the thread had blocked "+crash.Signal.Name+", so no handler ran")
	case model.NoHandler:
		notes = append(notes, unreported+"no handler ran for "+crash.Signal.Name)
	}
	return notes
}
