// Package report holds corewalk's answers as plain data. Its types are the JSON schema.
package report

import (
	"strconv"
	"time"

	"corewalk/internal/mem"
)

// Schema is the version of the JSON output. Keys may be added under one version, but never renamed.
const Schema = 1

// Header is the part that every answer has.
type Header struct {
	Schema int   `json:"schema"`
	Gaps   []Gap `json:"gaps"`
	// Warnings say why the answer, though it may be whole, deserves less trust than usual.
	Warnings []string `json:"warnings,omitempty"`
	// PausedMS is how long a running process was held still for the answer, in all its Pauses together.
	PausedMS *Milliseconds `json:"paused_ms,omitempty"`
	Pauses   int           `json:"pauses,omitempty"`
}

// Milliseconds is a length of time.
type Milliseconds float64

// Duration converts m.
func (m Milliseconds) Duration() time.Duration {
	return time.Duration(m * Milliseconds(time.Millisecond))
}

// AddPauses marks the answer as one about a running process, and counts that many more pauses.
func (h *Header) AddPauses(count int, total time.Duration) {
	if h.PausedMS != nil {
		total += h.PausedMS.Duration()
	}
	h.PausedMS, h.Pauses = new(Milliseconds(total.Round(time.Microsecond))/Milliseconds(time.Millisecond)), h.Pauses+count
}

// NewHeader returns the header of an answer that has these gaps.
func NewHeader(gaps []Gap) Header {
	return Header{Schema: Schema, Gaps: append([]Gap{}, gaps...)} // never null in JSON
}

// Gap is something lost that an answer needed.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	Fix  string `json:"fix,omitempty"`
}

// Addr is an address that prints as a hex string without padding.
type Addr mem.Addr

func (a Addr) String() string { return mem.Addr(a).String() }

// MarshalText implements encoding.TextMarshaler.
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Addr) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*a = Addr(value)
	return err
}

// TargetKind says what was opened.
type TargetKind string

// The kinds of target.
const (
	TargetCore    TargetKind = "core"
	TargetProcess TargetKind = "process"
	TargetPack    TargetKind = "pack"
)

// Target describes the process that an answer is about.
type Target struct {
	Kind       TargetKind `json:"kind"`
	PID        int        `json:"pid"`
	Arch       string     `json:"arch"`
	OS         string     `json:"os"`
	Executable string     `json:"executable,omitempty"`
	Runtime    *Runtime   `json:"runtime,omitempty"`
}

// Runtime names the managed runtime of a target.
type Runtime struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Product is the runtime's own name for itself, such as "OpenJDK 64-Bit Server VM".
	Product string `json:"product,omitempty"`
	// Build is the full version, with build number and vendor suffix.
	Build string `json:"build,omitempty"`
	// NewerThanTested says that the release is newer than any that corewalk was tested on. It is read by what it
	// says of its own structures, which may not show all that has changed.
	NewerThanTested bool `json:"newer_than_tested,omitempty"`
}

// Program says what the runtime was running, and how. It never holds program arguments or
// property values, which can be passwords.
type Program struct {
	Main          string   `json:"main,omitempty"`
	Flags         []string `json:"flags,omitempty"`
	UptimeSeconds float64  `json:"uptime_seconds,omitempty"`
	// Started is when the runtime started, by its own machine's clock.
	Started time.Time `json:"started,omitzero"`
	// UptimeFromFileTime says that the uptime is a guess: it ends at the core file's date, which copying can change.
	UptimeFromFileTime bool       `json:"uptime_from_file_time,omitempty"`
	Collector          string     `json:"collector,omitempty"`
	Heap               *HeapUsage `json:"heap,omitempty"`
}

// HeapUsage is the collector's own account of the heap, in bytes.
type HeapUsage struct {
	Used int64 `json:"used"`
	Max  int64 `json:"max,omitempty"`
}
