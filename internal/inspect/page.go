package inspect

import (
	"context"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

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
