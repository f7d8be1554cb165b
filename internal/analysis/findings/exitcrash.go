package findings

import (
	"slices"
	"strings"

	"corewalk/internal/model"
)

const nextAfterExitCrash = "Stop and join the threads that use native code before the exit, or have the library never destroy its static objects: " +
	"their destructors run while other threads go on."

// crashedInExit finds a crash that came while the process was exiting.
func crashedInExit(evidence *Evidence) []Finding {
	crash, exit := evidence.Crash, evidence.findExit()
	if crash.Handling.Routine != "" || len(crash.Thrown) > 0 {
		return nil
	}
	if shutdown := crash.Handling.Shutdown; exit == nil && shutdown != "" {
		summary := "the process was exiting"
		if shutdown == model.RuntimeEnded {
			summary = "the process was probably exiting"
		}
		return aboutCrash(crash, Finding{
			Kind: model.FindingExiting, Bearing: ExplainsFault, Summary: summary, Next: nextAfterExitCrash,
			Evidence: []string{"The " + evidence.Target.Runtime.TermsOrDefault().Noun + " had shut down, after which exit handlers and destructors run. A core shows which"},
		})
	}
	if exit == nil || crash.Thread == nil || crash.Thread.AtFault == nil || followsFault(crash, exit.runner) {
		return nil
	}
	finding := Finding{
		Kind: model.FindingExiting, Bearing: ExplainsFault, Threads: distinct(crash.Thread, exit.runner, exit.caller),
		Culprits: distinct(crash.Thread, exit.runner), Evidence: evidence.howExitBegan(exit), Next: nextAfterExitCrash,
	}
	runner, handler := exit.runner.Ref().Label(), exitHandlerOf(exit.runner)
	switch {
	case exit.runner == crash.Thread:
		finding.Summary = "the process was exiting, and ran its exit handlers"
		if handler != nil {
			finding.Summary = "the process was exiting, in its exit handler " + handler.ShortName()
		}
		finding.Evidence = append([]string{"The thread that crashed, " + runner + ", ran the exit handlers"}, finding.Evidence...)
		finding.Next = "See what that handler uses that is already gone: handlers and destructors run in the reverse order of their making, and after the runtime has stopped."
	case !runsNativeExit(exit.runner): // nothing native has been destroyed yet
		finding.Summary = "the process was exiting"
		if exit.step != runner {
			finding.Summary += ", and waited for " + exit.step
		}
		finding.Next = "See whether the code that runs at shutdown closes something that the marked frame still uses."
	case handler != nil:
		finding.Summary = "the process was exiting, with " + exit.runner.Label() + " in the exit handler " + handler.ShortName()
		finding.Evidence = append([]string{runner + " is in " + handler.NameAndSource() + ", and the handlers before it have run"}, finding.Evidence...)
	default:
		finding.Summary = "the process was exiting, and " + exit.runner.Label() + " had run exit handlers"
		finding.Evidence = append([]string{runner + " is in the C library's exit, between the handlers or past them"}, finding.Evidence...)
	}
	return []Finding{finding}
}

// followsFault reports whether a thread exits because of a crash, as a runtime or a handler may.
func followsFault(crash *model.Crash, runner *model.Thread) bool {
	if runner == crash.Thread {
		return exitFrame(runner) < *runner.AtFault
	}
	return slices.ContainsFunc(runner.Frames[exitFrame(runner):], func(f *model.Frame) bool {
		return f.Signal == "SIGSEGV" || f.Signal == "SIGBUS" || f.Signal == "SIGABRT"
	})
}

// runsNativeExit reports whether a thread has come as far as the C library's exit.
func runsNativeExit(thread *model.Thread) bool {
	at := exitFrame(thread)
	return at < len(thread.Frames) && !thread.Frames[at].Managed() && thread.Frames[at].Origin != model.OriginRuntime
}

// exitHandlerOf is handlerOf, but leaves out the frames that report a crash, and what the C library calls to flush its streams.
func exitHandlerOf(thread *model.Thread) *model.Frame {
	end := exitFrame(thread)
	frames := thread.Frames[:min(end+1, len(thread.Frames))]
	if thread.AtFault != nil && *thread.AtFault <= end {
		frames = frames[*thread.AtFault:]
	}
	for _, frame := range slices.Backward(frames) {
		if frame.Origin != model.OriginSystem {
			break
		}
		if strings.HasPrefix(frame.PublicName(), "IO_") {
			return nil
		}
	}
	return handlerOf(&model.Thread{ID: thread.ID, Frames: frames})
}
