package model

// GiveUp is a condition in the runtime's own parts for which it ends the process on purpose.
type GiveUp string

// The conditions that are told apart.
const (
	// GiveUpCodeSpace is a code cache with no room for a stub that the runtime can't do without.
	GiveUpCodeSpace GiveUp = "code_space"
	// GiveUpStopTimeout is a thread that did not stop within the time that the runtime was told to allow.
	GiveUpStopTimeout GiveUp = "stop_timeout"
	// GiveUpThreadState is a thread that used the heap while the runtime took it to be in native code.
	GiveUpThreadState GiveUp = "thread_state"
)

// The kinds of finding for those. A full code cache is a FindingMetadataFull.
const (
	FindingSafepointTimeout FindingKind = "safepoint_timeout"
	FindingThreadState      FindingKind = "thread_state"
)
