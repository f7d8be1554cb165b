package inspect

import (
	"context"

	"corewalk/internal/report"
)

// Page gathers all that the report command shows.
func (t *Target) Page(ctx context.Context) (*report.Page, error) {
	now, err := t.observeForTriage(ctx)
	if err != nil {
		return nil, err
	}
	page := &report.Page{Triage: now.triage(), Locks: now.locksAnswer().Locks, Time: t.process.Time}
	if page.Modules, err = t.Modules(ctx); err != nil {
		return nil, err
	}
	return page, nil
}
