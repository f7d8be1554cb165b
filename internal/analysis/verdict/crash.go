package verdict

import (
	"slices"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/model"
)

// isObscured reports whether an abort's cause is lost. Handlers end in abort, so the part of the stack that
// can't be read may hold the real fault.
func isObscured(crash *model.Crash) bool {
	return crash.Thread != nil && crash.Cause == model.CauseAbort && crash.Message == "" && (crash.Obscured || mayHideCrash(crash.Thread))
}

// MayHideCrash reports whether a snapshot with no verdict of a crash may be of one all the same.
func MayHideCrash(snapshot *model.Snapshot) bool {
	return snapshot.Crash != nil || snapshot.RuntimeErr != nil || slices.ContainsFunc(snapshot.Threads, mayHideCrash)
}

// framesAtFault returns the call to blame and its callers.
func framesAtFault(crash *model.Crash) []*model.Frame {
	if thread := crash.Thread; len(crash.Thrown) == 0 && thread != nil && thread.AtFault != nil {
		calls, _, _ := splitAtSignal(thread.Frames[*thread.AtFault:])
		return calls
	}
	return crash.Thrown
}

// crashClauses returns the parts of a crash's summary, of which some may be empty.
func crashClauses(snapshot *model.Snapshot, found []findings.Finding) []string {
	crash := snapshot.Crash
	if snapshot.Target.Kind == model.TargetHPROF {
		return dumpClauses(crash, found)
	}
	if len(found) > 0 && found[0].Bearing == findings.ClearsPlace {
		return []string{explainedSummary(crash, found), instigated(snapshot)}
	}
	return []string{explainedSummary(crash, found), damagedChunk(crash), overflowSizes(crash.Overflow), strayStackPointer(crash), handlerCrashed(crash, snapshot.Target.Runtime), instigated(snapshot)}
}

func damagedChunk(crash *model.Crash) string {
	if crash.Chunk == nil {
		return ""
	}
	return "in malloc's memory, " + crash.Chunk.String()
}

// explainedSummary leads with the cause of a crash, if a finding names it.
func explainedSummary(crash *model.Crash, found []findings.Finding) string {
	switch {
	case len(found) == 0 || found[0].Bearing == "":
		return crashSummary(crash)
	case found[0].Bearing == findings.ClearsPlace && len(found[0].Callers) > 0:
		return found[0].Summary + ", called from " + blameCallers(found[0].Callers)
	case found[0].Bearing == findings.ClearsPlace:
		return found[0].Summary
	default:
		return found[0].Summary + ": " + crashSummary(crash)
	}
}

// crashSummary says in one line what went wrong and where.
func crashSummary(crash *model.Crash) string {
	summary, frames := causeName(crash), withCalleeOfGlue(crash)
	if crash.Failure != nil {
		summary = failureSummary(crash, frames)
	} else if len(frames) > 0 {
		// Without names, the function that found an error can't be told from those that report it.
		if first := frames[0]; first.Function == "" && first.Origin == model.OriginRuntime && (crash.Cause == model.CauseAssertion || crash.Cause == model.CauseOutOfMemory) {
			frames = slices.Concat([]*model.Frame{{Kind: first.Kind, Function: first.Module}}, frames[1:])
		}
		summary += " in " + blame(frames, crash.Request != "")
	}
	summary += interruption(crash)
	// Any call of malloc may be the one that notices damage.
	if crash.Subject != "" && (crash.Failure == nil || crash.Failure.Kind != model.FailureMallocDamaged) {
		summary += ", while compiling or loading " + crash.Subject
	}
	if len(crash.Problems) > 0 {
		summary += ", which is malformed: " + crash.Problems[0].Message
	}
	return summary
}
