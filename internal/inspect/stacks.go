package inspect

import (
	"context"

	"corewalk/internal/report"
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
	still, err := t.watch(ctx, options.Samples)
	if err != nil {
		return nil, err
	}
	var threads []*thread
	var values []locals
	now, err := t.observe(ctx, (*instant).readLocks, func(now *instant) (err error) {
		if threads, err = now.choose(options.Threads); err == nil && options.Locals {
			values, err = now.readLocals(ctx, threads)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	now.resolveLocks()
	answer := &report.Stacks{Target: t.info(), Time: now.date(), Threads: now.describe(threads), Deadlocks: now.locks.cycles}
	if answer.Time.IsZero() && !t.process.Time.IsZero() {
		answer.Time, answer.TimeFromFile = t.process.Time, true
	}
	if options.Locals {
		now.showLocals(answer, threads, values)
	}
	if still != nil {
		still.mark(answer.Threads, t.process.CPUTimes())
	}
	answer.Header = now.header(threads)
	return answer, nil
}
