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

// stalled reports whether a stall is certain.
func (now *instant) stalled() bool { return now.stall != nil && now.stall.Unproven == "" }

// laggard returns the thread that the runtime waits for.
func (now *instant) laggard() *thread {
	return now.threads[slices.IndexFunc(now.threads, func(th *thread) bool { return th.TID == now.stall.Stack.Thread.TID })]
}

func (now *instant) stallGaps() []report.Gap {
	if now.stall == nil || now.stalled() {
		return nil
	}
	return []report.Gap{{
		What: "whether the runtime is stalled", Why: now.laggard().Label() + " " + now.stall.Effect + ", but " + now.stall.Unproven,
		Fix: "look at the running process, or see whether a second core has that thread in the same place",
	}}
}

// stallVerdict needs the threads to have been described.
func (now *instant) stallVerdict() report.Verdict {
	verdict := report.Verdict{Kind: report.VerdictStall, TID: now.stall.Stack.Thread.TID}
	verdict.Summary = now.laggard().Label() + " " + now.stall.Effect
	if now.stall.Lasted > 0 {
		verdict.Summary += ", for " + now.stall.Lasted.Round(100*time.Millisecond).String() + " so far"
	}
	if frames := now.laggard().Frames; len(frames) > 0 {
		verdict.Summary += ", in " + blame(frames, false)
	}
	return verdict
}
