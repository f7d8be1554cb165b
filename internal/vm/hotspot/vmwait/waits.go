package vmwait

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// RuntimeWaits implements a part of vm.LockReader. It goes by the symbols of libjvm.
func (w *Finder) RuntimeWaits(stacks []*vm.Stack) (uses []vm.LockUse) {
	const youngest = 10
	names := vmFunctions{w, map[mem.Addr]string{}}
	operating := slices.IndexFunc(stacks, names.holdsSafepointAndWantsLock)
	safepoint := model.LockID{Kind: model.LockSafepoint, Class: "safepoint"}
	for _, walked := range stacks {
		use, top := vm.LockUse{Relation: model.LockAcquiring, Stack: walked}, walked.Frames[:min(len(walked.Frames), youngest)]
		if use.Frame = names.find(top, "JvmtiRawMonitor::simple_enter", "JvmtiRawMonitor::SimpleEnter", "JvmtiRawMonitor::raw_enter"); use.Frame >= 0 {
			use.Lock, use.NoOwner = model.LockID{Kind: model.LockNative, Class: "a raw monitor of JVMTI"}, "the JVM does not export its owner"
			if names.find(top, "os::PlatformEvent::park", "PlatformEvent::park") >= 0 && names.find(top, "SafepointSynchronize::block") < 0 {
				uses = append(uses, use)
			}
		} else if use.Frame = names.oldMutexWait(top); use.Frame >= 0 {
			use.Lock, use.NoOwner = model.LockID{Kind: model.LockNative, Class: "a mutex of JVM_RawMonitorEnter"}, "this release does not tell which it is"
			uses = append(uses, use)
		} else if use.Frame = names.find(top, "SafepointSynchronize::block", "VM_Exit::wait_if_vm_exited"); use.Frame >= 0 && operating >= 0 {
			use.Lock = safepoint
			uses = append(uses, use, vm.LockUse{Lock: safepoint, Relation: model.LockHeld, Stack: stacks[operating], Frame: model.NoFrame})
		}
	}
	return uses
}

// vmFunctions names frames of libjvm, each address once.
type vmFunctions struct {
	*Finder
	byPC map[mem.Addr]string
}

// find returns the index of the first frame whose function begins with one of the prefixes, or -1.
func (names vmFunctions) find(frames []unwind.Frame, prefixes ...string) int {
	return slices.IndexFunc(frames, func(frame unwind.Frame) bool {
		pc := frame.LookupPC()
		if frame.Code != nil || !names.Libjvm.Contains(pc) {
			return false
		}
		name := memo.Get(names.byPC, pc, func() string {
			symbol, _ := names.Libjvm.SymbolAt(pc)
			return symbol.Bare()
		})
		return prefix.Any(name, prefixes...)
	})
}

// oldMutexWait returns the frame that sleeps for a mutex which the VM lends to native code, or -1. Up to JDK 12
// those are not the C library's. The VM takes its other mutexes in a fixed order, and busy threads wait for them all the time.
func (names vmFunctions) oldMutexWait(top []unwind.Frame) int {
	const nativeSince = 13
	if names.Threads.Release >= nativeSince {
		return -1
	}
	frame := names.find(top, "Monitor::jvm_raw_lock")
	if frame < 0 || names.find(top, "os::PlatformEvent::park") < 0 {
		return -1
	}
	return frame
}

// holdsSafepointAndWantsLock reports whether this is the VM thread, asleep on a mutex while all Java threads are
// stopped for its operation. That can run any code: an agent's, or the exit handlers.
func (names vmFunctions) holdsSafepointAndWantsLock(walked *vm.Stack) bool {
	if names.Threads.ByTID[walked.Thread.TID] != nil {
		return false
	}
	futex, ok := names.Process.CPU.FutexOf(names.Process.Memory, &walked.Thread.Regs)
	if !ok || futex.Timed || futex.Value == 0 && !futex.LocksInKernel() || names.find(walked.Frames, "VM_Operation::evaluate") < 0 {
		return false
	}
	state, known := names.safepointState()
	return known && state == safepointReached
}
