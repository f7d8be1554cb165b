package inspect

import (
	"slices"
	"time"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// findStall is a reader for observe.
func (now *instant) findStall() error {
	if finder, ok := now.snapshot.(vm.StallFinder); ok && now.crash == nil {
		now.stall = finder.Stall(now.stacks)
	}
	return nil
}

// stallVerdict needs the threads to have been described.
func (now *instant) stallVerdict() report.Verdict {
	verdict := report.Verdict{Kind: report.VerdictStall, TID: now.stall.Stack.Thread.TID}
	i := slices.IndexFunc(now.threads, func(th *thread) bool { return th.TID == verdict.TID })
	verdict.Summary = now.threads[i].Label() + " " + now.stall.Effect
	if now.stall.Lasted > 0 {
		verdict.Summary += ", for " + now.stall.Lasted.Round(100*time.Millisecond).String() + " so far"
	}
	if frames := now.threads[i].Frames; len(frames) > 0 {
		verdict.Summary += ", in " + blame(frames, false)
	}
	return verdict
}
