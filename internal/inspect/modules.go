package inspect

import (
	"context"

	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// Modules lists the target's libraries, and what was found of each.
func (t *Target) Modules(ctx context.Context) (*report.Modules, error) {
	answer := &report.Modules{Target: t.info(), Modules: []report.Module{}}
	var gaps []report.Gap
	for _, module := range t.process.Modules {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		answer.Modules = append(answer.Modules, describeModule(module))
		if err := module.Missing(); err != nil {
			gaps = append(gaps, missingModule(module, err))
		}
	}
	if lister, ok := t.runtime.(vm.DomainLister); ok {
		loaded, lost, err := lister.Domains()
		if err != nil {
			return nil, err
		}
		answer.Loaded, gaps = loaded, append(gaps, lost...)
	}
	answer.Header = newHeader(append(t.openingGaps(), gaps...))
	return answer, nil
}

func describeModule(module *process.Module) report.Module {
	status := module.Status()
	described := report.Module{
		Name: module.Name, Path: module.Path, Start: report.Addr(module.Start), End: report.Addr(module.End),
		BuildID: module.BuildID(), File: status.File, IdentifiedBy: string(status.Proof), InTarget: status.InTarget,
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
