package crashlog

import (
	"context"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
)

// Modules implements source.Source.
func (s *Source) Modules(ctx context.Context) (modules []model.Module, _ model.Loaded, _ []model.Gap, _ error) {
	files := s.files()
	outcome := s.outcome(false)
	for _, library := range files.libraries() {
		if err := ctx.Err(); err != nil {
			return nil, model.Loaded{}, nil, err
		}
		described := model.Module{Name: library.Name, Path: library.Path, Start: library.Start, End: library.End, Symbols: string(process.SymbolsNone)}
		if files.areReadable() {
			describeFile(&described, files.open(library))
		}
		modules = append(modules, described)
	}
	loaded, gaps := s.log.Assemblies()
	if len(s.log.Libraries()) == 0 {
		gaps = append(gaps, outcome.Gaps...)
	}
	if len(modules)+len(loaded.Domains)+len(gaps) == 0 {
		gaps = []model.Gap{{What: "the list of libraries", Why: s.lacks("it")}}
	}
	var all model.Gaps
	all.Merge(slices.Concat(gaps, files.gaps())...)
	return modules, loaded, all.List(), nil
}

func describeFile(described *model.Module, module *process.Module) {
	status := module.Status()
	described.File, described.IdentifiedBy = status.File, string(status.Proof)
	described.Symbols, described.DebugFile = string(status.Symbols), status.DebugFile
	if status.Proof == process.ProofInode || status.Proof == process.ProofVersion { // any other file's may not be the one that ran
		described.BuildID = module.Layout.BuildID
	}
	if err, _ := refusal(module); err != nil { // that there is none is usual on another machine
		described.Missing = err.Error()
	}
}

// State implements source.Source.
func (s *Source) State(_ context.Context, private bool) (model.RuntimeState, []model.Gap, error) {
	state, gaps := s.log.State(private)
	state.Program = s.log.Program()
	return state, gaps, nil
}
