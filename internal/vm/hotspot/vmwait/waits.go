package vmwait

import (
	"slices"
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/libc"
)

// RuntimeWaits implements a part of vm.LockReader. It goes by the symbols of libjvm.
func (w *Finder) RuntimeWaits(stacks []*vm.Stack) (uses []vm.LockUse) {
	names := vmFunctions{w, map[mem.Addr]string{}}
	operating := slices.IndexFunc(stacks, names.holdsSafepointAndWantsLock)
	inForeignCode := operating >= 0 && !w.sleepsInVM(stacks[operating])
	handingOver := sync.OnceValue(func() bool { return slices.ContainsFunc(stacks, names.handlesRawMutex) })
	safepoint := model.LockID{Kind: model.LockSafepoint, Class: "safepoint"}
	for _, walked := range stacks {
		use, top := vm.LockUse{Relation: model.LockAcquiring, Stack: walked}, youngest(walked)
		if use.Frame = names.find(top, "JvmtiRawMonitor::simple_enter", "JvmtiRawMonitor::SimpleEnter", "JvmtiRawMonitor::raw_enter"); use.Frame >= 0 {
			use.Lock, use.NoOwner = model.LockID{Kind: model.LockNative, Class: "a raw monitor of JVMTI"}, "the JVM does not export its owner"
			if names.find(top, "os::PlatformEvent::park", "PlatformEvent::park") >= 0 && names.find(top, "SafepointSynchronize::block") < 0 {
				uses = append(uses, use)
			}
		} else if use.Frame = names.rawMutexWait(top); use.Frame >= 0 {
			use.Lock, use.NoOwner = model.LockID{Kind: model.LockNative, Class: rawMutexClass}, "it names no thread that the JVM knows"
			use.Free = handingOver()
			uses = append(uses, use)
		} else if operating >= 0 {
			if use.Frame = names.find(top, "SafepointSynchronize::block", "VM_Exit::wait_if_vm_exited"); use.Frame < 0 && inForeignCode {
				use.Frame = w.blockedFrame(walked)
			}
			if use.Lock = safepoint; use.Frame >= 0 {
				uses = append(uses, use, vm.LockUse{Lock: safepoint, Relation: model.LockHeld, Stack: stacks[operating], Frame: model.NoFrame})
			}
		}
	}
	return uses
}

func youngest(walked *vm.Stack) []unwind.Frame {
	const enough = 10
	return walked.Frames[:min(len(walked.Frames), enough)]
}

// callerOfSystem returns the youngest frame outside the C library, or -1.
func (w *Finder) callerOfSystem(walked *vm.Stack) int {
	return slices.IndexFunc(walked.Frames, func(frame unwind.Frame) bool {
		module := w.Process.ModuleAt(frame.LookupPC())
		return module == nil || !libc.IsSystemLibrary(module.Name)
	})
}

func (w *Finder) sleepsInVM(walked *vm.Stack) bool {
	caller := w.callerOfSystem(walked)
	return caller > 0 && w.Libjvm.Contains(walked.Frames[caller].LookupPC()) && w.Process.CPU.InSystemCall(w.Process.Memory, walked.Thread.Regs.PC)
}

// blockedFrame returns the frame in which a Java thread sleeps inside the VM, or -1. Whatever it waits for,
// it runs no code but the VM's until a safepoint is over, and so can't let go of a library's lock.
func (w *Finder) blockedFrame(walked *vm.Stack) int {
	if thread := w.Threads.ByTID[walked.Thread.TID]; thread == nil || thread.State != threads.Blocked || !w.sleepsInVM(walked) {
		return -1
	}
	return w.callerOfSystem(walked)
}

// vmFunctions names frames of libjvm, each address once.
type vmFunctions struct {
	*Finder
	byPC map[mem.Addr]string
}

// find returns the index of the first frame whose function begins with one of the prefixes, or -1.
func (names vmFunctions) find(frames []unwind.Frame, prefixes ...string) int {
	for i := range frames {
		pc := frames[i].LookupPC()
		if frames[i].Code != nil || !names.Libjvm.Contains(pc) {
			continue
		}
		name := memo.Get(names.byPC, pc, func() string {
			symbol, _ := names.Libjvm.SymbolAt(pc)
			return symbol.Bare()
		})
		if prefix.Any(name, prefixes...) {
			return i
		}
	}
	return -1
}

// rawMutexWait returns the frame that sleeps for a mutex which the VM lends to native code, or -1.
// It is for those whose owner MutexWaits could not name.
func (names vmFunctions) rawMutexWait(top []unwind.Frame) int {
	if names.Threads.Release >= nativeMutexesSince {
		return -1
	}
	frame := names.find(top, "Monitor::jvm_raw_lock")
	if frame < 0 || names.find(top, "os::PlatformEvent::park") < 0 {
		return -1
	}
	return frame
}

// handlesRawMutex reports whether a thread is just taking or releasing such a mutex, which then has no owner on record.
func (names vmFunctions) handlesRawMutex(walked *vm.Stack) bool {
	top := youngest(walked)
	return names.rawMutexWait(top) < 0 && names.find(top, "Monitor::jvm_raw_", "Monitor::IUnlock", "os::PlatformEvent::unpark") >= 0
}

// wantsNativeLock reports whether a thread sleeps on a lock of the C library, with no time limit.
func (w *Finder) wantsNativeLock(walked *vm.Stack) bool {
	futex, ok := w.Process.CPU.FutexOf(w.Process.Memory, &walked.Thread.Regs)
	return ok && !futex.Timed && (futex.Value != 0 || futex.LocksInKernel())
}

// holdsSafepointAndWantsLock reports whether this is the VM thread, asleep on a mutex while all Java threads are
// stopped for its operation. That can run any code: an agent's, or the exit handlers.
func (names vmFunctions) holdsSafepointAndWantsLock(walked *vm.Stack) bool {
	if names.Threads.ByTID[walked.Thread.TID] != nil || !names.wantsNativeLock(walked) && names.rawMutexWait(youngest(walked)) < 0 ||
		names.find(walked.Frames, "VM_Operation::evaluate") < 0 {
		return false
	}
	state, known := names.safepointState()
	return known && state == safepointReached
}
