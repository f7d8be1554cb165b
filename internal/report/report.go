// Package report is corewalk's output: its types are the JSON schema, and all that a renderer sees.
// Nothing is concluded here, and nothing is read back from here.
package report

import (
	"slices"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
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

// Answer is the whole result of a command: any type that embeds a Header. One with no gaps is whole.
type Answer interface {
	Head() *Header
}

// Head implements Answer.
func (h *Header) Head() *Header { return h }

// Milliseconds is a length of time.
type Milliseconds float64

// Duration converts m.
func (m Milliseconds) Duration() time.Duration {
	return time.Duration(m * Milliseconds(time.Millisecond))
}

// AddPauses marks the answer as one about a running process, and counts that many more pauses.
func (h *Header) AddPauses(pauses model.Pauses) {
	total := pauses.Total
	if h.PausedMS != nil {
		total += h.PausedMS.Duration()
	}
	h.PausedMS, h.Pauses = new(Milliseconds(total.Round(time.Microsecond))/Milliseconds(time.Millisecond)), h.Pauses+pauses.Count
}

// NewHeader returns the header of an answer that has these gaps.
func NewHeader(gaps ...[]model.Gap) Header {
	h := Header{Schema: Schema, Gaps: []Gap{}} // never null in JSON
	h.AddGaps(slices.Concat(gaps...))
	return h
}

// AddGaps spells out gaps, and merges them.
func (h *Header) AddGaps(gaps []model.Gap) {
	h.Merge(Each(gaps, func(gap model.Gap) Gap { return Gap{gap.What, gap.Why.Error(), gap.Fix()} })...)
}

// Merge adds the gaps that the header lacks.
func (h *Header) Merge(gaps ...Gap) {
	seen := map[Gap]bool{}
	h.Gaps = slices.DeleteFunc(append(h.Gaps, gaps...), func(gap Gap) bool {
		repeated := seen[gap]
		seen[gap] = true
		return repeated
	})
}

// Gap is something lost that an answer needed.
type Gap struct {
	What string    `json:"what"`
	Why  string    `json:"why"`
	Fix  model.Fix `json:"fix"`
}

// Addr is an address that prints as a hex string without padding.
type Addr = mem.Addr

// Target describes the process that an answer is about.
type Target struct {
	Kind       model.TargetKind `json:"kind"`
	PID        int              `json:"pid"`
	Arch       string           `json:"arch"`
	OS         string           `json:"os"`
	Executable string           `json:"executable,omitempty"`
	Runtime    *Runtime         `json:"runtime,omitempty"`
	// Written is when a heap dump was written. Such a file does not have the process's id, so PID is zero.
	Written time.Time `json:"written,omitzero"`
}

// Runtime names the managed runtime of a target.
type Runtime struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Title is its name as its makers spell it, and Noun what its users call it in a sentence.
	Title string `json:"-"`
	Noun  string `json:"-"`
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
	UptimeFromFileTime bool              `json:"uptime_from_file_time,omitempty"`
	Collector          string            `json:"collector,omitempty"`
	Heap               *HeapUsage        `json:"heap,omitempty"`
	Collections        *CollectionTotals `json:"collections,omitempty"`
}

// CollectionTotals sums up what the collector has done since the start.
type CollectionTotals struct {
	Count int64 `json:"count"`
	// Full counts those that stopped the program to collect the whole heap, if the runtime counts them apart.
	Full int64 `json:"full,omitempty"`
	// PausedSeconds is the time for which they stopped the program, if that is known.
	PausedSeconds float64 `json:"paused_seconds,omitempty"`
}

// HeapUsage is the collector's own account of the heap, in bytes.
type HeapUsage struct {
	Used int64 `json:"used"`
	Max  int64 `json:"max,omitempty"`
}

// NewTarget converts a target.
func NewTarget(t model.Target) Target {
	return Target{t.Kind, t.PID, t.Arch, t.OS, t.Executable, optional(t.Runtime, func(r model.Runtime) Runtime {
		return Runtime{r.Name, r.Version, r.Title, r.TermsOrDefault().Noun, r.Product, r.Build, r.NewerThanTested}
	}), t.Written.UTC()}
}

// Title names the target's runtime with its version, or else its executable.
func (t *Target) Title() string {
	switch {
	case t.Runtime != nil:
		return strings.TrimSpace(t.Runtime.Title + " " + t.Runtime.Version)
	case t.Executable != "":
		return t.Executable[strings.LastIndexByte(t.Executable, '/')+1:]
	default:
		return "A native process"
	}
}

// NewProgram converts a program.
func NewProgram(p model.Program) Program {
	collections := optional(p.Collections, func(c model.CollectionTotals) CollectionTotals {
		return CollectionTotals{c.Count, c.Full, c.Paused.Round(time.Microsecond).Seconds()}
	})
	return Program{p.Main, p.Flags, p.UptimeSeconds, p.Started, p.UptimeFromFileTime, p.Collector, (*HeapUsage)(p.Heap), collections}
}

// Each converts a list. The result is never nil, since a list that is always printed must not be null.
func Each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func optional[From, To any](item *From, convert func(From) To) *To {
	if item == nil {
		return nil
	}
	return new(convert(*item))
}
