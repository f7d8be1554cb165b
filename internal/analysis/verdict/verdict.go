// Package verdict says in one line what happened to a process, and how much that should worry its reader.
package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

// Verdict is the conclusion about a snapshot.
type Verdict struct {
	Kind    model.VerdictKind
	Summary string
	Health  model.Health
	// Signature is set for a crash. It is equal for two that have one bug.
	Signature string
	// Placeless says that the signature has only the kind of the crash, which several bugs may share.
	Placeless bool
	// FaultIn says whose instruction faulted, if that is known. It completes "The fault was …".
	FaultIn  string
	Findings []findings.Finding
	// Notes has a line for each further fault of a crash, and says why the runtime did not report it.
	Notes []string
	// Remark is set if there is no finding, and some threads are held up all the same.
	Remark *findings.Remark
	// Suspects has the threads whose stacks most often explain a hang.
	Suspects map[*model.Thread]bool
}

// Of needs a snapshot with every thread's frames.
func Of(evidence *findings.Evidence) Verdict {
	snapshot, locks, v := evidence.Snapshot, evidence.Waits, Verdict{Findings: findings.Find(evidence)}
	var clauses []string
	ending := endedFromOutside(snapshot.Ending)
	stopped := ""
	if snapshot.Stopped {
		stopped = "the process is also stopped by a signal"
	}
	switch {
	case snapshot.Crash != nil && isObscured(snapshot.Crash):
		v.Kind, clauses = model.VerdictUnknown, []string{"the process aborted, but too little of its stack can be read to tell why", stopped}
	case snapshot.Crash != nil:
		v.Kind, clauses, v.FaultIn = model.VerdictCrash, append(crashClauses(snapshot, v.Findings), stopped), faultIn(snapshot.Crash, snapshot.Target.Runtime)
		v.Signature, v.Notes = signature(snapshot, v.Findings), handlerNotes(snapshot)
		v.Placeless = isPlaceless(snapshot.Crash, v.Findings)
	case snapshot.Stall != nil && snapshot.Stall.Unproven == "":
		v.Kind, clauses = model.VerdictStall, []string{stallSummary(snapshot.Stall), ending, stopped}
	case len(locks.Deadlocks) > 0:
		v.Kind, clauses = model.VerdictDeadlock, []string{deadlockSummary(locks.Deadlocks), ending, stopped}
	default:
		reservation := whyUndecided(snapshot, locks)
		v.Kind, clauses = model.VerdictNone, []string{"", circumstances(snapshot)}
		if reservation != "" {
			clauses[0] = "no crash shows, but " + reservation
		}
		if len(v.Findings) > 0 {
			clauses = []string{v.Findings[0].Summary, reservation, ending, stopped}
		} else if v.Remark = findings.RemarkOn(evidence); v.Remark != nil && reservation == "" {
			clauses = append(clauses, v.Remark.Summary)
		}
		if reservation != "" {
			v.Kind = model.VerdictUnknown
		}
	}
	v.Summary = strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
	v.assess(evidence)
	if snapshot.Target.Kind == model.TargetHPROF {
		v.qualifyForDump(evidence)
	}
	return v
}

// Gaps lists what a snapshot lacks for a verdict on its locks and its runtime.
func Gaps(snapshot *model.Snapshot, locks *waits.Graph) []model.Gap {
	if snapshot.Crash != nil { // threads pile up behind one that has crashed
		return runtimeGaps(snapshot)
	}
	return LockGaps(snapshot, locks)
}

// LockGaps is Gaps for a question about the locks themselves, which a crash does not answer.
func LockGaps(snapshot *model.Snapshot, locks *waits.Graph) []model.Gap {
	return append(runtimeGaps(snapshot), locks.UnownedGaps()...)
}

func runtimeGaps(snapshot *model.Snapshot) (gaps []model.Gap) {
	if snapshot.LocksErr != nil {
		gaps = append(gaps, model.Gap{What: "some locks, which may hide a deadlock", Why: snapshot.LocksErr})
	}
	if stall := snapshot.Stall; stall != nil && stall.Unproven != "" {
		const fix = "look at the running process, or see whether a second core has that thread in the same place"
		gaps = append(gaps, model.Gap{What: "whether the runtime is stalled", Why: model.Because(stall.Thread.Label()+" "+stall.Effect+", but "+stall.Unproven, fix)})
	}
	return gaps
}

func stallSummary(stall *model.Stall) string {
	summary := stall.Thread.Ref().Label() + " " + stall.Effect
	if stall.Lasted > 0 {
		summary += ", for " + stall.Lasted.Round(100*time.Millisecond).String() + " so far"
	}
	if frames := stall.Thread.Frames; len(frames) > 0 {
		summary += ", in " + blame(frames, false)
	}
	return summary
}

