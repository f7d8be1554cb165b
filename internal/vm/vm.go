// Package vm declares what a managed runtime supplies. Runtime and Snapshot are required; each
// further ability is an interface of its own that a Snapshot may also implement.
package vm

import (
	"errors"

	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// ErrAbsent is an Opener's answer for a process that does not hold its runtime.
var ErrAbsent = errors.New("the process does not hold this runtime")

// Opener finds a runtime in a process and resolves its layouts. It runs outside the pause.
// Any error but ErrAbsent means that the runtime is there and can't be read.
type Opener func(*process.Process) (Runtime, error)

// Runtime is the part of a runtime that does not change while the process runs.
type Runtime interface {
	Info() report.Runtime
	// Snapshot starts reading one instant. It is called inside the pause, once for each pause.
	Snapshot(threads []process.Thread) Snapshot
}

// Snapshot is a runtime at one instant. Its methods run inside the pause unless they say otherwise,
// and it is not safe for concurrent use.
type Snapshot interface {
	// Threads lists the threads that the runtime knows, with no Frames yet. A TID joins each to its process.Thread.
	Threads() []report.Thread
	// Guide returns the guide for one walk of any thread of the process.
	Guide(thread *process.Thread) unwind.Guide
	// Diagnose corrects the crash that the signals alone suggest, which is nil if they suggest none.
	// It returns nil if the runtime was healthy, as when it would have handled the fault itself.
	Diagnose(stacks []Stack, suspected *Crash) *Crash
	// Program says what was running. It may be called after the pause.
	Program() report.Program
	// Gaps lists what the calls so far needed and could not read. It is called last.
	Gaps() []report.Gap
}

// Stack is a walked thread.
type Stack struct {
	Thread *process.Thread
	unwind.Stack
}
