package digest

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// LogLimits says what a crash log lacks by its nature, of what a core would show of these threads. It is empty for other targets.
func LogLimits(target report.Target, threads []report.Thread) []string {
	if target.Kind != model.TargetLog {
		return nil
	}
	hasFrame := func(wanted func(report.Frame) bool) bool {
		return slices.ContainsFunc(threads, func(thread report.Thread) bool { return slices.ContainsFunc(thread.Frames, wanted) })
	}
	var lacks []string
	if slices.ContainsFunc(threads, func(thread report.Thread) bool { return thread.Unrecorded }) {
		lacks = append(lacks, "no stacks of other threads")
	}
	if hasFrame(func(f report.Frame) bool { return f.Managed() }) && !hasFrame(func(f report.Frame) bool { return f.Managed() && f.Line > 0 }) {
		lacks = append(lacks, "no lines of methods")
	}
	if hasFrame(func(f report.Frame) bool { return f.Kind == model.FrameJIT && !f.NativeMethod }) {
		lacks = append(lacks, "no calls that were inlined")
	}
	list := "no locks"
	if len(lacks) > 0 {
		list = strings.Join(lacks, ", ") + " and " + list
	}
	return []string{"This log has " + list + ". A core has them."}
}

// unrecordedState says what a thread did of which only the runtime's state is known.
func unrecordedState(thread *report.Thread) string {
	switch {
	case thread.Internal:
		return "at the runtime's own work, or idle"
	case thread.State == model.StateWaiting:
		return "waiting or blocked"
	case thread.State == model.StateRunning:
		return "running"
	case thread.State == model.StateNative:
		return "in native code"
	case thread.State == model.StateRuntime:
		return "in the runtime"
	default:
		return "in no known state"
	}
}
