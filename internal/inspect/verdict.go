package inspect

import (
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// verdict says what happened. The threads must have been described.
func (now *instant) verdict() (verdict report.Verdict) {
	switch {
	case now.crash != nil:
		verdict = now.crashVerdict()
	case now.stalled():
		verdict = now.stallVerdict()
	case len(now.locks.cycles) > 0:
		verdict = deadlockVerdict(now.locks.cycles)
	default:
		return now.quietVerdict()
	}
	if now.crash == nil {
		if verdict.Abandoned = now.locks.abandoned(); len(verdict.Abandoned) > 0 {
			verdict.Summary += "; " + summarizeAbandoned(verdict.Abandoned)
		}
		if ending, sender := now.endedFromOutside(); ending != "" {
			verdict.Summary, verdict.Sender = verdict.Summary+"; "+ending, sender
		}
	}
	if verdict.Stopped = now.process.Stopped; verdict.Stopped {
		verdict.Summary += "; the process is also stopped by a signal"
	}
	return verdict
}

// quietVerdict is that of a target which shows no crash, stall or deadlock.
func (now *instant) quietVerdict() report.Verdict {
	verdict := report.Verdict{Kind: report.VerdictNone, Stopped: now.process.Stopped}
	verdict.Summary, verdict.Sender = now.occasion()
	if doubt := now.doubt(); doubt != "" {
		verdict.Kind, verdict.Summary = report.VerdictUnknown, doubt+"; "+verdict.Summary
	}
	if verdict.Abandoned = now.locks.abandoned(); len(verdict.Abandoned) > 0 {
		verdict.Summary = summarizeAbandoned(verdict.Abandoned) + "; " + verdict.Summary
	}
	return verdict
}

func (now *instant) crashVerdict() report.Verdict {
	crash := now.crash
	verdict := report.Verdict{
		Kind: report.VerdictCrash, Cause: string(crash.Cause), Signal: crash.Signal.Name, Access: string(crash.Signal.Access),
		Assertion: crash.Message, Subject: crash.Subject,
	}
	// For other signals the kernel gives the pc as the address.
	if crash.Signal.HasAddr && isMemorySignal(crash.Signal) {
		verdict.Address = new(report.Addr(crash.Signal.Addr))
	}
	var frames []report.Frame
	if i := slices.IndexFunc(now.threads, now.crashed); i >= 0 {
		th := now.threads[i]
		verdict.TID = th.TID
		if fault := th.FrameAtFault(); fault >= 0 {
			frames = th.Frames[fault:]
		}
		// Handlers end in abort, so the part of the stack that is lost may hold the real fault.
		if crash.Cause == vm.CauseAbort && crash.Message == "" && (crash.Obscured || blind(th)) {
			verdict.Kind, verdict.Cause = report.VerdictUnknown, ""
			verdict.Summary = "the process aborted, but too little of its stack can be read to tell why"
			return verdict
		}
	}
	if len(crash.Thrown) > 0 {
		verdict.Thrown = now.walker.Describe(unwind.Stack{Frames: crash.Thrown})
		frames = verdict.Thrown
	}
	verdict.Summary = summarize(crash, frames)
	return verdict
}

// occasion says how there came to be a target to look at, when it was not by a crash.
func (now *instant) occasion() (string, *report.Sender) {
	if now.process.Stopped {
		return fmt.Sprintf("the process is stopped, as by SIGSTOP or Ctrl-Z; `kill -CONT %d` lets it go on", now.process.PID), nil
	}
	if now.process.Kind == report.TargetProcess {
		return "the process is alive", nil
	}
	if ending, sender := now.endedFromOutside(); ending != "" {
		return ending, sender
	}
	if signal, found := now.endingSignal(); found {
		return "the core was taken at a " + signal.Name + " that the runtime handles routinely", nil
	}
	return "the core was taken of a running process", nil
}

// endedFromOutside says which signal ended the process, if another process or the terminal sent it.
func (now *instant) endedFromOutside() (string, *report.Sender) {
	signal, found := now.endingSignal()
	switch {
	case !found || !now.fromOutside(signal):
		return "", nil
	case !sentByProcess(signal):
		return `the process was ended by SIGQUIT from its terminal (Ctrl-\)`, nil
	}
	sender := &report.Sender{PID: signal.SenderPID, UID: signal.SenderUID, Signal: signal.Name}
	if sender.PID == 0 {
		return fmt.Sprintf("%s was sent from outside the process's container, or by a sender that is not on record", signal.Name), sender
	}
	return fmt.Sprintf("the process was ended by %s from pid %d (uid %d)", signal.Name, sender.PID, sender.UID), sender
}

// endingSignal returns the signal that led to the core. One from outside counts before any that is routine.
func (now *instant) endingSignal() (signal arch.Signal, found bool) {
	for i := range now.stacks {
		stack := &now.stacks[i]
		if stack.Thread.Fatal == nil {
			continue
		}
		for _, frame := range slices.Backward(stack.Frames) {
			if frame.Signal != nil && dumpsCore(frame.Signal.Signal) && now.fromOutside(frame.Signal.Signal) {
				return frame.Signal.Signal, true
			}
		}
		return *stack.Thread.Fatal, true
	}
	return arch.Signal{}, false
}

// doubt says what keeps a target that shows no crash from getting the verdict none, if anything.
func (now *instant) doubt() string {
	if now.runtimeErr != nil {
		return "no crash shows, but the runtime can't be read"
	}
	switch unread := filter(now.threads, blind); {
	case len(unread) == 1:
		return "no crash shows, but the stack of " + unread[0].Label() + " can't be read"
	case len(unread) > 1:
		return fmt.Sprintf("no crash shows, but the stacks of %d threads can't be read", len(unread))
	case now.stall != nil:
		return "no crash shows, but " + now.laggard().Label() + " may be stalling the runtime"
	case now.locks.lost != nil:
		return "no crash or deadlock shows, but some locks can't be read"
	case len(now.locks.unowned) > 0:
		return "no crash shows, but a deadlock can't be ruled out: " + summarizeUnowned(now.locks.unowned)
	}
	return ""
}

// blind reports whether a stack ends so early that a crash could hide in the rest. A crash handler
// runs above the thread's managed frames, so a walk that reached those has seen it.
func blind(th *thread) bool {
	return th.problem() != nil && (th.stack == nil || !slices.ContainsFunc(th.stack.Frames, func(f unwind.Frame) bool { return f.Code != nil }))
}
