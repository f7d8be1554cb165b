package inspect

import (
	"context"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Triage says what happened, with every thread as evidence.
func (t *Target) Triage(ctx context.Context) (*report.Triage, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{Health: true})
	if err != nil {
		return nil, withFix(err)
	}
	return ReportTriage(snapshot), nil
}

// ReportTriage analyses a snapshot that has the frames of every thread.
func ReportTriage(snapshot *model.Snapshot) *report.Triage {
	return reportTriage(snapshot, waits.New(snapshot.Locks))
}

func reportTriage(snapshot *model.Snapshot, locks *waits.Graph) *report.Triage {
	v := verdict.Of(snapshot, locks)
	answer := &report.Triage{
		Header: report.NewHeader(snapshot.Gaps, verdict.Gaps(snapshot, locks)), Target: report.NewTarget(snapshot.Target),
		Verdict: reportVerdict(v, snapshot, locks), Findings: report.Each(v.Findings, reportFinding),
		Threads: report.Each(snapshot.Threads, newThreadReporter(snapshot, locks).thread), Deadlocks: report.Each(locks.Deadlocks, reportDeadlock),
	}
	for i, thread := range snapshot.Threads {
		answer.Threads[i].Suspect = v.Suspects[thread]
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
	reported := report.Verdict{Kind: v.Kind, Summary: v.Summary, Health: v.Health, FaultIn: v.FaultIn, Stopped: snapshot.Stopped}
	crash := snapshot.Crash
	if crash == nil {
		reported.Abandoned = report.Each(locks.Abandoned(), reportAbandoned)
		if ending := snapshot.Ending; ending != nil && ending.FromOutside && ending.SentByProcess() {
			reported.Sender = &report.Sender{PID: ending.SenderPID, UID: ending.SenderUID, Signal: ending.Name}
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
	if crash.Signal.HasAddr && crash.Signal.IsMemory() { // for other signals the kernel gives the pc as the address
		reported.Address = &crash.Signal.Addr
	}
	if crash.Thread != nil {
		reported.TID = crash.Thread.TID
	}
	return reported
}

func reportFinding(finding findings.Finding) report.Finding {
	return report.Finding{Kind: string(finding.Kind), Summary: finding.Summary, Threads: report.Each(finding.Threads, threadName), Next: finding.Next}
}

func threadName(thread *model.Thread) string { return thread.Name }

// pageSuspects is the number of tiles in a page's treemap.
const pageSuspects = 40

// Page gathers all that the report command shows. The heap of a live process takes a pause of its own.
func (t *Target) Page(ctx context.Context, withHeap bool) (*report.Page, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{Health: true})
	if err != nil {
		return nil, withFix(err)
	}
	locks := waits.New(snapshot.Locks)
	page := &report.Page{Triage: reportTriage(snapshot, locks), Locks: reportLocks(locks)}
	if !snapshot.TimeFromFile {
		page.Time = snapshot.Time
	}
	if page.Modules, err = t.Modules(ctx); err != nil || !withHeap {
		return page, err
	}
	graph, leaks, err := t.findLeaks(ctx, pageSuspects)
	if err != nil {
		page.Triage.AddGaps([]model.Gap{{What: "the heap", Why: err}})
		return page, ctx.Err()
	}
	page.Classes, page.Leaks = report.Each(graph.Classes, reportClassCount), t.reportLeaks(graph, leaks)
	page.Triage.Verdict.Health = leaks.Health(page.Triage.Verdict.Health)
	page.Triage.AddGaps(leaks.Gaps)
	return page, ctx.Err()
}
