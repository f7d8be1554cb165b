package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// RuntimeState returns the runtime's own state. With properties set it adds those, which can hold passwords.
func (t *Target) RuntimeState(ctx context.Context, properties bool) (*report.RuntimeState, error) {
	if t.process.Kind == report.TargetPack {
		return nil, errors.New("a pack holds only what its stacks need of the runtime: use the core or the process that it was made from")
	}
	var state report.RuntimeState
	now, err := t.observeStacks(ctx, func(now *instant) error {
		reader, ok := now.snapshot.(vm.StateReader)
		if !ok {
			return withFix(cmp.Or(t.runtimeErr, errors.New("the target has no managed runtime")))
		}
		state = reader.State(properties)
		state.Program = now.snapshot.Program()
		return nil
	})
	if err != nil {
		return nil, err
	}
	state.Header, state.Target = newHeader(slices.Concat(now.openingGaps(), now.snapshot.Gaps())), t.info()
	return &state, nil
}
