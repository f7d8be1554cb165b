package hserr

import (
	"errors"
	"slices"
	"strings"

	"corewalk/internal/model"
)

const (
	fixWholeLog model.Fix = "get the whole hs_err_pid file, which the JVM names on its console; if that ends early too, use the core"
	fixCore     model.Fix = "use the core of the same crash; docs/cores.md says how to get one"
)

var (
	errCutShort   = model.Because("the log is cut short", fixWholeLog)
	errOtherStack = model.Unsupported("the log has only the stack of the thread that wrote it", fixCore)
)

// isWhole reports whether the log has the line that every release prints among its last.
func (l *Log) isWhole() bool {
	_, _, found := l.lines.find("vm_info:")
	return found
}

// isInterruption reports whether a line says that the JVM gave up one step of its report.
func isInterruption(line string) bool {
	return hasWords(line, "[error occurred during error reporting") || hasWords(line, "[timeout occurred during error reporting")
}

// wasInterrupted reports whether the JVM gave up a step whose name has a word.
func (l *Log) wasInterrupted(word string) bool {
	return slices.ContainsFunc(l.lines, func(line string) bool { return line[0] == '[' && isInterruption(line) && strings.Contains(line, word) })
}

// gaps lists what a whole log would have told. What no log has is none.
func (l *Log) gaps(thread *loggedThread) []model.Gap {
	if l.wrapped {
		why := model.Because("the log's long lines were wrapped, and some may not have been joined again rightly", "get the hs_err_pid file as the JVM wrote it")
		return []model.Gap{{What: "certainty of the frames, threads and options", Why: why}}
	}
	if !l.isWhole() {
		why := errCutShort
		if _, _, timedOut := l.lines.find("------ Timeout during error reporting"); timedOut {
			why = model.Because("the JVM ran out of time as it wrote the log", "raise -XX:ErrorLogTimeout, or use the core of the same crash")
		}
		return []model.Gap{{What: l.lostPart(thread), Why: why}}
	}
	var gaps model.Gaps
	if l.headless {
		gaps.Add("the pid, and the time of the crash", model.Because("the log lacks its heading", fixWholeLog))
	}
	if l.header.signal != "" && l.lines.value("siginfo:") == "" {
		gaps.Add("the signal's details", model.Because("the log lacks its siginfo line", fixWholeLog))
	}
	if !errors.Is(thread.Err, errors.ErrUnsupported) {
		gaps.Add("the rest of the crashed thread's stack", thread.Err)
	}
	if l.wasInterrupted("all threads") {
		gaps.Add("some of the threads", model.Because("the JVM failed again as it listed them", fixCore))
	}
	return gaps.List()
}

// lostPart names the most that a log which is cut short lacks.
func (l *Log) lostPart(thread *loggedThread) string {
	_, _, hasThreads := l.lines.find("VM state:")
	_, _, hasLibraries := l.lines.find("VM Arguments:")
	_, _, hasStack := l.lines.find("Stack: [")
	switch {
	case !hasStack && l.lines.value("siginfo:") == "":
		return "all but the log's heading, and so the stack"
	case l.header.signal != "" && l.lines.value("siginfo:") == "":
		return "the signal's details, and all that follows them"
	case errors.Is(thread.Err, errCutShort):
		return "the rest of the crashed thread's stack, and all that follows it"
	case !hasThreads:
		return "the list of threads, and all that follows it"
	case !hasLibraries:
		return "the list of libraries, and all that follows it"
	default:
		return "the machine's limits and memory"
	}
}
