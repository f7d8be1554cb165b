package inspect

import (
	"context"

	"corewalk/internal/analysis/verdict"
	"corewalk/internal/analysis/waits"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// StacksOptions say what Stacks shows.
type StacksOptions struct {
	// Threads, if not empty, chooses threads by name, tid, or "#" and the runtime's id.
	Threads []string
	// Samples, if above one, is how often to look at a live process, to tell which threads do not move.
	Samples int
	// Locals adds the variables of managed frames.
	Locals bool
}

// Stacks returns the threads with their native and managed frames.
func (t *Target) Stacks(ctx context.Context, options StacksOptions) (*report.Stacks, error) {
	snapshot, err := t.source.Snapshot(ctx, source.Request{Threads: options.Threads, Samples: options.Samples, Locals: options.Locals})
	if err != nil {
		return nil, withFix(err)
	}
	locks := waits.New(snapshot.Locks)
	return &report.Stacks{
		Header: report.NewHeader(snapshot.Gaps, verdict.Gaps(snapshot, locks)), Target: t.info(), Notes: snapshot.Notes,
		Threads: report.Each(snapshot.Chosen, newThreadReporter(snapshot, locks).thread), Deadlocks: report.Each(locks.Deadlocks, reportDeadlock),
		Time: snapshot.Time, TimeFromFile: snapshot.TimeFromFile,
	}, nil
}
