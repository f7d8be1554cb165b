package model

// VerdictKind says what state a target was in.
type VerdictKind string

// The kinds of verdict.
const (
	VerdictCrash    VerdictKind = "crash"
	VerdictDeadlock VerdictKind = "deadlock"
	VerdictStall    VerdictKind = "stall"
	VerdictNone     VerdictKind = "none"
	VerdictUnknown  VerdictKind = "unknown" // gaps prevent a verdict
)

// FindingKind names something that is wrong with a process besides a crash, a deadlock or a stall, or the cause of its crash.
type FindingKind string

// The kinds of finding.
const (
	FindingPoolExhausted    FindingKind = "pool_exhausted"
	FindingPoolStarved      FindingKind = "pool_starved"
	FindingCarriersPinned   FindingKind = "carriers_pinned"
	FindingFinalizerStuck   FindingKind = "finalizer_stuck"
	FindingCollectorBlocked FindingKind = "collector_blocked"
	FindingGCThrash         FindingKind = "gc_thrash"
	FindingHeapFull         FindingKind = "heap_full"
	FindingMetadataFull     FindingKind = "metadata_full"
	FindingLockAbandoned    FindingKind = "lock_abandoned"
	FindingLikelyDeadlock   FindingKind = "likely_deadlock"
	FindingLockContended    FindingKind = "lock_contended"
	FindingSpinning         FindingKind = "spinning"
	FindingOffHeap          FindingKind = "off_heap"
	FindingNearMemoryLimit  FindingKind = "near_memory_limit"
	FindingExiting          FindingKind = "exiting"
)

// The kinds of finding that explain a crash. FindingExiting and FindingHeapFull can do that too.
const (
	FindingMappedFile        FindingKind = "mapped_file"
	FindingSignalHandlerLost FindingKind = "signal_handler_lost"
	FindingHeapCorrupted     FindingKind = "heap_corrupted"
	FindingStraySignal       FindingKind = "stray_signal"
	FindingSeccompFilter     FindingKind = "seccomp_filter"
	FindingFloatTrap         FindingKind = "float_trap"
	FindingCallbackFreed     FindingKind = "callback_freed"
)

// Health is how much a verdict should worry its reader.
type Health string

// The degrees of health.
const (
	HealthGood    Health = "good" // nothing looks stuck
	HealthWarning Health = "warning"
	HealthAlarm   Health = "alarm"
)

// Activity is what a thread was doing, as far as its state and its youngest frames tell. It is empty if they don't.
type Activity string

// The activities. A runtime's state counts a thread in a system call as running; these don't.
const (
	ActivityRunning        Activity = "running"
	ActivityBlocked        Activity = "blocked"         // on a lock
	ActivityAwaitingResult Activity = "awaiting_result" // the program waits for something that it asked for
	ActivityWaiting        Activity = "waiting"         // for work, a signal or time
)

// Waits reports whether the thread waits for anything but a lock.
func (a Activity) Waits() bool { return a == ActivityWaiting || a == ActivityAwaitingResult }
