package verdict

import (
	"corewalk/internal/analysis/activity"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

const (
	// busyPercent is the share of a CPU from which a thread's whole stack is of interest.
	busyPercent = 10
	// spinningPercent is the share from which it may be in an endless loop. On a loaded machine such a
	// thread gets far less than all of a CPU.
	spinningPercent = 50
)

// assess sets the suspects, and the health, which is good only for a process in which nothing looks stuck.
func (v *Verdict) assess(snapshot *model.Snapshot, locks *waits.Graph) {
	v.Suspects = map[*model.Thread]bool{}
	for _, thread := range locks.Blockers() {
		v.Suspects[thread] = true
	}
	stuck, awaiting := snapshot.Stopped || len(v.Findings) > 0, 0
	for _, thread := range snapshot.Threads {
		status := activity.Of(thread, locks)
		runs, blocked := status.Activity == model.ActivityRunning, status.Activity == model.ActivityBlocked
		if status.Activity == model.ActivityAwaitingResult {
			awaiting++
			v.Suspects[thread] = true
		}
		if thread.CPUPercent >= busyPercent || thread.Duty.ServesProgram() || (runs || blocked) && !status.ForRuntime {
			v.Suspects[thread] = true
		}
		stuck = stuck || thread.CPUPercent >= spinningPercent || thread.Duty.ServesProgram() && !runs || blocked && !status.ForRuntime
	}
	switch {
	case v.Kind != model.VerdictNone && v.Kind != model.VerdictUnknown:
		v.Health = model.HealthAlarm
	case v.Kind == model.VerdictUnknown, stuck, awaiting > 1: // one is usual: the main thread, until the others are done
		v.Health = model.HealthWarning
	default:
		v.Health = model.HealthGood
	}
}
