package digest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Headline returns the word or two that lead a verdict's summary.
func Headline(answer *report.Triage) string {
	if LeadsWithFinding(answer) {
		return FindingTitle(answer.Findings[0].Kind)
	}
	switch answer.Verdict.Kind {
	case model.VerdictCrash:
		if answer.Target.Kind == model.TargetHPROF { // the process may have lived on
			return "Failed"
		}
		return "Crashed"
	case model.VerdictDeadlock:
		return "Deadlock"
	case model.VerdictStall:
		return "Stalled"
	case model.VerdictNone:
		return "No crash"
	default:
		return "No verdict"
	}
}

// Fault describes the signal of a crash, such as "SIGSEGV, write to 0x10 (a null pointer plus 16)".
func Fault(answer *report.Triage) string {
	verdict := &answer.Verdict
	if verdict.Kind != model.VerdictCrash || verdict.Signal == "" {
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
		if verdict.Cause == model.CauseNullPointer && *address != 0 {
			words += fmt.Sprintf(" (a null pointer plus %d)", uint64(*address))
		}
	}
	return strings.TrimSpace(words+" "+verdict.FaultIn) + faultLine(answer)
}

// faultLine returns such as ", at shop.c:16" for a fault in the program's native code, unless the summary has that line.
func faultLine(answer *report.Triage) string {
	for i := range answer.Threads {
		thread := &answer.Threads[i]
		if at := thread.FrameAtFault(); at >= 0 && thread.TID == answer.Verdict.TID && answer.Verdict.FaultIn != "" {
			if f := thread.Frames[at].Model(); f.Kind == model.FrameNative && !f.InPlatform() && f.Line > 0 && !strings.Contains(answer.Verdict.Summary, f.Source()) {
				return ", at " + f.Source()
			}
		}
	}
	return ""
}

// DumpFact stands for the process id, which a heap dump does not have.
func DumpFact(target report.Target) string {
	if target.Written.Unix() <= 0 {
		return "heap dump"
	}
	return "heap dump of " + target.Written.UTC().Format(time.DateTime+" MST")
}

// ProcessFacts counts the threads and the resident memory.
func ProcessFacts(answer *report.Triage) []string {
	facts := []string{Counted(len(answer.Threads), "thread")}
	if answer.Resident > 0 {
		facts = append(facts, ByteSize(answer.Resident)+" resident")
	}
	if outside := answer.OutsideHeap; outside != nil {
		facts = append(facts, ByteSize(outside.Bytes)+" outside the heap (corewalk memory says where)")
	}
	return facts
}

// ProgramFacts lists what was running, for how long, in how much heap, and what collecting that has cost.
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
	if heap := program.Heap; heap != nil {
		facts = append(facts, "heap "+Usage(heap.Used, heap.Max))
	}
	if program.Collections != nil {
		facts = append(facts, collectionsFact(program.Collections))
	}
	return facts
}

// collectionsFact returns such as "52 collections (3 full) paused it for 1.2 s".
func collectionsFact(collections *report.CollectionTotals) string {
	fact := Counted(collections.Count, "collection")
	if collections.Full > 0 {
		fact += " (" + Count(collections.Full) + " full)"
	}
	if collections.PausedSeconds > 0 {
		fact += " paused it for " + Duration(max(collections.PausedSeconds, time.Millisecond.Seconds()))
	}
	return fact
}

// isCulprit reports whether the verdict is about the thread.
func isCulprit(answer *report.Triage, thread *report.Thread) bool {
	if answer.Verdict.Kind == model.VerdictDeadlock {
		return answer.Deadlocks[0].Has(thread)
	}
	if LeadsWithFinding(answer) {
		return slices.ContainsFunc(answer.Findings, func(finding report.Finding) bool { return slices.Contains(finding.Culprits, thread.Ref()) })
	}
	if answer.Verdict.Kind == model.VerdictCrash && slices.ContainsFunc(answer.Findings, func(finding report.Finding) bool {
		return (finding.Kind == model.FindingExiting || answer.Target.Kind == model.TargetHPROF) && slices.Contains(finding.Culprits, thread.Ref())
	}) {
		return true
	}
	if thread.FrameAtFault() >= 0 { // in a log it may have no tid, and in a core two threads may have faulted
		return true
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
			thread.Frames[0].AtFault, thread.OwnFrame, thread.LibraryFrame = true, new(0), nil
		}
		if thread.FrameAtFault() >= 0 { // before one that exits
			culprits = slices.Insert(culprits, 0, new(thread))
		} else {
			culprits = append(culprits, new(thread))
		}
	}
	return culprits, rest
}

// Pauses says for how long a running process was held still. It is empty for any other target.
func Pauses(header report.Header) string {
	if header.PausedMS == nil {
		return ""
	}
	length := fmt.Sprintf("%.1f ms", *header.PausedMS)
	if paused := header.PausedMS.Duration(); paused >= time.Second {
		length = fmt.Sprintf("%.2f s", paused.Seconds())
	}
	switch header.Pauses {
	case 0:
		return "The process was not paused."
	case 1:
		return fmt.Sprintf("The process was paused for %s.", length)
	default:
		return fmt.Sprintf("The process was paused for %s in all, in %d pauses.", length, header.Pauses)
	}
}
