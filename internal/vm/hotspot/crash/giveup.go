package crash

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/threads"
)

// The flags that have the VM send SIGILL to a thread that is late for a safepoint, and for a handshake.
const (
	SafepointAbortFlag = "AbortVMOnSafepointTimeout"
	HandshakeLimitFlag = "HandshakeTimeout"
)

// GivenUpFor tells some conditions by the text of a fatal error.
func GivenUpFor(message string) model.GiveUp {
	has := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case has("CodeCache: no room for"), has("Initial size of CodeCache is too small"):
		return model.GiveUpCodeSpace
	case has("Safepoint sync time longer than"), has("Handshake timeout"), has("Handshake operation timed out"):
		return model.GiveUpStopTimeout
	default:
		return ""
	}
}

// IsSignalForLateThread reports whether a crash is the VM's signal to such a thread, if one of those flags is set.
// The VM never waits for a thread that is in native code, where a library can raise the same signal.
func IsSignalForLateThread(crash *model.Crash, inNative bool) bool {
	return crash.Cause == model.CauseSignal && crash.Signal.Name == "SIGILL" && crash.Signal.SentByProcess() && !inNative
}

func (d *Diagnoser) explainLateThread(crash *vm.Crash, thread *threads.Java) {
	if !IsSignalForLateThread(&crash.Crash, thread.State == threads.InNative) {
		return
	}
	aborts, _ := d.Tables.Flags.Bool(SafepointAbortFlag) // older releases lack both
	if limit, _ := d.Tables.Flags.Number(HandshakeLimitFlag); aborts || limit > 0 {
		crash.GaveUp = model.GiveUpStopTimeout
	}
}
