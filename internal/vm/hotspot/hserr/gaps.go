package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/model"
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

// gaps lists what a whole log would have told.
func (l *Log) gaps(thread *loggedThread) (gaps []model.Gap) {
	if !l.isWhole() {
		why := model.Because("the log is cut short", fixWholeLog)
		if _, _, timedOut := l.lines.find("------ Timeout during error reporting"); timedOut {
			why = model.Because("the JVM ran out of time as it wrote the log", "raise -XX:ErrorLogTimeout, or use the core of the same crash")
		}
		return []model.Gap{{What: l.lostPart(thread), Why: why}}
	}
	if thread.Err != nil {
		gaps = append(gaps, model.Gap{What: "the rest of the crashed thread's stack", Why: thread.Err})
	}
	return gaps
}

// lostPart names the most that a log which is cut short lacks.
func (l *Log) lostPart(thread *loggedThread) string {
	_, _, hasThreads := l.lines.find("VM state:")
	_, _, hasLibraries := l.lines.find("VM Arguments:")
	switch {
	case l.header.signal != "" && l.lines.value("siginfo:") == "":
		return "the signal's details, and all that follows them"
	case thread.Err != nil:
		return "the rest of the crashed thread's stack, and all that follows it"
	case !hasThreads:
		return "the list of threads, and all that follows it"
	case !hasLibraries:
		return "the list of libraries, and all that follows it"
	default:
		return "the machine's limits and memory"
	}
}
