package inspect

import (
	"context"
	"slices"

	"corewalk/internal/report"
)

// pageSuspects is the number of tiles in a page's treemap.
const pageSuspects = 40

// Page gathers all that the report command shows. The heap of a live process takes a pause of its own.
func (t *Target) Page(ctx context.Context, withHeap bool) (*report.Page, error) {
	now, err := t.observeForTriage(ctx)
	if err != nil {
		return nil, err
	}
	page := &report.Page{Triage: now.triage(), Locks: now.locksAnswer().Locks, Time: now.date()}
	if page.Modules, err = t.Modules(ctx); err != nil {
		return nil, err
	}
	if !withHeap {
		return page, nil
	}
	var heapGaps []report.Gap
	if err := t.addHeap(ctx, page); err != nil {
		heapGaps = []report.Gap{{What: "the heap", Why: err.Error()}}
	} else {
		heapGaps = page.Leaks.Gaps
	}
	page.Triage.Header = newHeader(slices.Concat(page.Triage.Gaps, heapGaps))
	return page, ctx.Err()
}

func (t *Target) addHeap(ctx context.Context, page *report.Page) error {
	var read heapReading
	now, err := t.observeHeap(ctx, read.readGraph(ctx))
	if err != nil {
		return err
	}
	page.Classes = read.census.Classes
	page.Leaks, err = now.heapLeaks(ctx, &read, pageSuspects)
	return err
}
