package digest

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/report"
)

// Headline returns the word or two that lead a verdict's summary.
func Headline(kind report.VerdictKind) string {
	switch kind {
	case report.VerdictCrash:
		return "Crashed"
	case report.VerdictDeadlock:
		return "Deadlock"
	case report.VerdictStall:
		return "Stalled"
	case report.VerdictNone:
		return "No crash"
	default:
		return "No verdict"
	}
}

// Fault describes the signal of a crash, such as "SIGSEGV, write to 0x10 (a null pointer plus 16)".
func Fault(answer *report.Triage) string {
	verdict := &answer.Verdict
	if verdict.Kind != report.VerdictCrash || verdict.Signal == "" {
		return ""
	}
	words := verdict.Signal
	if address := verdict.Address; address != nil {
		switch verdict.Access {
		case "read":
			words += ", read of "
		case "write":
			words += ", write to "
		case "execute":
			words += ", jump to "
		default:
			words += " at "
		}
		words += address.String()
		if verdict.Cause == "null_pointer" && *address != 0 {
			words += fmt.Sprintf(" (a null pointer plus %d)", uint64(*address))
		}
	}
	if verdict.Signal == "SIGABRT" {
		return words
	}
	return words + layerAtFault(answer)
}

func layerAtFault(answer *report.Triage) string {
	language := Language(answer.Target.Runtime)
	for i := range answer.Threads {
		thread := &answer.Threads[i]
		fault := thread.FrameAtFault()
		switch {
		case fault < 0:
		case thread.Frames[fault].Managed():
			return " in " + language + " code"
		case thread.Frames[fault].InRuntime():
			return " in the " + RuntimeNoun(answer.Target.Runtime) + "'s own code"
		case thread.Frames[fault].Kind == report.FrameNative &&
			slices.ContainsFunc(thread.Frames[fault:], func(f report.Frame) bool { return f.Managed() }):
			return " in native code called from " + strings.Replace(language, "managed", "managed code", 1)
		}
	}
	return ""
}

// Language returns the word for a runtime's own kind of code.
func Language(runtime *report.Runtime) string {
	if runtime != nil && runtime.Name == "hotspot" {
		return "Java"
	}
	return "managed"
}

// RuntimeNoun returns what users call a runtime.
func RuntimeNoun(runtime *report.Runtime) string {
	if Language(runtime) == "Java" {
		return "JVM"
	}
	return "runtime"
}

// ProgramFacts lists what was running, for how long, and in how much heap.
func ProgramFacts(program *report.Program) []string {
	var facts []string
	if program.Main != "" {
		facts = append(facts, program.Main)
	}
	if program.UptimeSeconds > 0 {
		facts = append(facts, "up "+Duration(program.UptimeSeconds))
	}
	if program.Collector != "" {
		facts = append(facts, program.Collector+" collector")
	}
	if heap := program.Heap; heap != nil && heap.Max > 0 {
		facts = append(facts, fmt.Sprintf("heap %s of %s (%.0f%%)", ByteSize(heap.Used), ByteSize(heap.Max), 100*float64(heap.Used)/float64(heap.Max)))
	} else if heap != nil {
		facts = append(facts, "heap "+ByteSize(heap.Used))
	}
	return facts
}

// HeapIsFull reports whether the process died for want of room in its managed heap, and not of other memory.
func HeapIsFull(verdict *report.Verdict) bool {
	return verdict.Cause == "out_of_memory" && slices.ContainsFunc([]string{"Java heap space", "GC overhead", "System.OutOfMemoryException"},
		func(sign string) bool { return strings.Contains(verdict.Assertion, sign) })
}

// isCulprit reports whether the verdict is about the thread.
func isCulprit(answer *report.Triage, thread *report.Thread) bool {
	if answer.Verdict.Kind == report.VerdictDeadlock {
		return slices.Contains(answer.Deadlocks[0].IDs, thread.ID)
	}
	return thread.TID != 0 && thread.TID == answer.Verdict.TID && thread.Carrying == nil
}

// Culprits returns the threads that the verdict is about, and the rest. Where an exception ended the
// process, its thread has the frames that it came through, in place of the runtime's way out.
func Culprits(answer *report.Triage) (culprits []*report.Thread, rest []report.Thread) {
	for i := range answer.Threads {
		thread := answer.Threads[i]
		if !isCulprit(answer, &thread) {
			rest = append(rest, thread)
			continue
		}
		if thrown := answer.Verdict.Thrown; len(thrown) > 0 {
			thread.Frames, thread.Complete, thread.Problem = slices.Clone(thrown), true, ""
			thread.Frames[0].AtFault = true
		}
		culprits = append(culprits, new(thread))
	}
	return culprits, rest
}
