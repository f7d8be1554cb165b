package verdict

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// failureSummary says what a library gave as the reason for its end, and where.
func failureSummary(crash *model.Crash, frames []*model.Frame) string {
	failure := crash.Failure
	summary, link := failureName(crash), " in "
	place := ""
	if failure.File != "" {
		place = fmt.Sprintf("%s:%d", path.Base(failure.File), failure.Line)
	}
	switch {
	case failure.Inferred && failure.Function != "":
		summary += ", probably in " + (&model.Frame{Kind: model.FrameNative, Function: failure.Function}).BriefName() + " (" + place + ")"
	case failure.Inferred:
		summary += ", probably at " + place
	case place != "" && (len(frames) == 0 || frames[0].Source() != place):
		summary += " at " + place
	}
	switch {
	case len(frames) == 0:
		return summary
	case failure.Passage == model.PassageUnwound:
		link = ", unwound to "
	case failure.Passage == model.PassageRethrown:
		link = ", rethrown in "
	case failure.Kind == model.FailureMallocDamaged:
		link = ", noticed in "
	}
	// The line at which a canary is checked, or at which unwinding stops, is the function's last.
	return summary + link + blame(frames, failure.Passage != model.PassageUnwound && failure.Kind != model.FailureStackSmashed)
}

func failureName(crash *model.Crash) string {
	failure := crash.Failure
	said := cmp.Or(quoted(failure.Text), failure.Value)
	words := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
	}
	switch failure.Kind {
	case model.FailureException:
		if crash.Cause == model.CauseOutOfMemory {
			return "out of memory (unhandled " + failure.Type + ")"
		}
		return words("unhandled", cmp.Or(shortened(failure.Type), "exception"), said)
	case model.FailureTerminate:
		if failure.Type != "" {
			return words("std::terminate while unwinding for", shortened(failure.Type), said)
		}
		return "std::terminate with no exception"
	case model.FailureJoinableThread:
		return "std::thread destroyed without join or detach"
	case model.FailurePureVirtual:
		return "pure virtual call, on an object that is being built or destroyed,"
	case model.FailureRustPanic:
		return words("Rust panic", said)
	case model.FailureRustAllocation:
		return "out of memory (a Rust allocation failed)"
	case model.FailureGoPanic:
		if crash.Cause == model.CauseNullPointer {
			return "Go panic (nil pointer dereference)"
		}
		return words("Go panic", shortened(failure.Type), said)
	case model.FailureGoFatal:
		if crash.Signal.Fault {
			return "Go fatal error (" + causeName(crash) + ")"
		}
		return words("Go fatal error", said)
	case model.FailureCheck:
		if failure.Type != "" {
			return words("failed assertion", said, "of", failure.Type)
		}
		return words("failed assertion", said)
	case model.FailureStackSmashed:
		return "stack smashing (a local buffer overflowed)"
	case model.FailureBufferOverflow:
		return "buffer overflow (stopped by _FORTIFY_SOURCE)"
	case model.FailureDoubleFree:
		return "double free"
	case model.FailureInvalidFree:
		return "free of an invalid pointer, or of a damaged block,"
	case model.FailureMallocDamaged:
		return "malloc's heap is corrupted: " + said
	default:
		return words("fatal error", said)
	}
}

// failureIdentity is what a signature has of a failure. The text may differ between runs, so it counts only where the place is lost.
func failureIdentity(failure *model.Failure) string {
	identity := cmp.Or(failure.Type, string(failure.Kind))
	switch {
	case failure.File != "":
		return fmt.Sprintf("%s %s:%d", identity, path.Base(failure.File), failure.Line)
	case failure.Passage != "", failure.Kind == model.FailureGoFatal, failure.Kind == model.FailureGoPanic, failure.Kind == model.FailureCheck, failure.Kind == model.FailureLogged:
		return strings.TrimSpace(identity + " " + constantText(failure.Text))
	default:
		return identity
	}
}

func quoted(text string) string {
	if text = shortened(text); text == "" {
		return ""
	}
	return `"` + text + `"`
}

// shortened makes one short line of a text.
func shortened(text string) string {
	const longest = 90
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}
