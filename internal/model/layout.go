package model

import "corewalk/internal/mem"

// FrameLayout describes a physical frame. Addresses that are not known are left out.
type FrameLayout struct {
	PC, SP, FP, UnextendedSP, YoungerSP, CallerSP, ReturnAddress mem.Addr
	Size                                                         int64
	Deoptimized                                                  bool
	Registers                                                    []Register
	Records                                                      []Record
	Slots                                                        []Slot
	Expressions, Monitors, Saved                                 []Shown
	Signal                                                       *SignalDetail
}

// Register is a register's value in one frame.
type Register struct {
	Name      string
	Value     mem.Addr
	Reference bool
	Object    string
}

// Record is a structure of the runtime.
type Record struct {
	Name    string
	Address mem.Addr
	Text    string
}

// Slot is one word of a frame.
type Slot struct {
	Address, Value   mem.Addr
	Unavailable, Use string
	Reference        bool
	Object           string
}

// SignalDetail is what the kernel saved for a signal handler.
type SignalDetail struct {
	Name      string
	Number    int
	Cause     string
	Address   *mem.Addr
	Context   mem.Addr
	Registers []Register
}

// FrameDetail is one physical frame in full.
type FrameDetail struct {
	// Thread has its Frames, and the Locals of those from First up to End, which share the physical frame.
	Thread     *Thread
	First, End int
	FrameLayout
	Instructions []Instruction
	Notes        []string
}
