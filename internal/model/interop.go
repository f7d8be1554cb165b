package model

// CallbackKind is the sort of code through which native code calls back into a program.
type CallbackKind string

// The kinds of callback.
const (
	CallbackUpcallStub CallbackKind = "upcall_stub"
	CallbackDelegate   CallbackKind = "delegate"
)

// FreedCallback says that the crashed thread called a callback whose code had been freed. The frame of
// that code, or else of the last call that it made, has RoleFreedCallback.
type FreedCallback struct {
	Kind CallbackKind
	// Likely says that the old code is gone, and nothing proves what it was.
	Likely bool
}

// FindingInteropMisuse is the finding for a Misuse.
const FindingInteropMisuse FindingKind = "interop_misuse"

// MisuseKind names a rule for calls between native and managed code.
type MisuseKind string

// The rules that a crash can be traced to.
const (
	// MisuseUnattached is a call of the runtime's interface on a thread that the runtime does not know.
	MisuseUnattached MisuseKind = "unattached"
	// MisuseFailedLookup is a call of that interface after a class or member was not found.
	MisuseFailedLookup MisuseKind = "failed_lookup"
	// MisusePendingException is one after any other exception.
	MisusePendingException MisuseKind = "pending_exception"
	// MisuseDeletedReference is one with a handle that no longer refers to an object.
	MisuseDeletedReference MisuseKind = "deleted_reference"
	// MisuseFreedResult is a binding that frees a string which the native function still owns.
	MisuseFreedResult MisuseKind = "freed_result"
)

// Misuse is a broken rule that explains a crash.
type Misuse struct {
	Kind MisuseKind
	// Exception is the class of the one that was pending. Missing is its message, if that names what was looked up.
	Exception, Missing string
	// Function is the one whose result was freed.
	Function string
	// Likely says that the evidence allows for another cause.
	Likely bool
}
