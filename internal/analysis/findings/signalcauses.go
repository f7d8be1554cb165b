package findings

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// aboutCrash returns a finding about the thread that crashed.
func aboutCrash(crash *model.Crash, finding Finding) []Finding {
	if crash.Thread != nil {
		finding.Threads = []*model.Thread{crash.Thread}
	}
	return []Finding{finding}
}

// straySignal finds a runtime that crashed in its handler of SIGUSR2, which it expects only from itself.
func straySignal(evidence *Evidence) []Finding {
	crash, noun := evidence.Crash, evidence.Target.Runtime.TermsOrDefault().Noun
	signal := crash.Handling.During
	if signal.Name != "SIGUSR2" || crash.Thread == nil || crash.Thread.AtFault == nil ||
		signal.SenderPID == evidence.Target.PID && crash.Cause != model.CauseNullPointer { // it may be the runtime's own
		return nil
	}
	frames := crash.Thread.Frames[*crash.Thread.AtFault:]
	if handler := max(0, slices.IndexFunc(frames, isSignal)-1); frames[handler].Origin != model.OriginRuntime {
		return nil
	}
	finding := Finding{
		Kind: model.FindingStraySignal, Bearing: ClearsPlace,
		Summary: "a stray SIGUSR2 reached the handler with which the " + noun + " suspends its own threads",
		Next:    "Stop whatever sends it, such as a script that rotates logs or a kill with the wrong pid, or have that use another signal.",
	}
	if signal.SenderPID != 0 {
		finding.Summary = fmt.Sprintf("a stray SIGUSR2 from pid %d (uid %d) reached the handler with which the %s suspends its own threads", signal.SenderPID, signal.SenderUID, noun)
	}
	return aboutCrash(crash, finding)
}

// forbiddenCall finds a system call for which a seccomp filter ended the process.
func forbiddenCall(evidence *Evidence) []Finding {
	call := evidence.Crash.Handling.SystemCall
	if call == "" {
		return nil
	}
	return aboutCrash(evidence.Crash, Finding{
		Kind: model.FindingSeccompFilter, Bearing: ExplainsFault, Summary: "a seccomp filter does not allow " + call,
		Next: "Allow " + call + " in the filter: SystemCallFilter= of a systemd unit, or the container's seccomp profile. Or have it fail with an error, as by SystemCallErrorNumber=EPERM.",
	})
}

// floatTrap finds arithmetic that faulted only because a trap was unmasked.
func floatTrap(evidence *Evidence) []Finding {
	signal := evidence.Crash.Signal
	if !signal.IsFloatTrap() {
		return nil
	}
	return aboutCrash(evidence.Crash, Finding{
		Kind: model.FindingFloatTrap, Bearing: ExplainsFault, Summary: "native code has turned on floating-point traps",
		Evidence: []string{"By default such an operation gives a result, such as infinity or NaN. A thread keeps the setting, and hands it to those that it starts"},
		Next:     "Find the library that calls feenableexcept, or was built with -ffpe-trap or by Free Pascal, and have it mask the traps again before it returns.",
	})
}
