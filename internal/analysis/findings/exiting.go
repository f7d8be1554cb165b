package findings

import (
	"cmp"
	"slices"

	"corewalk/internal/model"
)

// exit is a process's exit, as far as it has come.
type exit struct {
	// runner does its present step, and caller began it. They differ where a runtime hands the last steps to a thread of its own.
	runner, caller *model.Thread
	// awaited is the thread whose work must end first, and which may be the runner. Step names that work.
	awaited *model.Thread
	step    string
	// holdouts are the threads that the runtime has yet to stop, if that is the step.
	holdouts []*model.Thread
}

// exiting finds a process that has begun to exit, and waits for something first.
func exiting(evidence *Evidence) []Finding {
	if evidence.Crash != nil {
		return nil
	}
	exit := evidence.findExit()
	if exit == nil {
		return nil
	}
	finding := Finding{Kind: model.FindingExiting, Threads: distinct(exit.awaited, exit.runner, exit.caller)}
	last, explained := evidence.lastInLine(exit.awaited)
	switch {
	case explained, evidence.Stall != nil && evidence.Stall.Unproven == "":
		finding.Summary, finding.Frame = "the process is exiting, and this keeps it from ending", evidence.ownFrame(exit.awaited)
		finding.Evidence = []string{"The exit waits for " + exit.step + ", which is in " + evidence.where(exit.awaited)}
		finding.Next = "It will not end by itself: keep a core, and then use kill -KILL."
	default:
		evidence.describeExit(&finding, exit, last)
		// A runtime signals a thread in native code again and again, so both move and neither gets anywhere.
		if !slices.ContainsFunc(exit.holdouts, runsOwnNativeCode) {
			finding.watch, finding.mayPoll, finding.unproven = []*model.Thread{last}, true, last.Motion == model.MotionMoving
		}
	}
	finding.Evidence = append(finding.Evidence, evidence.howExitBegan(exit)...)
	return []Finding{finding}
}

func (e *Evidence) describeExit(finding *Finding, exit *exit, last *model.Thread) {
	finding.Summary = "the process's exit waits for "
	finding.Culprits = distinct(exit.awaited, last)
	finding.Next = "Give that wait a time limit, or end what it waits for before the exit. Until then only kill -KILL ends the process."
	switch lock := e.Waits.AwaitedBy(exit.awaited); {
	case exit.holdouts != nil:
		first := exit.holdouts[0]
		finding.Summary += title(exit.holdouts) + ", which the runtime can't stop" + agreeing(len(exit.holdouts), " in ", ", the first in ") + e.where(first)
		finding.Threads, finding.Culprits = distinct(append(exit.holdouts, finding.Threads...)...), distinct(first, exit.runner)
		finding.Next = "Make that call return before the exit. Until then only kill -KILL ends the process."
	case last == exit.awaited:
		finding.Summary += exit.step + ", which " + e.doing(last)
	default:
		holder := lock.Holders()[0].Thread
		if lock.Kind.IsThread() {
			finding.Summary += exit.step + ", which waits for " + holder.Ref().Label()
		} else {
			finding.Summary += exit.step + ", which waits for " + lock.Name() + ", held by " + holder.Ref().Label()
		}
		finding.Evidence = []string{exit.awaited.Ref().Label() + " is in " + e.where(exit.awaited)}
		if last == holder {
			finding.Summary += ", and that thread " + e.doing(last)
		} else {
			finding.Evidence = append(finding.Evidence, "The last in that line is "+last.Ref().Label()+", which "+e.doing(last))
		}
		finding.Threads = distinct(append(finding.Threads, last)...)
	}
}

// findExit returns nil if the process is not exiting.
func (e *Evidence) findExit() *exit {
	exiters := model.Filter(e.Threads, func(thread *model.Thread) bool {
		return thread.Duty == model.DutyExiting || e.unloadsAfterRuntime(thread)
	})
	if len(exiters) == 0 {
		return e.exitAfterMain()
	}
	// The C library's part comes last, and a second call of exit waits for the first.
	progress := func(thread *model.Thread) (points int) {
		if at := exitFrame(thread); at < len(thread.Frames) && thread.Frames[at].Origin == model.OriginSystem {
			points += 2
		}
		if handlerOf(thread) != nil {
			points++
		}
		return points
	}
	runner := slices.MaxFunc(exiters, func(a, b *model.Thread) int { return progress(a) - progress(b) })
	found := &exit{runner: runner, caller: runner, awaited: runner, step: runner.Ref().Label()}
	if at := slices.IndexFunc(exiters, func(thread *model.Thread) bool { return thread.ID != 0 }); at >= 0 && runner.ID == 0 {
		found.caller = exiters[at]
	}
	inner := runner.Frames[:exitFrame(runner)]
	switch handler, lock := handlerOf(runner), e.Waits.AwaitedBy(runner); {
	case handler != nil:
		found.step = "exit handler " + handler.ShortName()
	case lock != nil && lock.Kind == model.LockThread && lock.Owner != nil && lock.Owner.Thread != nil && slices.ContainsFunc(inner, (*model.Frame).Managed):
		found.awaited, found.step = lock.Owner.Thread, "shutdown hook "+lock.Owner.Thread.Ref().Label()
	case len(inner) < len(runner.Frames) && runner.Frames[len(inner)].Managed() && !slices.ContainsFunc(inner, (*model.Frame).Managed):
		found.holdouts = e.others(runner, runsOwnNativeCode)
	}
	return found
}

