package crashlog

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/model"
	"corewalk/internal/source"
)

const fixCore model.Fix = "use the core of the same crash; docs/cores.md says how to get one"

// lacks returns the error for a question that only the memory of the process answers.
func lacks(what string) error { return model.Unsupported("a crash log does not have "+what, fixCore) }

var errLacksLocks = lacks("the locks that threads hold and wait for")

// Browse implements source.Source.
func (s *Source) Browse(context.Context, source.Request) (*model.Snapshot, source.Browser, error) {
	return nil, nil, lacks("the values of variables")
}

// Frame implements source.Source.
func (s *Source) Frame(context.Context, string, int) (*model.FrameDetail, []model.Gap, error) {
	return nil, nil, lacks("the slots of frames")
}

// Places implements source.Source.
func (s *Source) Places(context.Context, []source.Location, source.PlaceOptions) ([]model.Place, []model.Gap, error) {
	return nil, nil, lacks("the memory of the process")
}

// Modules implements source.Source.
func (s *Source) Modules(context.Context) ([]model.Module, model.Loaded, []model.Gap, error) {
	return nil, model.Loaded{}, nil, lacks("the identities of libraries")
}

// State implements source.Source.
func (s *Source) State(context.Context, bool) (model.RuntimeState, []model.Gap, error) {
	return model.RuntimeState{}, nil, lacks("the runtime's counters")
}

// Methods implements source.Source.
func (s *Source) Methods(context.Context, func(*model.Method) bool, bool) ([]model.Method, []model.Gap, error) {
	return nil, nil, lacks("the compiled methods")
}

// Classes implements source.Source.
func (s *Source) Classes(context.Context, func(string) bool) ([]model.ClassCopy, []model.Gap, error) {
	return nil, nil, lacks("the loaded classes")
}

// Heap implements source.Source.
func (s *Source) Heap(context.Context, bool, func(heap.Heap) error) (source.HeapGaps, error) {
	return source.HeapGaps{}, lacks("the heap")
}

// DumpHeap implements source.Source.
func (s *Source) DumpHeap(context.Context, io.Writer) (*heap.Dump, error) {
	return nil, lacks("the heap")
}

// Pack implements source.Source.
func (s *Source) Pack(context.Context, bool, source.Ask) (*source.Pack, []model.Gap, error) {
	return nil, nil, lacks("the memory that a pack is made of")
}
