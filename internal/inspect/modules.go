package inspect

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Modules lists the target's libraries, and what was found of each.
func (t *Target) Modules(ctx context.Context) (*report.Modules, error) {
	modules, loaded, gaps, err := t.source.Modules(ctx)
	return &report.Modules{
		Header: report.NewHeader(gaps), Target: t.info(), Loaded: report.NewLoaded(loaded),
		Modules: report.Each(modules, func(m model.Module) report.Module { return report.Module(m) }),
	}, withFix(err)
}

// RuntimeState returns the runtime's own state. With properties set it adds those, which can hold passwords.
func (t *Target) RuntimeState(ctx context.Context, properties bool) (*report.RuntimeState, error) {
	state, gaps, err := t.source.State(ctx, properties)
	answer := report.NewRuntimeState(state)
	answer.Header, answer.Target = report.NewHeader(gaps), t.info()
	return answer, withFix(err)
}
