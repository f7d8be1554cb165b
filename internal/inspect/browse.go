package inspect

import (
	"context"
	"errors"
	"slices"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Browser answers many small questions about one instant, as an editor asks them.
type Browser struct {
	// Triage has the verdict, and the threads that Locals takes by index.
	Triage *report.Triage
	// Notes say what would have kept the values or names that Locals has lacked so far.
	Notes  []string
	target *Target
	values source.Browser
}

// Browse opens a target and walks its stacks. A running process is read from a private copy.
func Browse(ctx context.Context, spec source.Spec) (*Browser, error) {
	b, evidence, err := openBrowser(ctx, spec)
	if err != nil {
		return nil, err
	}
	if b.Triage, err = b.target.conclude(ctx, evidence); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.target.Finish(b.Triage)
	return b, nil
}

// openBrowser returns a Browser that has no Triage yet, and the evidence for that.
func openBrowser(ctx context.Context, spec source.Spec) (*Browser, *findings.Evidence, error) {
	spec.Still = true
	target, err := Open(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	snapshot, values, err := target.source.Browse(ctx, source.Request{Health: true})
	if err != nil {
		return nil, nil, errors.Join(err, target.Close())
	}
	return &Browser{target: target, values: values}, findings.Gather(snapshot), nil
}

// Close releases the target.
func (b *Browser) Close() error { return b.target.Close() }

// Locals returns the variables of one of a thread's Frames. A native frame has none.
func (b *Browser) Locals(thread, call int) ([]model.Variable, error) {
	variables, notes, err := b.values.Locals(thread, call)
	for _, note := range notes {
		if !slices.Contains(b.Notes, note) {
			b.Notes = append(b.Notes, note)
		}
	}
	return variables, withFix(err)
}

// Values returns what shows the variables, and the objects that they lead to.
func (b *Browser) Values() *lang.Expander { return b.values.Values() }
