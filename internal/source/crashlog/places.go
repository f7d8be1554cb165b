package crashlog

import (
	"context"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/vm"
)

// Places implements source.Source.
func (s *Source) Places(ctx context.Context, locations []source.Location, options source.PlaceOptions) ([]model.Place, []model.Gap, error) {
	files := s.files()
	if files.process == nil {
		return nil, nil, s.lacks("the memory of the process")
	}
	var stack []*model.Frame
	if reporter := s.log.Outcome(files.nameFrames).Reporter; reporter != nil {
		stack = reporter.Frames
	}
	files.used, files.named = nil, nil // the answer is not about the stack
	files.openAll()
	places, gaps, err := proc.Bare(files.process, files.walker).Places(ctx, s.placed(locations), options)
	if err != nil {
		return nil, nil, err
	}
	for i := range places {
		place := &places[i]
		addr, raw := place.Address, place.Memory
		if module := files.process.ModuleAt(addr); module != nil {
			if files.used = appendNew(files.used, module); place.Symbol != "" || place.Kind == model.PlaceCode {
				files.named = appendNew(files.named, module)
			}
		} else if known, found := s.log.Place(addr); found {
			*place = known
		} else if library, found := s.libraryAt(addr); found {
			*place = model.PlaceIn(model.PlaceModule, library.Range, addr, "in "+library.Name)
			place.Module = library.Name
		} else if mappings := s.log.Mappings(); len(mappings) == 0 || addr >= mappings[len(mappings)-1].End && !s.hasWholeMap() {
			place.Summary = "the log does not say"
			gaps = append(gaps, model.Gap{What: "what lies at " + addr.String(), Why: s.lacks("a map of that memory")})
		}
		if at := slices.IndexFunc(stack, func(f *model.Frame) bool { return f.PC == addr && !f.Inlined }); at >= 0 && addr != 0 && len(place.Calls) == 0 {
			*place = model.Place{Kind: model.PlaceCode, Summary: stack[at].Name(), Module: place.Module, Calls: []model.Frame{*stack[at]}}
			place.Instructions = s.instructionsAt(addr, stack[at], options.Instructions)
		}
		if place.Address = addr; place.Kind != model.PlaceCode || options.AllRaw {
			place.Memory = raw
		}
	}
	var all model.Gaps
	all.Merge(slices.Concat(gaps, files.gaps())...)
	return places, all.List(), nil
}

// placed turns a library's name into its address, so that this works where its file can't be read too.
func (s *Source) placed(locations []source.Location) []source.Location {
	locations = slices.Clone(locations)
	for i, location := range locations {
		for _, library := range s.log.Libraries() {
			if library.Name == location.Name {
				locations[i] = source.Location{Offset: library.Start + location.Offset}
				break
			}
		}
	}
	return locations
}

func (s *Source) libraryAt(addr mem.Addr) (_ vm.LoggedLibrary, found bool) {
	for _, library := range s.log.Libraries() {
		if library.Contains(addr) {
			return library, true
		}
	}
	return vm.LoggedLibrary{}, false
}

// hasWholeMap goes by the first thread's stack, which lies above all that the process has mapped itself.
func (s *Source) hasWholeMap() bool {
	return slices.ContainsFunc(s.log.Mappings(), func(m process.Mapping) bool { return m.Path == "[stack]" })
}
