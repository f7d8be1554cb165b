package model

import (
	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// Cause is the kind of a crash.
type Cause string

// The causes of a crash.
const (
	CauseFault         Cause = "fault" // a bad access or instruction
	CauseNullPointer   Cause = "null_pointer"
	CauseStackOverflow Cause = "stack_overflow"
	CauseAbort         Cause = "abort"
	CauseAssertion     Cause = "assertion" // a failed check or fatal error in the runtime or a library
	CauseOutOfMemory   Cause = "out_of_memory"
	CauseException     Cause = "unhandled_exception"
	CauseSignal        Cause = "signal" // any other fatal signal from the process itself, or for a limit that it broke
)

// Crash is the first thing that went wrong in a process.
type Crash struct {
	Cause Cause
	// Thread is nil if it is not known. Its AtFault is the call to blame.
	Thread *Thread
	// Signal is the first fault, and not the abort that followed it.
	Signal arch.Signal
	// Site is set for a signal that an instruction raised.
	Site FaultSite
	// Address says what the address of a bad access is.
	Address FaultAddress
	// Instruction is the one that the CPU refused, or nil. CPUFeatures is spelled as in /proc/cpuinfo, and nil if it is not known.
	Instruction *arch.Illegal
	CPUFeatures []string
	// Message is the text of an assertion or fatal error, or an exception's type and message.
	Message string
	// Failure is nil unless native code has said why it ended the process.
	Failure *Failure
	// Chunk is the first damage in malloc's arenas, which are only walked for a crash in malloc.
	Chunk *ChunkDamage
	// Request names the way in which the frame at fault had the runtime end the process, such as "Environment.FailFast".
	Request string
	// Obscured says that the stack breaks off inside the runtime, whose handler may have aborted for an earlier fault.
	Obscured bool
	// HeapFull says that the memory which ran out was the managed heap.
	HeapFull bool
	// InCollector says that the thread was collecting garbage, in code that may read objects. Damage is nil unless the object that it crashed on was found.
	InCollector bool
	Damage      *HeapDamage
	// HeapClues stand in for that in a log.
	HeapClues []HeapClue
	// GaveUp is empty unless the runtime ended the process for one of these conditions.
	GaveUp GiveUp
	// Shortage is set if the system refused the runtime memory or a thread.
	Shortage *Shortage
	// Subject is the method that the runtime was compiling or loading.
	Subject string
	// Callback and Misuse are nil unless a call between native and managed code explains the crash.
	Callback *FreedCallback
	Misuse   *Misuse
	// Problems are the faults in the metadata of the subject's type.
	Problems []Problem
	Handling Handling
	// Overflow is set for a stack overflow whose sizes are known.
	Overflow *Overflow
	// BelowStack is how far the stack pointer was below the thread's stack, if that is further than its guard pages reach.
	BelowStack mem.Offset
	// Thrown holds the frames that an exception came through, if they are no longer on the stack.
	Thrown []*Frame
}
