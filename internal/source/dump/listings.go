package dump

import (
	"context"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/source"
)

// Modules implements source.Source.
func (s *Source) Modules(context.Context) (_ []model.Module, loaded model.Loaded, _ []model.Gap, _ error) {
	return nil, loaded, nil, model.Unsupported("a heap dump does not have the list of native libraries", "use a core, a crash log or the running process")
}

// Methods implements source.Source.
func (s *Source) Methods(context.Context, func(*model.Method) bool, bool) ([]model.Method, []model.Gap, error) {
	return nil, nil, lacks("the compiled methods")
}

// Classes implements source.Source.
func (s *Source) Classes(_ context.Context, wanted func(string) bool) ([]model.ClassCopy, []model.Gap, error) {
	values := s.dump.Values()
	classes := values.Classes(wanted)
	if len(classes) > 0 {
		values.Gaps.Add("the classes' methods, bytecode, modifiers and interfaces, and the types of their references", lacks("them"))
	}
	return classes, s.gapsWith(values.Gaps.List()), nil
}

// State implements source.Source.
func (s *Source) State(ctx context.Context, private bool) (state model.RuntimeState, _ []model.Gap, err error) {
	if state.ObjectFormat, err = s.dump.ObjectFormat(ctx); err != nil {
		return state, nil, err
	}
	values := s.dump.Values()
	state.Program = values.Program()
	state.HeapLimit = s.dump.HeapLimit(state.Program.Flags)
	if private {
		state.Properties, err = values.Properties()
		values.Gaps.Add("some system properties", err)
	}
	values.Gaps.Add("the JVM's flags, spaces, collections and counters", lacks("them"))
	return state, s.gapsWith(values.Gaps.List()), nil
}

// Memory implements source.Source.
func (s *Source) Memory(context.Context, bool, func(*model.MemoryMap, source.HeapOpener)) ([]model.Gap, error) {
	return nil, model.Unsupported("a heap dump does not have the memory outside the heap", "use the running process, or a core from `corewalk capture`")
}

// Footprint implements source.Source.
func (s *Source) Footprint() *model.Footprint { return nil }

// gapsWith returns what is lost of the file itself, and then the gaps of an answer.
func (s *Source) gapsWith(gaps []model.Gap) []model.Gap {
	return slices.Concat(s.file.Gaps("dump"), s.dump.Gaps, gaps)
}
