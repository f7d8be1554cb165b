package model

import (
	"cmp"
	"time"
)

// TargetKind says what was opened.
type TargetKind string

// The kinds of target.
const (
	TargetCore    TargetKind = "core"
	TargetProcess TargetKind = "process"
	TargetPack    TargetKind = "pack"
	TargetLog     TargetKind = "log" // what a runtime wrote as it crashed
	TargetHPROF   TargetKind = "hprof"
)

// Target describes the process that the evidence is of.
type Target struct {
	Kind                 TargetKind
	PID                  int
	Arch, OS, Executable string
	// Runtime is nil for a native process.
	Runtime *Runtime
	// Written is when a heap dump was written. It is zero for any other target.
	Written time.Time
	// Warnings say what the reading so far has taken on trust.
	Warnings []string
}

// Runtime names a managed runtime.
type Runtime struct {
	// Name is the fixed word for it, in lower case.
	Name, Version, Product, Build string
	NewerThanTested               bool
	Logs                          LogDetail
	Terms
}

// Terms are the words that a runtime's users know it by.
type Terms struct {
	// Title is its name as its makers spell it, and Noun what a sentence calls it.
	Title, Noun string
	// Code and Caller name its language's code, as in "in …" and in "called from …".
	Code, Caller string
	// HeapWriters names the code that can overwrite its objects, and HeapChecks says how to have that caught earlier.
	HeapWriters, HeapChecks string
	// KeepHandler is the step to take when another library has taken its signal handler.
	KeepHandler string
}

// TermsOrDefault fills in the words that the runtime, which may be nil, has none of its own for.
func (r *Runtime) TermsOrDefault() Terms {
	var own Terms
	if r != nil {
		own = r.Terms
	}
	own.Noun, own.Code, own.Caller = cmp.Or(own.Noun, "runtime"), cmp.Or(own.Code, "managed code"), cmp.Or(own.Caller, "managed code")
	return own
}

// Program says what the runtime was running, and how. It never holds program arguments or
// property values, which can be passwords.
type Program struct {
	Main               string
	Flags              []string
	UptimeSeconds      float64
	Started            time.Time
	UptimeFromFileTime bool
	Collector          string
	Heap               *HeapUsage
	Collections        *CollectionTotals
}

// CollectionTotals sums up what the collector has done since the start.
type CollectionTotals struct {
	// Full counts those that stopped the program to collect the whole heap, if the runtime counts them apart.
	Count, Full int64
	// Paused is the time for which they stopped the program. It is zero if that is not known.
	Paused time.Duration
}

// HeapUsage is the collector's own account of the heap, in bytes.
type HeapUsage struct {
	Used, Max int64
}
