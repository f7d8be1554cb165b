package vm

import (
	"slices"
	"strings"

	"corewalk/internal/report"
)

// DutyReader is a Snapshot that knows what its own threads are there for.
type DutyReader interface {
	// DutyOf tells by a thread's described frames, after the pause. Its caller sees to it that
	// only a thread which sleeps, wants no lock and has a whole stack is called idle.
	DutyOf(thread *report.Thread) report.Duty
}

// RunsOnlyRuntime reports whether a stack has frames of the runtime's native code, and none but the C library's besides.
func RunsOnlyRuntime(frames []report.Frame) bool {
	return slices.ContainsFunc(frames, func(f report.Frame) bool { return f.InRuntime() }) &&
		!slices.ContainsFunc(frames, func(f report.Frame) bool { return !f.InRuntime() && !f.InSystemLibrary() })
}

// Calls reports whether a stack has a frame whose name, with its class, begins with one of the prefixes.
func Calls(frames []report.Frame, prefixes ...string) bool {
	return slices.ContainsFunc(frames, func(f report.Frame) bool {
		name := f.PublicName()
		if f.Class != "" {
			name = f.Name()
		}
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}
