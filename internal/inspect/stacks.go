package inspect

import (
	"context"

	"corewalk/internal/report"
)

// StacksOptions say what Stacks shows.
type StacksOptions struct {
	// Threads, if not empty, chooses threads by name, tid, or "#" and the runtime's id.
	Threads []string
}

// Stacks returns the threads with their native and managed frames.
func (t *Target) Stacks(ctx context.Context, options StacksOptions) (*report.Stacks, error) {
	now, err := t.observe(ctx)
	if err != nil {
		return nil, err
	}
	threads, err := now.choose(options.Threads)
	if err != nil {
		return nil, err
	}
	answer := &report.Stacks{Target: t.info(), Time: t.process.Time, Threads: now.describe(threads)}
	answer.Header = now.header(threads)
	return answer, nil
}
