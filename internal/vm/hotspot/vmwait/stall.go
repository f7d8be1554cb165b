// Package vmwait finds the waits inside the VM itself: for a safepoint, and for its native locks.
package vmwait

import (
	"slices"
	"strings"
	"time"

	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// At any instant a healthy VM may be waiting for threads to reach a safepoint, so a stall needs
// more: a wait that is known to be long, or a thread in a loop that has no poll.
const (
	longWait  = time.Second
	shortWait = 100 * time.Millisecond
)

// Finder finds the waits inside the VM.
type Finder struct {
	Process  *process.Process
	Libjvm   *process.Module
	Frames   *stack.Frames
	Threads  *threads.Reader
	Counters func() *perfdata.Counters
}

// Stall implements a part of vm.LockReader.
func (w *Finder) Stall(stacks []vm.Stack) *vm.Stall {
	unstopped := w.unstoppedThreads(stacks)
	if len(unstopped) == 0 || !w.vmThreadIsBusy(stacks) {
		return nil
	}
	state, certain := w.safepointState()
	if certain && state != safepointRequested {
		return nil
	}
	waited, timed := w.Counters().SafepointWait(w.Threads.Release, w.clock())
	stall := &vm.Stall{Stack: unstopped[0], Effect: "keeps the JVM from its safepoint"}
	if certain && timed {
		stall.Lasted = waited
	}
	for _, thread := range unstopped {
		if w.Frames.InLoopWithoutPoll(thread.Frames) && (!timed || waited >= shortWait) {
			stall.Stack, stall.Effect = thread, stall.Effect+" with a loop that has no poll"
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
	for _, thread := range unstopped {
		if len(thread.Frames) > 0 && stack.MethodOf(thread.Frames[0]) == nil && (certain || w.Process.CPU.InSystemCall(w.Process.Memory, thread.Thread.Regs.PC)) {
			stall.Stack, stall.Unproven = thread, "the target has no clock that tells for how long"
			if timed {
				stall.Unproven = "libjvm has no symbol table, which would show that a safepoint is pending"
			}
			return stall
		}
	}
	return nil
}

// unstoppedThreads returns the threads for which a safepoint would wait: those in Java code first, and then those in the VM.
func (w *Finder) unstoppedThreads(stacks []vm.Stack) []*vm.Stack {
	var inJava, inVM []*vm.Stack
	for i := range stacks {
		switch thread := w.Threads.ByTID[stacks[i].Thread.TID]; {
		case thread == nil:
		case thread.State == threads.InJava:
			inJava = append(inJava, &stacks[i])
		case thread.State == threads.InVM:
			inVM = append(inVM, &stacks[i])
		}
	}
	return append(inJava, inVM...)
}

// vmThreadIsBusy reports whether the VM thread is doing anything but wait for its next operation.
// It needs no symbols of libjvm, and spares a healthy process the search for them.
func (w *Finder) vmThreadIsBusy(stacks []vm.Stack) bool {
	for i := range stacks {
		if w.Threads.IsVMThread(stacks[i].Thread) {
			// Up to JDK 12 it waits on a condition for the last threads to stop, as it does when idle.
			return !slices.ContainsFunc(stacks[i].Frames, w.waitsOnCondition) || slices.ContainsFunc(stacks, isAtSafepoint)
		}
	}
	return false
}

func (w *Finder) waitsOnCondition(frame unwind.Frame) bool {
	module := w.Process.ModuleAt(frame.LookupPC())
	if module == nil || module == w.Libjvm {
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
func (w *Finder) safepointState() (state safepointState, known bool) {
	addr, found := w.Libjvm.Lookup("_ZN20SafepointSynchronize6_stateE")
	r := w.Process.Memory.Metadata().Reader()
	return safepointState(r.U32(addr)), found && r.Err() == nil
}

// clock returns the time of the instant, or zero if it can't be used to time a wait. A core's date is
// no clock, and a process that a signal has stopped was not waiting for any thread meanwhile.
func (w *Finder) clock() time.Time {
	if w.Process.Started.IsZero() || w.Process.Stopped {
		return time.Time{}
	}
	return w.Process.Time
}
