package proc

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
)

// gaps lists what an answer that shows these threads lacks, as far as the instant has been read.
func (s *Source) gaps(now *instant, shown []*thread) []model.Gap {
	stacks := incompleteStacks(modelsOf(shown))
	for i, gap := range stacks {
		if fix, known := model.FixOf(s.runtimeErr); known && gap.Fix() == model.FixUnreadable { // only the runtime can walk its code
			stacks[i].Why = model.WithFix(gap.Why, fix)
		}
	}
	return slices.Concat(s.openingGaps(), missingFiles(s.process, shown), now.gaps.List(), stacks)
}

// openingGaps lists what every answer about the target lacks.
func (s *Source) openingGaps() []model.Gap {
	gaps := slices.Concat(s.process.Gaps, s.process.FileGaps())
	if s.runtimeErr != nil {
		gaps = append(gaps, model.Gap{What: "managed threads and frames", Why: s.runtimeErr})
	}
	return gaps
}

// missingFiles names the libraries that the stacks pass through, and that could not be read.
func missingFiles(p *process.Process, threads []*thread) (gaps []model.Gap) {
	seen := map[*process.Module]bool{nil: true}
	for _, th := range threads {
		for i := 0; th.stack != nil && i < len(th.stack.Frames); i++ {
			frame := &th.stack.Frames[i]
			if frame.Code != nil {
				continue
			}
			if module := p.ModuleAt(frame.LookupPC()); !seen[module] {
				seen[module], gaps = true, append(gaps, missingModule(module)...)
			}
		}
	}
	return gaps
}

func missingModule(module *process.Module) []model.Gap {
	if err := module.Missing(); err != nil {
		return []model.Gap{{What: "the code and names of " + module.Name, Why: model.WithFix(err, model.FixMissingFile)}}
	}
	return nil
}

// incompleteStacks makes one gap of all the stacks that the same fix would complete. Each thread keeps its own reason.
func incompleteStacks(threads []*model.Thread) (gaps []model.Gap) {
	var fixes []model.Fix
	byFix := map[model.Fix][]*model.Thread{}
	for _, thread := range threads {
		if thread.Err == nil {
			continue
		}
		fix := model.Gap{Why: thread.Err}.Fix()
		if byFix[fix] == nil {
			fixes = append(fixes, fix)
		}
		byFix[fix] = append(byFix[fix], thread)
	}
	for _, fix := range fixes {
		alike := byFix[fix]
		gap := model.Gap{What: "part of the stack of " + alike[0].Label(), Why: alike[0].Err}
		if len(alike) > 1 {
			gap.What = fmt.Sprintf("part of the stacks of %d threads (%s)", len(alike), model.SomeLabels(alike))
			gap.Why = fmt.Errorf("in the first, %w", gap.Why)
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
