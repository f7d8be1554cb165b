package model

import "corewalk/internal/mem"

// PlaceKind says what lies at an address.
type PlaceKind string

// The kinds of place.
const (
	PlaceCode    PlaceKind = "code"
	PlaceObject  PlaceKind = "object"
	PlaceClass   PlaceKind = "class"
	PlaceMethod  PlaceKind = "method" // the runtime's record of a method, or its bytecode
	PlaceThread  PlaceKind = "thread" // the runtime's record of a thread
	PlaceStack   PlaceKind = "stack"
	PlaceModule  PlaceKind = "module"
	PlaceChunk   PlaceKind = "chunk" // of malloc's
	PlaceUnknown PlaceKind = "unknown"
	PlaceValue   PlaceKind = "value" // that of an expression, if it is no object
)

// Place says what lies at an address.
type Place struct {
	Address      mem.Addr
	Kind         PlaceKind
	Summary      string
	Start        mem.Addr
	Offset, Size int64
	Calls        []Frame
	Object       *Shown
	Class        *Class
	Thread       *ThreadRef
	Frame        *int
	// AtFault says that a crash is blamed on the first of Calls.
	AtFault        bool
	Module, Symbol string
	Chunk          *Chunk
	Instructions   []Instruction
	Memory         *RawMemory
	// Expression is what was asked, if that was no address or symbol. In tells which class it is of, if its name fits several.
	Expression, In string
}

// PlaceIn returns the place of an address in a span of memory.
func PlaceIn(kind PlaceKind, span mem.Range, addr mem.Addr, summary string) Place {
	return Place{Kind: kind, Summary: summary, Start: span.Start, Offset: int64(addr.Sub(span.Start)), Size: int64(span.Size())}
}

// Instruction is one machine instruction.
type Instruction struct {
	Address             mem.Addr
	Bytes, Text, Target string
	Current             bool
}

// RawMemory is the bytes from an address on, as far as they were asked for and could be read.
type RawMemory struct {
	Bytes       string
	Words       []mem.Addr
	Unavailable string
}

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
