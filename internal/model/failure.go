package model

// FailureKind says why native code ended its own process.
type FailureKind string

// The kinds of failure.
const (
	FailureException      FailureKind = "exception" // of C++
	FailureTerminate      FailureKind = "terminate" // std::terminate with no exception caught, though one may be in flight
	FailureJoinableThread FailureKind = "joinable_thread"
	FailurePureVirtual    FailureKind = "pure_virtual"
	FailureRustPanic      FailureKind = "rust_panic"
	FailureRustAllocation FailureKind = "rust_allocation"
	FailureGoPanic        FailureKind = "go_panic"
	FailureGoFatal        FailureKind = "go_fatal"
	FailureCheck          FailureKind = "check" // an assertion of a library that prints it by itself
	FailureLogged         FailureKind = "logged"
	FailureStackSmashed   FailureKind = "stack_smashed"
	FailureBufferOverflow FailureKind = "buffer_overflow"
	FailureDoubleFree     FailureKind = "double_free"
	FailureInvalidFree    FailureKind = "invalid_free"
	FailureMallocDamaged  FailureKind = "malloc_damaged"
)

// Passage says how an exception or a panic came to the frame at fault.
type Passage string

// The passages. There is none for one that began in that frame.
const (
	PassageRethrown Passage = "rethrown"
	// PassageUnwound says that the frame in which it began is gone from the stack.
	PassageUnwound Passage = "unwound"
)

// Failure is the account that a library, or its language, gave when it ended the process. Any part but the kind may be unknown.
type Failure struct {
	Kind FailureKind
	// Type is that of the exception, or of a panic's value that is no text.
	Type string
	// Text is the message, or else Value is what was thrown, as a program would spell it.
	Text, Value string
	// File and Line are the place that the message names.
	File    string
	Line    int
	Passage Passage
	// Inferred says that no record has the place: it is the only one found in the code that gives this message.
	// Function is then the function there.
	Inferred bool
	Function string
}