// exitAfterMain finds a runtime that waits for background threads to end, once the main method and all other threads have.
func (e *Evidence) exitAfterMain() *exit {
	at := slices.IndexFunc(e.Threads, func(thread *model.Thread) bool { return thread.Main })
	if at < 0 {
		return nil
	}
	main := e.Threads[at]
	inForeground := func(thread *model.Thread) bool { return thread.ID != 0 && !thread.Daemon && !thread.Internal }
	if main.Err != nil || !isHeldByRuntime(main) || slices.ContainsFunc(main.Frames, func(f *model.Frame) bool { return f.Managed() || !f.InPlatform() }) ||
		e.others(main, inForeground) != nil {
		return nil
	}
	holdouts := e.others(main, func(thread *model.Thread) bool {
		return thread.ID != 0 && !thread.Internal && slices.ContainsFunc(thread.Frames, (*model.Frame).InProgram)
	})
	if holdouts == nil {
		return nil
	}
	return &exit{runner: main, caller: main, awaited: main, step: main.Ref().Label(), holdouts: holdouts}
}

// unloadsAfterRuntime reports whether the first thread runs the destructors of a library when its runtime has shut down.
func (e *Evidence) unloadsAfterRuntime(thread *model.Thread) bool {
	if e.RuntimeErr == nil || !thread.First {
		return false
	}
	fix, _ := model.FixOf(e.RuntimeErr)
	return fix == model.FixOtherInstant && slices.ContainsFunc(thread.Frames, unloads)
}

func unloads(frame *model.Frame) bool {
	return frame.Origin == model.OriginSystem && frame.Function == "dlclose"
}

// others returns the other threads that keep accepts, or nil.
func (e *Evidence) others(but *model.Thread, keep func(*model.Thread) bool) (kept []*model.Thread) {
	for _, thread := range e.Threads {
		if thread != but && keep(thread) {
			kept = append(kept, thread)
		}
	}
	return kept
}

// runsOwnNativeCode reports whether a managed thread is in a call that the program made to native code.
func runsOwnNativeCode(thread *model.Thread) bool {
	method := slices.IndexFunc(thread.Frames, (*model.Frame).Managed)
	return method > 0 && thread.Frames[method].Origin != model.OriginLibrary && thread.Frames[method-1].Origin != model.OriginRuntime
}

// exitFrame returns the index of the youngest call that runs exit handlers, or else the number of frames.
func exitFrame(thread *model.Thread) int {
	if at := slices.IndexFunc(thread.Frames, func(f *model.Frame) bool { return f.Role == model.RoleExits }); at >= 0 {
		return at
	}
	if at := slices.IndexFunc(thread.Frames, unloads); at >= 0 && thread.ID == 0 {
		return at
	}
	return len(thread.Frames)
}

// handlerOf returns the program's function that an exit has called, or nil. One with a name is preferred to a stub of the linker's.
func handlerOf(thread *model.Thread) (unnamed *model.Frame) {
	for _, frame := range slices.Backward(thread.Frames[:exitFrame(thread)]) {
		if frame.InProgram() && frame.Function != "" {
			return frame
		}
		if frame.InProgram() {
			unnamed = cmp.Or(unnamed, frame)
		}
	}
	return unnamed
}

// howExitBegan tells of the thread that began the exit, and of those that wait to exit too.
func (e *Evidence) howExitBegan(exit *exit) []string {
	began := "The exit was begun by " + exit.caller.Ref().Label()
	outer := exit.caller.Frames[exitFrame(exit.caller):]
	if call := slices.IndexFunc(outer, (*model.Frame).InProgram); e.RuntimeErr != nil { // the runtime's frames would pass for the program's
		began = "The exit ran on " + exit.caller.Ref().Label()
	} else if call >= 0 && outer[call].Function != "_start" {
		began += ", in " + outer[call].ShortNameAndLine()
	} else if exit.caller.First || exit.caller.ID != 0 && !exit.caller.Daemon {
		began = "The exit began when the program ran to its end"
	}
	if signal := slices.IndexFunc(outer, isSignal); signal >= 0 {
		began += ", on " + outer[signal].ShortName()
	}
	again := e.others(exit.caller, func(thread *model.Thread) bool { return e.waitsToExit(thread, exit.caller) })
	if again == nil {
		return []string{began}
	}
	return []string{began, title(again) + agreeing(len(again), " has", " have") + " called for an exit too, which waits for the first"}
}

// waitsToExit reports whether a thread waits for a lock in the very class of the library that the exit runs in.
func (e *Evidence) waitsToExit(thread, caller *model.Thread) bool {
	lock, at := e.Waits.AwaitedBy(thread), exitFrame(caller)
	return lock != nil && lock.Owner != nil && lock.Owner.Thread == caller && at < len(caller.Frames) &&
		lock.MirrorOf != "" && lock.MirrorOf == caller.Frames[at].Class
}

// distinct keeps the first place of each thread.
func distinct(threads ...*model.Thread) (kept []*model.Thread) {
	seen := map[*model.Thread]bool{}
	for _, thread := range threads {
		if !seen[thread] {
			seen[thread], kept = true, append(kept, thread)
		}
	}
	return kept
}
