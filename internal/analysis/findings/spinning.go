package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"corewalk/internal/analysis/activity"
	"corewalk/internal/model"
)

// spinning finds threads of the program's that never wait, and never leave one call. One instant can't show that,
// so a file has no such finding.
func spinning(evidence *Evidence) (found []Finding) {
	if evidence.Crash != nil || evidence.Target.Kind != model.TargetProcess {
		return nil
	}
	var places []string
	byPlace := map[string][]*model.Thread{}
	for _, thread := range evidence.Threads {
		switch {
		case !evidence.maySpin(thread):
		case thread.Backlog != nil: // only its queue tells one finalizer from many, and finalizerStuck goes by that
		case thread.Motion == "":
			found = append(found, Finding{Kind: model.FindingSpinning, watch: []*model.Thread{thread}, unproven: true})
		case thread.Motion == model.MotionSpinning:
			place := thread.Frames[thread.Spin.Call].Name()
			if byPlace[place] == nil {
				places = append(places, place)
			}
			byPlace[place] = append(byPlace[place], thread)
		}
	}
	slices.SortStableFunc(places, func(a, b string) int { return cmp.Compare(len(byPlace[b]), len(byPlace[a])) })
	for _, place := range places {
		found = append(found, evidence.describeSpin(byPlace[place]))
	}
	return found
}

// maySpin leaves out a thread whose spinning is told already: in a stall, or in a cycle of locks.
func (e *Evidence) maySpin(thread *model.Thread) bool {
	status := e.Activities.Of(thread)
	if status.ForRuntime || status.Own == model.NoFrame || thread.TID == 0 || thread.Carrying != nil || e.Stall != nil && e.Stall.Thread == thread {
		return false
	}
	if e.Waits.AwaitedBy(thread) != nil {
		_, explained := e.lastInLine(thread)
		return !explained && thread.Motion == model.MotionSpinning
	}
	return status.Activity == model.ActivityRunning || thread.MayBeStopped()
}

func (e *Evidence) describeSpin(threads []*model.Thread) Finding {
	first, count := threads[0], len(threads)
	finding := Finding{
		Kind: model.FindingSpinning, Threads: threads, Culprits: threads[:1], Frame: spinFrame(first, e.Activities.Of(first)),
		Next:             "See what should end that loop: corewalk stacks TARGET --thread " + fmt.Sprint(first.TID) + " --locals",
		followsCollector: true,
	}
	percent, used := 0.0, time.Duration(0)
	for _, thread := range threads {
		percent, used = percent+thread.Spin.CPUPercent, used+thread.Spin.Used
	}
	share := fmt.Sprintf("%.0f%%", percent)
	if percent < 1 {
		share = "under 1%"
	}
	finding.Summary = fmt.Sprintf("%s %s in %s, at %s of a CPU", title(threads), agreeing(count, "spins", "spin"), nearLine(finding.Frame), share)
	finding.Evidence = []string{fmt.Sprintf("%s that call nor waited in the %s for which %s watched, and %s used %s of CPU time in all",
		agreeing(count, "It neither left", "They neither left"), first.Spin.Watched.Round(100*time.Millisecond), agreeing(count, "it was", "they were"),
		agreeing(count, "has", "have"), used.Round(10*time.Millisecond))}
	if callee := slices.Index(first.Frames, finding.Frame) - 1; callee >= 0 {
		for callee > 0 && (first.Frames[callee].Role == model.RoleGlue || first.Frames[callee].Kind == model.FrameStub) {
			callee--
		}
		if frame := first.Frames[callee]; frame.Function != "" && frame.Origin != model.OriginRuntime && frame.Kind != model.FrameSignal {
			finding.Evidence = append(finding.Evidence, "From there it had called "+frame.ShortName())
		}
	}
	return finding
}

// nearLine is ShortNameAndLine for a call that runs, whose exact line the compiler may not have recorded.
func nearLine(frame *model.Frame) string {
	if frame.Line <= 0 && frame.NearestLine > 0 {
		return fmt.Sprintf("%s (%s, perhaps near line %d)", frame.ShortName(), frame.Source(), frame.NearestLine)
	}
	return frame.ShortNameAndLine()
}

// spinFrame returns the call that a thread never left, or the application's own above it if that one is a library's.
func spinFrame(thread *model.Thread, status activity.Status) *model.Frame {
	return thread.Frames[max(thread.Spin.Call, status.Own)]
}
