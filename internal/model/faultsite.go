package model

import "corewalk/internal/mem"

// FaultSite is where a fault was, by its registers alone. A log has that as surely as a core, unlike the native callers.
type FaultSite struct {
	PC mem.Addr
	// Instruction is the frame at PC, with only its Module, ModuleOffset and Origin. It is nil outside the libraries.
	Instruction *Frame
	// Return is likewise where the function would return to if it has no frame of its own, as memcpy has none.
	Return *Frame
}

// LogDetail says what the log that a runtime writes of a fault tells about native code. It is empty if there is no log.
type LogDetail string

// The degrees of detail.
const (
	LogsFunctions LogDetail = "functions" // the signal, the registers, and the function that faulted
	LogsAddress   LogDetail = "address"   // only that it was a bad access, and the pc
)
