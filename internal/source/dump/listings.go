package dump

import (
	"context"

	"corewalk/internal/model"
)

// Modules implements source.Source.
func (s *Source) Modules(context.Context) (_ []model.Module, loaded model.Loaded, _ []model.Gap, _ error) {
	return nil, loaded, nil, lacks("the native libraries")
}

// Methods implements source.Source.
func (s *Source) Methods(context.Context, func(*model.Method) bool, bool) ([]model.Method, []model.Gap, error) {
	return nil, nil, lacks("the compiled methods")
}

// Classes implements source.Source.
func (s *Source) Classes(context.Context, func(string) bool) ([]model.ClassCopy, []model.Gap, error) {
	return nil, nil, lacks("the methods and bytecode of classes")
}

// State implements source.Source.
func (s *Source) State(context.Context, bool) (state model.RuntimeState, _ []model.Gap, _ error) {
	return state, nil, lacks("the JVM's flags and counters")
}