func deadlockSummary(deadlocks []waits.Deadlock) string {
	const mostNamed = 6
	first := deadlocks[0]
	var labels []string
	for _, thread := range first.Threads[:min(len(first.Threads), mostNamed)] {
		labels = append(labels, thread.Ref().Label())
	}
	if more := len(first.Threads) - mostNamed; more > 0 {
		labels = append(labels, fmt.Sprintf("%d more threads", more))
	}
	summary := labels[0] + " waits for a lock that it holds itself"
	if lock := first.Locks[0]; lock.Kind == model.LockTask {
		summary = labels[0] + " waits for the result of the task that it is running"
	} else if lock.Owner == nil {
		summary = labels[0] + " waits for the write lock while it holds the read lock"
	}
	if last := len(labels) - 1; last > 0 {
		summary = strings.Join(labels[:last], ", ") + " and " + labels[last] + " wait for each other"
		if !slices.ContainsFunc(first.Locks, func(lock *waits.Lock) bool { return lock.Kind.IsThread() }) {
			summary += "'s locks"
		}
	}
	if len(deadlocks) > 1 {
		summary += fmt.Sprintf(", in one of %d cycles", len(deadlocks))
	}
	return summary
}

// circumstances says how there came to be a target to look at, when it was not by a crash.
func circumstances(snapshot *model.Snapshot) string {
	switch ending := snapshot.Ending; {
	case snapshot.Stopped:
		return fmt.Sprintf("the process is stopped, as by SIGSTOP or Ctrl-Z; `kill -CONT %d` lets it go on", snapshot.Target.PID)
	case snapshot.Target.Kind == model.TargetProcess:
		return "the process is alive"
	case snapshot.Target.Kind == model.TargetHPROF:
		return "the dump marks no thread as out of memory"
	case ending == nil:
		return "the core was taken of a running process"
	case ending.FromOutside:
		return endedFromOutside(ending)
	default:
		return "the core was taken at a " + ending.Name + " that the runtime handles routinely"
	}
}

// endedFromOutside says which signal ended the process, if another process or the terminal sent it.
func endedFromOutside(ending *model.Ending) string {
	switch {
	case ending == nil || !ending.FromOutside:
		return ""
	case !ending.SentByProcess():
		return `the process was ended by SIGQUIT from its terminal (Ctrl-\)`
	case ending.SenderUnknown:
		return ending.Name + " was sent by a process, but the log does not say by which"
	case ending.SenderPID == 0:
		return ending.Name + " was sent from outside the process's container, or by a sender that is not on record"
	default:
		return fmt.Sprintf("the process was ended by %s from pid %d (uid %d)", ending.Name, ending.SenderPID, ending.SenderUID)
	}
}

// whyUndecided says what keeps a target that shows no crash from getting the verdict none, if anything.
func whyUndecided(snapshot *model.Snapshot, locks *waits.Graph) string {
	var unowned []*model.Thread
	for _, waits := range locks.Unowned {
		unowned = append(unowned, waits.Threads...)
	}
	const mayDeadlock = "a deadlock can't be ruled out: "
	switch unread := model.Filter(snapshot.Threads, mayHideCrash); {
	case snapshot.RuntimeErr != nil:
		return "the runtime can't be read"
	case len(unread) == 1:
		return "the stack of " + unread[0].Label() + " can't be read"
	case len(unread) > 1:
		return fmt.Sprintf("the stacks of %d threads can't be read", len(unread))
	case snapshot.Stall != nil:
		return snapshot.Stall.Thread.Label() + " may be stalling the runtime"
	case snapshot.LocksErr != nil:
		return "some locks can't be read, which may hide a deadlock"
	case len(unowned) == 1:
		return mayDeadlock + unowned[0].Label() + " waits for a lock whose owner is not known"
	case len(unowned) > 1:
		return fmt.Sprintf(mayDeadlock+"%d threads wait for locks whose owners are not known", len(unowned))
	}
	return ""
}

// mayHideCrash reports whether a stack ends so early that a crash could lie in the rest. A crash handler
// runs above the thread's generated code, so a walk that reached that has seen it.
func mayHideCrash(thread *model.Thread) bool {
	return thread.Err != nil && !slices.ContainsFunc(thread.Frames, func(f *model.Frame) bool { return f.Managed() || f.Kind == model.FrameStub })
}

const (
	// busyPercent is the share of a CPU from which a thread's whole stack is of interest.
	busyPercent = 10
	// spinningPercent is the share from which it may be in an endless loop. On a loaded machine such a
	// thread gets far less than all of a CPU.
	spinningPercent = 50
)

// assess sets the suspects, and the health, which is good only for a process in which nothing looks stuck.
func (v *Verdict) assess(evidence *findings.Evidence) {
	snapshot, locks := evidence.Snapshot, evidence.Waits
	v.Suspects = map[*model.Thread]bool{}
	for _, thread := range locks.Blockers() {
		v.Suspects[thread] = true
	}
	if v.Remark != nil {
		for _, thread := range v.Remark.Threads {
			v.Suspects[thread] = true
		}
	}
	stuck, awaiting := snapshot.Stopped || v.Remark != nil, 0
	for _, thread := range snapshot.Threads {
		status := evidence.Activities.Of(thread)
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
	case v.Kind != model.VerdictNone && v.Kind != model.VerdictUnknown, len(v.Findings) > 0:
		v.Health = model.HealthAlarm
	case v.Kind == model.VerdictUnknown, stuck, awaiting > 1: // one is usual: the main thread, until the others are done
		v.Health = model.HealthWarning
	default:
		v.Health = model.HealthGood
	}
}
