package proc

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// Modules implements source.Source.
func (s *Source) Modules(ctx context.Context) (modules []model.Module, loaded model.Loaded, _ []model.Gap, err error) {
	var gaps model.Gaps
	for _, module := range s.process.Modules {
		if err := ctx.Err(); err != nil {
			return nil, loaded, nil, err
		}
		modules = append(modules, describeModule(module))
		gaps.Merge(missingModule(module)...)
	}
	loaded, err = s.runtime.Assemblies(&gaps)
	return modules, loaded, append(s.openingGaps(), gaps.List()...), err
}

func describeModule(module *process.Module) model.Module {
	status := module.Status()
	described := model.Module{
		Name: module.Name, Path: module.Path, Start: module.Start, End: module.End,
		BuildID: module.Layout.BuildID, File: status.File, IdentifiedBy: string(status.Proof), InTarget: status.InTarget,
		Symbols: string(status.Symbols), DebugFile: status.DebugFile,
	}
	if status.Missing != nil {
		described.Missing, described.Cost = status.Missing.Error(), "its frames have no names, and stacks may end there"
		if status.InTarget {
			described.Cost = "only exported functions have names"
		}
		if status.InTarget && status.Symbols == process.SymbolsFull { // from a debug file
			described.Cost = ""
		}
	}
	return described
}

// Methods implements source.Source.
func (s *Source) Methods(ctx context.Context, wanted func(*model.Method) bool, lines bool) ([]model.Method, []model.Gap, error) {
	methods, gaps, err := askRuntime(ctx, s, func(runtime vm.Snapshot) ([]model.Method, error) { return runtime.Methods(wanted, lines) })
	if s.process.Kind == model.TargetPack { // whatever else is missing follows from this
		why := model.Unsupported("a pack holds only the code that is on its stacks", "ask the core or the running process; `corewalk stacks` shows the pack's methods")
		gaps = []model.Gap{{What: "the list of compiled methods", Why: why}}
	}
	return methods, gaps, err
}

// Classes implements source.Source.
func (s *Source) Classes(ctx context.Context, wanted func(name string) bool) ([]model.ClassCopy, []model.Gap, error) {
	if err := s.refuseIfPack("a pack holds only parts of the classes on its stacks"); err != nil {
		return nil, nil, err
	}
	return askRuntime(ctx, s, func(runtime vm.Snapshot) ([]model.ClassCopy, error) { return runtime.Classes(wanted) })
}

// State implements source.Source.
func (s *Source) State(ctx context.Context, private bool) (model.RuntimeState, []model.Gap, error) {
	if err := s.refuseIfPack("a pack holds only what its stacks need of the runtime"); err != nil {
		return model.RuntimeState{}, nil, err
	}
	return askRuntime(ctx, s, func(runtime vm.Snapshot) (model.RuntimeState, error) {
		state, err := runtime.State(private)
		state.Program = runtime.Program()
		return state, err
	})
}

// askRuntime pauses the target for one question that shows no thread.
func askRuntime[T any](ctx context.Context, s *Source, ask func(vm.Snapshot) (T, error)) (answer T, _ []model.Gap, err error) {
	now, err := s.pause(ctx, func(now *instant) (err error) {
		answer, err = ask(now.runtime)
		return err
	})
	return answer, s.gaps(now, nil), err
}
