package hotspot

import (
	"slices"
	"strings"
	"time"

	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/stack"
)

// At any instant a healthy VM may be waiting for threads to reach a safepoint, so a stall needs
// more: a wait that is known to be long, or a thread in a loop that has no poll.
const (
	longWait  = time.Second
	shortWait = 100 * time.Millisecond
)

// Stall implements vm.StallFinder.
func (s *snapshot) Stall(stacks []vm.Stack) *vm.Stall {
	laggards := s.laggards(stacks)
	if len(laggards) == 0 || !s.vmThreadIsBusy(stacks) {
		return nil
	}
	state, certain := s.safepointState()
	if certain && state != safepointRequested {
		return nil
	}
	waited, timed := safepointWait(s.perfCounters(), s.tables.Version.Feature, s.clock())
	stall := &vm.Stall{Stack: laggards[0], Effect: "keeps the JVM from its safepoint"}
	if certain && timed {
		stall.Lasted = waited
	}
	for _, laggard := range laggards {
		if s.frames.InLoopWithoutPoll(laggard.Frames) && (!timed || waited >= shortWait) {
			stall.Stack, stall.Effect = laggard, stall.Effect+" with a loop that has no poll"
			return stall
		}
	}
	if stall.Lasted >= longWait {
		return stall
	}
	if timed && (certain || waited < longWait) {
		return nil
	}
	// Java code that polls is about to stop. Only time could tell that of the VM's own code, or of a stub.
	for _, laggard := range laggards {
		if len(laggard.Frames) > 0 && stack.MethodOf(laggard.Frames[0]) == nil && (certain || s.process.CPU.InSystemCall(s.memory, laggard.Thread.Regs.PC)) {
			stall.Stack, stall.Unproven = laggard, "the target has no clock that tells for how long"
			if timed {
				stall.Unproven = "libjvm has no symbol table, which would show that a safepoint is pending"
			}
			return stall
		}
	}
	return nil
}

// laggards returns the threads for which a safepoint would wait: those in Java code first, and then those in the VM.
func (s *snapshot) laggards(stacks []vm.Stack) []*vm.Stack {
	var inJava, inVM []*vm.Stack
	for i := range stacks {
		switch thread := s.byTID[stacks[i].Thread.TID]; {
		case thread == nil:
		case thread.state == s.thread.InJava:
			inJava = append(inJava, &stacks[i])
		case thread.state == s.thread.InVM:
			inVM = append(inVM, &stacks[i])
		}
	}
	return append(inJava, inVM...)
}

// vmThreadIsBusy reports whether the VM thread is doing anything but wait for its next operation.
// It needs no symbols of libjvm, and spares a healthy process the search for them.
func (s *snapshot) vmThreadIsBusy(stacks []vm.Stack) bool {
	for i := range stacks {
		if s.byTID[stacks[i].Thread.TID] != nil {
			continue
		}
		if thread, ok := s.vmThread(stacks[i].Thread); ok && thread.Name == "VM Thread" {
			// Up to JDK 12 it waits on a condition for the last threads to stop, as it does when idle.
			return !slices.ContainsFunc(stacks[i].Frames, s.waitsOnCondition) || slices.ContainsFunc(stacks, isAtSafepoint)
		}
	}
	return false
}

func (s *snapshot) waitsOnCondition(frame unwind.Frame) bool {
	module := s.process.ModuleAt(frame.LookupPC())
	if module == nil || module == s.libjvm {
		return false
	}
	symbol, _ := module.SymbolAt(frame.LookupPC())
	return strings.Contains(symbol.Name, "pthread_cond_")
}

func isAtSafepoint(walked vm.Stack) bool {
	return slices.ContainsFunc(walked.Frames, stack.StoppedAtPoll)
}

// safepointState is a SafepointSynchronize::SynchronizeState.
type safepointState uint32

const (
	safepointRequested safepointState = 1
	safepointReached   safepointState = 2
)

// safepointState reads what only a libjvm with its symbol table gives away.
func (s *snapshot) safepointState() (state safepointState, known bool) {
	addr, found := s.libjvm.Lookup("_ZN20SafepointSynchronize6_stateE")
	r := s.memory.Reader()
	return safepointState(r.U32(addr)), found && r.Err() == nil
}

// syncCountedApartSince is the first release whose time in safepoints leaves out the wait for threads to stop.
const syncCountedApartSince = 13

// clock returns the time of the instant, or zero if it can't be used to time a wait. A core's date is
// no clock, and a process that a signal has stopped was not waiting for any thread meanwhile.
func (s *snapshot) clock() time.Time {
	if s.process.Started.IsZero() || s.process.Stopped {
		return time.Time{}
	}
	return s.process.Time
}

// safepointWait returns how long ago the pending safepoint began. The VM adds up the time between
// safepoints as each begins, and the time in them as each ends: what is left of its age is this one.
// Now, which may be zero, stands in where the VM does not count its age.
func safepointWait(counters *perfCounters, release int, now time.Time) (waited time.Duration, known bool) {
	application, hasApplication := counters.duration("sun.rt.applicationTime")
	safepoints, hasSafepoints := counters.duration("sun.rt.safepointTime")
	begun, hasBegun := counters.number("sun.rt.createVmBeginTime")
	ready, hasReady := counters.number("sun.rt.vmInitDoneTime")
	if !hasApplication || !hasSafepoints || !hasBegun || !hasReady {
		return 0, false
	}
	if release >= syncCountedApartSince {
		syncing, _ := counters.duration("sun.rt.safepointSyncTime")
		safepoints += syncing
	}
	age, counted := counters.age()
	if !counted {
		if now.IsZero() {
			return 0, false
		}
		age = now.Sub(time.UnixMilli(begun))
	}
	return age - time.Duration(ready-begun)*time.Millisecond - application - safepoints, true
}
