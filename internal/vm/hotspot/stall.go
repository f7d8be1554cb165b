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
	stopping, certain := s.isStoppingThreads()
	if certain && !stopping {
		return nil
	}
	waited, timed := s.safepointWait()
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
	if stall.Lasted < longWait {
		return nil
	}
	return stall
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

// isAtSafepoint reports whether a thread has stopped at a poll.
func isAtSafepoint(walked vm.Stack) bool {
	return slices.ContainsFunc(walked.Frames, func(frame unwind.Frame) bool {
		stub, ok := frame.Code.(*stack.Stub)
		return ok && stub.Name == "SafepointBlob"
	})
}

// isStoppingThreads reads the safepoint's state, which only a libjvm with its symbol table gives away.
func (s *snapshot) isStoppingThreads() (stopping, certain bool) {
	const synchronizing = 1
	addr, found := s.libjvm.Lookup("_ZN20SafepointSynchronize6_stateE")
	r := s.memory.Reader()
	return r.U32(addr) == synchronizing, found && r.Err() == nil
}

// syncCountedApartSince is the first release whose time in safepoints leaves out the wait for threads to stop.
const syncCountedApartSince = 13

// safepointWait returns how long ago the pending safepoint began. The VM adds up the time between
// safepoints as each begins, and the time in them as each ends: what is left of its age is this one.
func (s *snapshot) safepointWait() (waited time.Duration, known bool) {
	counters := s.readPerfCounters()
	var values [5]int64
	for i, name := range []string{"sun.os.hrt.frequency", "sun.rt.applicationTime", "sun.rt.safepointTime", "sun.rt.createVmBeginTime", "sun.rt.vmInitDoneTime"} {
		if values[i], known = counters.number(name); !known {
			return 0, false
		}
	}
	frequency, application, safepoints, begun, ready := values[0], values[1], values[2], values[3], values[4]
	if s.tables.Version.Feature >= syncCountedApartSince {
		syncing, _ := counters.number("sun.rt.safepointSyncTime")
		safepoints += syncing
	}
	age, counted := counters.age()
	if !counted {
		if s.process.Started.IsZero() { // a core's date is no clock
			return 0, false
		}
		age = s.process.Time.Sub(time.UnixMilli(begun))
	}
	accounted := time.Duration(float64(application+safepoints) / float64(frequency) * float64(time.Second))
	return age - time.Duration(ready-begun)*time.Millisecond - accounted, true
}
