// Package pack writes and reads packs: the few bytes of a target that a set of answers needs.
//
// docs/pack-format.md specifies the format. Every later release must open what this one writes, so
// the types in this file only ever gain optional fields, and share no structure with the rest of corewalk.
package pack

import (
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// version changes only if an older reader would misread a pack. Additions don't change it.
// A reader of version 1 would take a frame with withheld words for one that points to no lock.
const version = 2

// The entries of the zip archive.
const (
	// versionEntry comes first and is stored, which puts its name at a fixed offset.
	versionEntry  = "corewalk-pack"
	manifestEntry = "manifest.json"
	memoryEntry   = "memory"
)

// MaxSize limits a pack's entries, unpacked and taken together.
const MaxSize = 1 << 30

type manifest struct {
	OS      string       `json:"os"`
	CPU     cpu          `json:"cpu"`
	PID     int          `json:"pid"`
	OwnPID  int          `json:"own_pid"`
	Time    time.Time    `json:"time,omitzero"`
	Started time.Time    `json:"started,omitzero"`
	Auxv    process.Auxv `json:"auxv"`
	// Resident is the bytes of the process that were in RAM.
	Resident  int64      `json:"resident,omitempty"`
	Footprint *footprint `json:"footprint,omitempty"`
	// NotForked and ByDebugger are as in a process.Process.
	NotForked  bool `json:"not_forked,omitempty"`
	ByDebugger bool `json:"by_debugger,omitempty"`
	// Locals says that the values of local variables were packed.
	Locals   bool      `json:"locals,omitempty"`
	Threads  []thread  `json:"threads"`
	Mappings []mapping `json:"mappings"`
	Modules  []module  `json:"modules"`
	Files    []file    `json:"files,omitempty"`
	Faults   []fault   `json:"faults,omitempty"`
	// Filtered lists, in order, the ranges of which only some words were allowed into the pack.
	Filtered []span   `json:"filtered,omitempty"`
	Losses   []loss   `json:"losses,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Crash holds conclusions in place of the bytes and files that they rest on.
	Crash faultNotes `json:"crash,omitzero"`
}

// cpu is in the terms of an ELF header.
type cpu struct {
	Machine   uint16 `json:"machine"`
	Bits      int    `json:"bits"`
	BigEndian bool   `json:"big_endian,omitempty"`
}

type thread struct {
	TID  int      `json:"tid"`
	Name string   `json:"name,omitempty"`
	PC   mem.Addr `json:"pc"`
	// Registers is keyed by DWARF number.
	Registers      map[uint8]mem.Addr `json:"registers,omitempty"`
	ThreadPointer  mem.Addr           `json:"thread_pointer,omitempty"`
	Blocked        mem.Addr           `json:"blocked,omitempty"`
	SolarisContext mem.Addr           `json:"solaris_context,omitempty"`
	Fatal          *signal            `json:"fatal,omitempty"`
	Error          string             `json:"error,omitempty"`
}

type signal struct {
	Number    int       `json:"number"`
	Name      string    `json:"name"`
	Code      int       `json:"code"`
	Fault     bool      `json:"fault,omitempty"`
	Address   *mem.Addr `json:"address,omitempty"`
	Access    string    `json:"access,omitempty"`
	SenderPID int       `json:"sender_pid,omitempty"`
	SenderUID int       `json:"sender_uid,omitempty"`
}

type mapping struct {
	Range span `json:"range"`
	// Access has the letters r, w and x.
	Access  string `json:"access,omitempty"`
	Path    string `json:"path,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
}

type module struct {
	Range         span      `json:"range"`
	Path          string    `json:"path"`
	Bias          mem.Addr  `json:"bias"`
	BuildID       string    `json:"build_id,omitempty"`
	Entry         mem.Addr  `json:"entry,omitempty"`
	Segments      []mapping `json:"segments,omitempty"`
	EHFrameHeader span      `json:"eh_frame_hdr,omitzero"`
	EHFrame       span      `json:"eh_frame,omitzero"`
	// DebugFrame names the entry that holds that section.
	DebugFrame string `json:"debug_frame,omitempty"`

	// Excerpts from the module's symbol and line tables.
	Exports map[string]mem.Addr `json:"exports,omitempty"`
	Names   map[string]mem.Addr `json:"names,omitempty"`
	Symbols []symbol            `json:"symbols,omitempty"`
	Lines   map[mem.Addr][]line `json:"lines,omitempty"`

	Found found `json:"found"`
}

type symbol struct {
	Name     string `json:"name"`
	Range    span   `json:"range"`
	Variable bool   `json:"variable,omitempty"`
}

type line struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
}

// found says which of a module's files were at hand when the pack was made.
type found struct {
	File      string `json:"file,omitempty"`
	Proof     string `json:"proof,omitempty"`
	Missing   string `json:"missing,omitempty"`
	InTarget  bool   `json:"in_target,omitempty"`
	Symbols   string `json:"symbols"`
	DebugFile string `json:"debug_file,omitempty"`
}

// file is the outcome of one search for a file that is no module.
type file struct {
	Path    string `json:"path"`
	FoundAt string `json:"found_at,omitempty"`
	Size    int    `json:"size,omitempty"`
	// Entry names the entry that holds the parts that were used.
	Entry   string    `json:"entry,omitempty"`
	Refused []refusal `json:"refused,omitempty"`
}

type refusal struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// fault is memory that was wanted, and that the target had lost already.
type fault struct {
	Range span `json:"range"`
	// Reason is a key of faultReasons.
	Reason string `json:"reason"`
}

var faultReasons = map[string]mem.Reason{
	"unmapped": mem.Unmapped, "not dumped": mem.NotDumped, "cut off": mem.CutOff, "file missing": mem.FileMissing, "uncopied": mem.Uncopied,
}

// loss is damage to the target itself, such as truncation.
type loss struct {
	What string `json:"what"`
	Why  string `json:"why"`
	Fix  string `json:"fix,omitempty"`
}

// span is a start, and the end just past it.
type span [2]mem.Addr

func spanOf(r mem.Range) span { return span{r.Start, r.End} }

func (s span) toRange() mem.Range { return mem.Range{Start: s[0], End: s[1]} }
