package digest

import (
	"fmt"
	"slices"
	"strings"
	"time"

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

// layerAtFault says whose instruction faulted. Code of the runtime that a program calls mostly faults
// for what it was given, so that is never called the runtime's own.
func layerAtFault(answer *report.Triage) string {
	i := slices.IndexFunc(answer.Threads, func(thread report.Thread) bool { return thread.FrameAtFault() >= 0 })
	if i < 0 {
		return ""
	}
	thread, runtime := &answer.Threads[i], answer.Target.Runtime
	frames := thread.Frames[thread.FrameAtFault():]
	fault, managedCode := &frames[0], Language(runtime)+" code"
	managedCaller := strings.Replace(Language(runtime), "managed", managedCode, 1)
	switch {
	case fault.FoundBy == report.FoundByAnchor && thread.FrameAtFault() == 0: // the frames above it are lost
		return ""
	case fault.Managed() && fault.Approximate:
		return " in compiled " + managedCode + ": that method's, or that of a call inlined into it"
	case fault.Managed():
		return " in " + managedCode
	case !fault.InRuntime():
		if fault.Kind == report.FrameNative && slices.ContainsFunc(frames, func(f report.Frame) bool { return f.Managed() }) {
			return " in native code called from " + managedCaller
		}
		return ""
	}
	place := " in the " + RuntimeNoun(runtime)
	if fault.Kind == report.FrameStub {
		place = " in generated code"
	}
	switch caller := slices.IndexFunc(frames, func(f report.Frame) bool { return !f.InRuntime() && !f.InSystemLibrary() }); {
	case caller >= 0 && !thread.Complete && frames[caller].FoundBy == report.FoundByAnchor: // the true caller may be among the lost frames
		return place
	case caller >= 0 && frames[caller].Managed():
		return place + ", called from " + managedCaller
	case caller >= 0 && frames[caller].Kind == report.FrameNative:
		return place + ", called from native code"
	default:
		return place
	}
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
	if program.UptimeSeconds > 0 && !program.UptimeFromFileTime {
		facts = append(facts, "up "+Duration(program.UptimeSeconds))
	} else if !program.Started.IsZero() {
		facts = append(facts, "started "+program.Started.UTC().Format(time.DateTime+" MST"))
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
		return answer.Deadlocks[0].Has(thread)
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
