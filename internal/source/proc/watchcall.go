package proc

import (
	"math"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

const (
	// A thread must stay in a call for spinTime, and use spinCPU there, to count as spinning. One that a loaded
	// machine has kept from that by the end of the watch needs leastSpinCPU, unless it yields.
	spinTime, spinCPU, leastSpinCPU = 1500 * time.Millisecond, time.Second, 200 * time.Millisecond
	// mostRestarts is how often a collection may have changed a thread's frames, by moving what they refer to.
	mostRestarts = 3
	// mostLoopStates is how many contents the frame of a loop can have that calls a function and gets nowhere.
	mostLoopStates = 8
	// mostStopsPerSecond is how often a runtime may stop a thread that never waits of its own accord.
	mostStopsPerSecond, mostSignalsPerSecond = 50, 1000
)

// callClaim says how a thread that does not sleep all the time may yet stay in one call.
type callClaim uint8

const (
	spins       callClaim = iota + 1
	sleepsAgain           // native code that sleeps in a loop
	pollsForEnd           // a finalizer, an exit handler or a borrower that waits in a loop
	pollsLock             // a wait for a lock that is made of short sleeps and spins
)

// callWatch tests the claim that a thread stays in one call of the program's. A call that does not return leaves
// the frames of its callers as they are. What the glances uphold, closer looks have yet to confirm.
type callWatch struct {
	trial
	claim     callClaim
	signalled bool
	patience  time.Duration
	// caller is the frame that made the call, if it is the program's and so may be the true loop. Outer is all older
	// frames, and the counters of progress.
	caller mem.Range
	outer  []mem.Range
	// callerCall is the index of that frame's call in the snapshot.
	callerCall int

	// first is the glance since which nothing has changed.
	first, last process.Glance
	since       time.Time
	outerState  checksum
	// loopStates has the contents of caller, the latest last. cycles says that an earlier one has come back.
	loopStates []checksum
	cycles     bool
	// stopped is when it was last seen to have slept, as it does for a collection.
	stopped                            time.Time
	glances, asleep, untimed, restarts int
	looks                              []closeLook
}

func claimFor(one *watched) callClaim {
	above := slices.IndexFunc(one.Frames, func(frame *model.Frame) bool { return frame.Origin != model.OriginSystem })
	switch {
	case one.awaited != nil && one.awaited.Relation != model.LockAcquiringTimed && one.awaited.Lock.Kind != model.LockMonitor:
		return pollsLock
	case !one.InSystemCall, neverWaits(one.Frames), one.awaited == nil && one.MayBeStopped():
		return spins
	case one.Duty.ServesProgram(), one.mayPoll:
		return pollsForEnd
	case above > 0 && one.Frames[above].Kind == model.FrameNative && one.Frames[above].Origin == model.OriginApplication:
		return sleepsAgain
	default:
		return 0
	}
}

func neverWaits(frames []*model.Frame) bool {
	i := slices.IndexFunc(frames, func(frame *model.Frame) bool {
		return frame.Origin != model.OriginSystem || frame.Role == model.RoleNeverWaits
	})
	return i >= 0 && frames[i].Role == model.RoleNeverWaits
}

func (w *watch) newCallWatch(one *watched, describer *describer) callWatch {
	own, claim := slices.IndexFunc(one.Frames, (*model.Frame).InProgram), claimFor(one)
	if own < 0 || claim == 0 {
		return callWatch{}
	}
	named := describer.name(one.stack.Frames)
	next := named.frameOf(own) + 1
	call := callWatch{trial: pending, claim: claim, signalled: one.signalled, patience: one.patience, looks: []closeLook{lookAt(one.thread)}}
	call.caller = mem.Span(w.stackPointerOf(one.thread, next), 0)
	if caller := named.callAt(next, 0); claim == spins && caller != model.NoFrame && one.Frames[caller].InProgram() {
		call.caller.End, call.callerCall = w.stackPointerOf(one.thread, next+1), caller
	}
	if claim == pollsLock && own > 0 && named.callAt(next-1, 0) == own { // its own frame rests too, while the library waits
		call.caller = mem.Span(w.stackPointerOf(one.thread, next-1), 0)
	}
	call.outer = append(call.counters(w.sighting.runtime, one.stack), mem.Range{Start: call.caller.End, End: w.stackTop(one.thread)})
	return call
}

// counters leaves out those of a thread that polls, since a wait may allocate. A worker's frames show its next task.
func (call *callWatch) counters(runtime vm.ProgressReader, stack *vm.Stack) []mem.Range {
	if call.claim == pollsForEnd {
		return nil
	}
	return runtime.ProgressCounters(stack)
}

func (call *callWatch) see(w *watch, seen process.Glance) {
	if call.trial == refuted {
		return
	}
	outer, caller := w.checksum(call.outer...), w.checksum(call.caller)
	if call.glances++; call.glances == 1 {
		call.restart(seen, outer)
	} else if seen.Sleeps != call.last.Sleeps || seen.Sleep != "" {
		call.stopped = time.Now()
	}
	call.last = seen
	// A concurrent collector mends the frames soon after its pause.
	mayBeCollection := time.Since(call.stopped) < 2*longestInterval
	isNew := !slices.Contains(call.loopStates, caller)
	if outer != call.outerState || isNew && mayBeCollection {
		if call.restarts++; !mayBeCollection || call.restarts > mostRestarts {
			call.trial = refuted
			return
		}
		call.restart(seen, outer)
	}
	if at := slices.Index(call.loopStates, caller); at >= 0 {
		call.cycles = call.cycles || at < len(call.loopStates)-1
		call.loopStates = slices.Delete(call.loopStates, at, at+1)
	}
	call.loopStates = append(call.loopStates, caller)
	switch {
	case len(call.loopStates) > mostLoopStates, seen.Transfers != call.first.Transfers, !call.sleepsAsClaimed(seen):
		call.trial = refuted
	case call.hasLasted(time.Since(w.began) > longestWatch-4*longestInterval):
		call.trial = upheld
	}
}

func (call *callWatch) restart(seen process.Glance, outer checksum) {
	call.trial, call.first, call.since, call.outerState, call.loopStates, call.cycles = pending, seen, time.Now(), outer, nil, false
}

// sleepsAsClaimed allows for the runtime's own stops, which have no time limit.
func (call *callWatch) sleepsAsClaimed(seen process.Glance) bool {
	const fewGlances, fewStops = 4, 10
	if seen.Sleep != "" {
		call.asleep++
	}
	if seen.Sleep == process.SleepOther {
		call.untimed++
	}
	stops := seen.Sleeps - call.first.Sleeps
	switch {
	case call.claim == spins:
		rate := float64(mostStopsPerSecond)
		if call.signalled {
			rate = mostSignalsPerSecond
		}
		return call.asleep == call.untimed && (call.asleep < fewGlances || 2*call.asleep <= call.glances) &&
			float64(stops) <= fewStops+rate*time.Since(call.since).Seconds()
	case call.claim == sleepsAgain && seen.Sleep == process.SleepTimed && stops > 1 && !call.signalled:
		return false
	default:
		return 2*call.untimed <= call.asleep
	}
}

func (call *callWatch) used() time.Duration { return call.last.Used - call.first.Used }

func (call *callWatch) yields() bool {
	return slices.ContainsFunc(call.looks, func(look closeLook) bool { return look.yields })
}

func (call *callWatch) hasLasted(timeIsUp bool) bool {
	if call.claim != spins {
		return time.Since(call.since) >= call.patience
	}
	// On a loaded machine a yield gives nearly all of the time away.
	return time.Since(call.since) >= spinTime && (call.used() >= spinCPU || call.looks[0].yields || timeIsUp && call.used() >= leastSpinCPU)
}

// conclude goes by the closer looks, of which the first is the snapshot.
func (call *callWatch) conclude() (model.Motion, *model.Spin) {
	const mostPollingShare, mostKernelShare = 0.1, 0.15
	watched := time.Since(call.since)
	stay, inHelper := stayOf(call.looks)
	// A loop may spend nearly all its time in its helper. Its own frame then shows it, by going round.
	if stay != model.NoFrame && !inHelper && call.cycles {
		stay, inHelper = call.callerCall, true
	}
	share := float64(call.used()) / float64(watched)
	switch {
	case stay == model.NoFrame, call.claim != spins && !staysInCallee(call.looks, stay), !inHelper && len(call.loopStates) > 1:
		return model.MotionMoving, nil
	case call.claim == spins && mayBeCalledAnew(call.looks, stay, inHelper):
		return model.MotionMoving, nil
	case call.claim == spins:
		if !call.yields() && float64(call.last.InKernel-call.first.InKernel) > mostKernelShare*float64(call.used()) {
			return model.MotionMoving, nil // it makes system calls that the looks have missed
		}
	case call.claim != pollsLock && share > mostPollingShare:
		return model.MotionMoving, nil
	case call.claim != pollsLock || call.asleep > 0:
		return model.MotionStill, nil
	}
	return model.MotionSpinning, &model.Spin{Call: stay, Watched: watched, CPUPercent: min(math.Round(100*share), 100), Used: call.last.Used}
}
