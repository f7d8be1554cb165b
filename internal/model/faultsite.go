package model

import "corewalk/internal/mem"

// FaultSite is where a fault was, by its registers alone. A log has that as surely as a core, unlike the native callers.
type FaultSite struct {
	PC mem.Addr
	// Instruction is the frame at PC, with only its Module, ModuleOffset and Origin. It is nil outside the libraries.
	Instruction *Frame
	// Return is likewise where the function would return to if it has no frame of its own, as memcpy has none.
	Return *Frame
	FaultSigns
}

// FaultSigns are conclusions from the registers of a fault, and from the memory near its stack pointer and its pc.
type FaultSigns struct {
	// Arrival and Hole are about a jump to a bad address. They are empty if there is nothing to tell.
	Arrival Arrival
	Hole    Hole
	// PointsBelow says that the thread still had a pointer into the mapping below the address, as it has in an overrun.
	PointsBelow bool
	// InFreedCode says that the pc is at a free block of the memory from which libffi takes its closures.
	InFreedCode bool
}

// Arrival says how a thread came to a bad address, if not by a call.
type Arrival string

// The ways to arrive.
const (
	ArrivedByReturn    Arrival = "return"
	ArrivedWithoutCall Arrival = "no_call" // a return that is not proved, or a jump
)

// Hole says how far the unmapped memory around an address looks like the place of a library.
type Hole string

// The kinds of hole.
const (
	HoleFitsLibrary   Hole = "fits_library" // one may have lain at its top
	HoleOfLibrarySize Hole = "library_size" // one may have filled it
)

// SetSite also corrects the cause: a small address that no call led to is no null pointer.
func (c *Crash) SetSite(site FaultSite) {
	if c.Site = site; site.Arrival != "" && c.Cause == CauseNullPointer {
		c.Cause = CauseFault
	}
}

// LogDetail says what the log that a runtime writes of a fault tells about native code. It is empty if there is no log.
type LogDetail string

// The degrees of detail.
const (
	LogsFunctions LogDetail = "functions" // the signal, the registers, and the function that faulted
	LogsAddress   LogDetail = "address"   // only that it was a bad access, and the pc
)
