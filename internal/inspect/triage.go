package inspect

import (
	"context"
	"slices"
	"time"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Triage says what happened, with every thread as evidence.
func (t *Target) Triage(ctx context.Context) (*report.Triage, error) {
	evidence, err := t.examine(ctx)
	if err != nil {
		return nil, err
	}
	return t.conclude(ctx, evidence)
}

// conclude weighs the heap too, if that is all that the target has.
func (t *Target) conclude(ctx context.Context, evidence *findings.Evidence) (_ *report.Triage, err error) {
	var heap *weighedHeap
	if evidence.Dumped != nil {
		heap, err = t.weighHeap(ctx, evidence)
	}
	if err != nil {
		return nil, err
	}
	answer := reportTriage(evidence)
	if heap != nil {
		largest := heap.leaks.Suspects[:min(len(heap.leaks.Suspects), triageSuspects)]
		answer.Reachable, answer.Suspects = new(report.Amount(heap.leaks.Reachable)), report.Each(largest, reportSuspect)
	}
	return answer, nil
}

// examine takes a snapshot. Where one look at a running process leaves a finding in doubt, it watches those threads.
func (t *Target) examine(ctx context.Context) (*findings.Evidence, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{Health: true})
	if err != nil {
		return nil, withFix(err)
	}
	evidence := findings.Gather(snapshot)
	if snapshot.Target.Kind != model.TargetProcess {
		return evidence, nil
	}
	if err := t.source.Watch(ctx, snapshot, findings.ToWatch(evidence)); err != nil {
		return nil, err
	}
	evidence.Waits.DropEndedWaits()
	if findings.WantsLater(evidence) {
		source.Sleep(ctx, time.Second)
		later, err := t.source.Snapshot(ctx, source.Request{Health: true})
		if err != nil {
			return nil, withFix(err)
		}
		evidence.Later = findings.Gather(later)
	}
	return evidence, nil
}

// ReportTriage analyses a snapshot that has the frames of every thread.
func ReportTriage(snapshot *model.Snapshot) *report.Triage {
	return reportTriage(findings.Gather(snapshot))
}

func reportTriage(evidence *findings.Evidence) *report.Triage {
	snapshot, locks, v := evidence.Snapshot, evidence.Waits, verdict.Of(evidence)
	answer := &report.Triage{
		Header: report.NewHeader(snapshot.Gaps, verdict.Gaps(snapshot, locks)), Target: report.NewTarget(snapshot.Target), Resident: snapshot.Resident,
		Verdict: reportVerdict(v, snapshot, locks), Findings: report.Each(v.Findings, reportFinding),
		Threads: report.Each(snapshot.Threads, newThreadReporter(snapshot, locks, evidence.Activities).thread), Deadlocks: report.Each(locks.Deadlocks, reportDeadlock),
	}
	for i, thread := range snapshot.Threads {
		answer.Threads[i].Suspect = v.Suspects[thread]
	}
	if !slices.ContainsFunc(v.Findings, func(f findings.Finding) bool { return f.Kind == model.FindingOffHeap }) {
		answer.OutsideHeap = outsideHeap(snapshot.Footprint)
	}
	if snapshot.Crash != nil {
		answer.Problems = report.NewProblems(snapshot.Crash.Problems)
	}
	if snapshot.Program != nil {
		answer.Program = new(report.NewProgram(*snapshot.Program))
	}
	return answer
}

func reportVerdict(v verdict.Verdict, snapshot *model.Snapshot, locks *waits.Graph) report.Verdict {
	reported := report.Verdict{Kind: v.Kind, Summary: v.Summary, Health: v.Health, Signature: v.Signature, FaultIn: v.FaultIn, Notes: v.Notes, Stopped: snapshot.Stopped}
	crash := snapshot.Crash
	if crash == nil {
		reported.Abandoned = report.Each(locks.Abandoned(), reportAbandoned)
		if ending := snapshot.Ending; ending != nil && ending.FromOutside && ending.SentByProcess() && !ending.SenderUnknown {
			reported.Sender = &report.Sender{PID: ending.SenderPID, UID: ending.SenderUID, Signal: ending.Name}
		}
		if v.Remark != nil {
			reported.HeldUp = report.Each(v.Remark.Threads[:min(len(v.Remark.Threads), 2)], func(thread *model.Thread) report.ThreadRef { return *report.RefTo(thread) })
		}
		if v.Kind == model.VerdictStall {
			reported.TID = snapshot.Stall.Thread.TID
		}
		return reported
	}
	reported.Signal, reported.Access, reported.Assertion, reported.Subject = crash.Signal.Name, string(crash.Signal.Access), crash.Message, crash.Subject
	if v.Kind == model.VerdictCrash {
		reported.Cause, reported.Thrown = crash.Cause, report.Each(crash.Thrown, report.NewFrame)
	}
	reported.Chunk = (*report.ChunkDamage)(crash.Chunk)
	if crash.Signal.HasAddr && crash.Signal.IsMemory() { // for other signals the kernel gives the pc as the address
		reported.Address = &crash.Signal.Addr
	}
	if in := crash.Instruction; in != nil {
		reported.Instruction = &report.IllegalInstruction{Text: in.Text, Bytes: in.Hex(), Kind: string(in.Kind), Extension: in.Extension.Name}
	}
	if crash.Thread != nil {
		reported.TID = crash.Thread.TID
	}
	return reported
}

func reportFinding(finding findings.Finding) report.Finding {
	reported := report.Finding{Kind: finding.Kind, Summary: finding.Summary, Evidence: finding.Evidence, Threads: []string{}, Next: finding.Next}
	for _, thread := range finding.Threads {
		reported.Threads, reported.IDs = append(reported.Threads, thread.Name), append(reported.IDs, thread.ID)
	}
	reported.Culprits = report.Each(finding.Culprits, func(thread *model.Thread) report.ThreadRef { return *report.RefTo(thread) })
	if finding.Frame != nil {
		reported.Frame = new(report.NewFrame(finding.Frame))
	}
	return reported
}

// Page gathers all that the report command shows. The heap of a live process takes a pause of its own.
// That of a dump is always shown, since the verdict needs it anyway.
func (t *Target) Page(ctx context.Context, withHeap bool) (*report.Page, error) {
	evidence, err := t.examine(ctx)
	if err != nil {
		return nil, err
	}
	var heap *weighedHeap
	if withHeap || evidence.Dumped != nil {
		if heap, err = t.weighHeap(ctx, evidence); err != nil {
			return nil, err
		}
	}
	return t.page(ctx, evidence, heap)
}

// page fills in a page. The heap may be nil.
func (t *Target) page(ctx context.Context, evidence *findings.Evidence, heap *weighedHeap) (_ *report.Page, err error) {
	page := &report.Page{Triage: reportTriage(evidence), Locks: reportLocks(evidence.Waits)}
	if !evidence.TimeFromFile {
		page.Time = evidence.Time
	}
	if heap != nil {
		page.Classes, page.Leaks = report.Each(heap.graph.Classes, reportClassCount), t.reportLeaks(heap.graph, heap.leaks)
		page.Triage.Verdict.Health = heap.leaks.Health(page.Triage.Verdict.Health)
	}
	if page.Modules = new(report.Modules); evidence.Dumped == nil {
		page.Modules, err = t.Modules(ctx)
	}
	return page, err
}
