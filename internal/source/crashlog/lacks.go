package crashlog

import (
	"context"
	"io"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// lacks returns the error for a question that only the memory of the process answers.
func (s *Source) lacks(what string) error {
	return model.Unsupported("a crash log does not have "+what, s.coreFix())
}

func (s *Source) lacksLocks() error { return s.lacks("the locks that threads hold and wait for") }

func (s *Source) lacksVariables() error { return s.lacks("the values of variables") }

// coreFix says where the core is, as far as the log tells.
func (s *Source) coreFix() model.Fix {
	const same = "use the core of the same crash, "
	switch core, system := s.log.Core(), s.log.Target().OS; {
	case system == "windows" || system == "darwin" || system == "aix":
		return "corewalk reads only the cores of Linux and Solaris: use that system's own debugger on its dump"
	case core.Disabled:
		return "this crash left no core, since they were turned off; docs/cores.md says how to get one of the next"
	case core.Handler != "":
		return model.Fix(same + "which was handed to " + core.Handler + "; docs/cores.md says how to get it")
	case core.Path != "":
		return model.Fix(same + "which was to be written to " + core.Path)
	default:
		return model.FixCoreOfLog
	}
}

// Browse implements source.Source.
func (s *Source) Browse(ctx context.Context, request source.Request) (*model.Snapshot, source.Browser, error) {
	snapshot, err := s.Snapshot(ctx, request)
	return snapshot, noValues{s}, err
}

// noValues implements source.Browser.
type noValues struct{ source *Source }

func (n noValues) Locals(int, int) (_ []model.Variable, notes []string, _ error) {
	return nil, []string{"A crash log does not have the values of variables; " + string(n.source.coreFix()) + "."}, nil
}

func (noValues) Values() *lang.Expander { return vm.None(nil).Snapshot(nil, nil).Values() }

// Methods implements source.Source.
func (s *Source) Methods(context.Context, func(*model.Method) bool, bool) ([]model.Method, []model.Gap, error) {
	return nil, nil, s.lacks("the compiled methods")
}

// Classes implements source.Source.
func (s *Source) Classes(context.Context, func(string) bool) ([]model.ClassCopy, []model.Gap, error) {
	return nil, nil, s.lacks("the loaded classes")
}

// Memory implements source.Source.
func (s *Source) Memory(context.Context, bool, func(*model.MemoryMap, source.HeapOpener)) ([]model.Gap, error) {
	return nil, s.lacks("the pages that were in memory")
}

// Footprint implements source.Source.
func (s *Source) Footprint() *model.Footprint { return nil }

// Heap implements source.Source.
func (s *Source) Heap(context.Context, bool, func(heap.Heap) error) (source.HeapGaps, error) {
	return source.HeapGaps{}, s.lacks("the heap")
}

// OpenHeap implements source.Source.
func (s *Source) OpenHeap(context.Context) (*source.OpenHeap, error) { return nil, s.lacks("the heap") }

// DumpHeap implements source.Source.
func (s *Source) DumpHeap(context.Context, io.Writer) (*heap.Dump, error) {
	return nil, s.lacks("the heap")
}

// Pack implements source.Source.
func (s *Source) Pack(context.Context, bool, source.Ask) (*source.Pack, []model.Gap, error) {
	return nil, nil, model.Unsupported("a crash log does not have the memory that a pack is made of",
		"`corewalk report` makes a page of it that is as safe to hand on; for a pack, "+s.coreFix())
}
