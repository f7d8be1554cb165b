package libc

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
)

// The locks of languages and libraries that make the futex call by themselves. None records its owner.
const (
	guardClass      = "the guard of a C++ static variable"
	rustRWLockClass = "a RwLock of Rust"
	openMPClass     = "a lock of OpenMP"
)

// waitOutsideLibrary tells whether a futex call that is not the C library's own waits for a lock. frames begins with the one that made it.
func (w *Waits) waitOutsideLibrary(call *systemCall, frames []unwind.Frame, found wait) (wait, bool) {
	found.lock.Class = w.lockByName(frames)
	if found.lock.Class == "" && len(frames) > 0 && frames[0].Code == nil && w.nameOf(&frames[0]) == "" {
		found.lock.Class = w.lockByValue(call, frames)
	}
	return found, found.lock.Class != ""
}

// lockByName names the lock if a frame shows one.
func (w *Waits) lockByName(frames []unwind.Frame) string {
	const deepest = 3
	for i := range frames[:min(len(frames), deepest)] {
		switch name := w.nameOf(&frames[i]); {
		case name == "cxa_guard_acquire":
			return guardClass
		case prefix.Any(name, "g_mutex_lock"):
			return "GMutex"
		case prefix.Any(name, "g_bit_lock", "g_pointer_bit_lock"):
			return "a bit lock of GLib"
		case prefix.Any(name, "gomp_mutex_lock"):
			return openMPClass
		case strings.Contains(name, "::lock_contended"):
			return "a Mutex of Rust"
		case strings.Contains(name, "::read_contended"), strings.Contains(name, "::write_contended"):
			return rustRWLockClass
		case strings.HasSuffix(name, "::Once::call"), strings.HasSuffix(name, "::Once>::call"):
			return "a Once of Rust"
		}
	}
	return ""
}

// lockByValue names the lock of stripped code by the value on which the thread sleeps.
func (w *Waits) lockByValue(call *systemCall, frames []unwind.Frame) string {
	const guardPendingAndAwaited, openMPContended = 0x10100, 0xffffffff
	switch futex, module := call.futex, w.process.ModuleAt(frames[0].LookupPC()); {
	case futex.Op == arch.FutexWait && futex.Value == guardPendingAndAwaited:
		return guardClass
	case futex.Value == openMPContended && module != nil && prefix.Any(module.Name, "libgomp"):
		return openMPClass
	case futex.Op == arch.FutexWaitBitset && w.isRustRWLock(futex):
		return rustRWLockClass
	case futex.Value == contended && !w.onOwnStack(call) && w.passesContended(frames):
		return "a mutex in code with no symbols"
	}
	return ""
}

// passesContended tells a mutex, whose code has that value as a constant, from a condition that has counted so many signals.
// The call may be made through one helper.
func (w *Waits) passesContended(frames []unwind.Frame) bool {
	return slices.ContainsFunc(frames[:min(len(frames), 2)], func(frame unwind.Frame) bool {
		return frame.Code == nil && w.process.CPU.MayPassConstant(w.process.Memory, frame.Regs.PC, contended)
	})
}

// isRustRWLock recognizes the lock by its state. Readers sleep on the state, and writers on a counter that follows it.
func (w *Waits) isRustRWLock(futex *arch.Futex) bool {
	const writeLocked, readersWait, writersWait, mostReaders = 1<<30 - 1, 1 << 30, 1 << 31, 1 << 12
	if futex.Value == writeLocked|readersWait { // in any other state that stops a reader, a writer waits too
		return true
	}
	stateWord := futex.Word - 4
	state := w.process.Memory.Reader().U32(stateWord)
	if holders := state & writeLocked; state&writersWait == 0 || holders == 0 || holders > mostReaders && holders != writeLocked {
		return false
	}
	// With every flag set the state is -1, which many other words hold.
	return state&readersWait == 0 ||
		slices.ContainsFunc(w.calls, func(reader systemCall) bool { return reader.futex != nil && reader.futex.Word == stateWord })
}
