package findings

import "corewalk/internal/model"

// gaveUp names the condition for which a runtime ended the process on purpose.
func gaveUp(e *Evidence) []Finding {
	crash, runtime := e.Crash, e.Target.Runtime.TermsOrDefault().Noun
	var finding Finding
	switch crash.GaveUp {
	case model.GiveUpCodeSpace:
		finding = Finding{
			Kind: model.FindingMetadataFull, Bearing: ClearsPlace, Summary: "the code cache is full, and the " + runtime + " had no room for a stub that it needs",
			Evidence: []string{"that space is reserved at the start, so the machine's free memory does not matter"},
			Next:     "raise -XX:ReservedCodeCacheSize, or -XX:NonNMethodCodeHeapSize if that is set",
		}
	case model.GiveUpStopTimeout:
		finding = Finding{
			Kind: model.FindingSafepointTimeout, Bearing: ExplainsFault, Summary: "the " + runtime + " ended itself, since a thread did not reach a safepoint in time",
			Evidence: []string{"-XX:+AbortVMOnSafepointTimeout or -XX:HandshakeTimeout asks for that"},
			Next:     "raise the time limit, or remove the flag; the warning on the " + runtime + "'s output names the thread",
		}
		if crash.Cause == model.CauseSignal && crash.Thread != nil {
			finding.Summary = "the " + runtime + " ended itself, since " + crash.Thread.Label() + " did not reach a safepoint in time"
			finding.Evidence[0] += ": it sends the signal to the late thread, and no instruction was illegal"
			finding.Next = "if that code has a long counted loop, add -XX:+UseCountedLoopSafepoints; if the machine was starved of CPU, raise the time limit"
		}
	case model.GiveUpThreadState:
		finding = Finding{
			Kind: model.FindingThreadState, Bearing: ExplainsFault, Summary: "a thread entered the " + runtime + " while it still counted as being in native code",
			Evidence: []string{"native code probably called a method by its own address, or an internal function of the " + runtime},
			Next:     "call back through a delegate, as from Marshal.GetFunctionPointerForDelegate; MONO_THREADS_SUSPEND=preemptive does without these states",
		}
	default:
		return nil
	}
	if crash.Thread != nil {
		finding.Threads = []*model.Thread{crash.Thread}
	}
	return []Finding{finding}
}
