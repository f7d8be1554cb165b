package vm

import (
	"context"
	"io"
	"iter"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

// None stands in for the runtime of a process that has none, or one that can't be read. Its Info has no name.
// Whatever needs a runtime fails with why.
func None(why error) Runtime { return none{why} }

type none struct{ why error }

func (none) Info() model.Runtime                               { return model.Runtime{} }
func (none) Classify(*model.Frame, *process.Module)            {}
func (none) DutyOf(*model.Thread) model.Duty                   { return "" }
func (none) Assemblies(*model.Gaps) (model.Loaded, error)      { return model.Loaded{}, nil }
func (none) IsCollecting() bool                                { return false }
func (n none) Snapshot([]process.Thread, *model.Gaps) Snapshot { return n }

func (none) Threads() []model.Thread                                         { return nil }
func (none) Guide(*process.Thread) unwind.Guide                              { return nil }
func (none) VirtualThreads([]Stack, *unwind.Walker) ([]VirtualThread, error) { return nil, nil }
func (none) Diagnose(_ []Stack, suspected *Crash) *Crash                     { return suspected }
func (none) Routine(*Crash) model.RoutineFault                               { return "" }
func (none) RunsOwnCode(unwind.Frame) bool                                   { return false }

func (n none) Locks(_ context.Context, _ []*Stack, search *HeapRequest) (Locks, error) {
	if search != nil {
		return Locks{}, n.why
	}
	return Locks{}, nil
}
func (none) RuntimeWaits([]*Stack) []LockUse { return nil }
func (none) Stall([]Stack) *Stall            { return nil }
func (none) Backlogs([]*Stack) []Backlog     { return nil }
func (none) Pools([]*Stack) []Pool           { return nil }

func (none) Locals([]unwind.Frame, int) ([][]model.Variable, []string) { return nil, nil }
func (none) Values() *lang.Expander                                    { return nil }
func (none) DetailFrame([]unwind.Frame, int, *model.FrameLayout)       {}
func (none) Place(mem.Addr, model.View) (model.Place, bool)            { return model.Place{}, false }

func (n none) Methods(func(*model.Method) bool, bool) ([]model.Method, error) { return nil, n.why }
func (n none) Classes(func(string) bool) ([]model.ClassCopy, error)           { return nil, n.why }

func (none) Collection() Collection                                 { return NotCollecting }
func (n none) Heap(context.Context, HeapRequest) (heap.Heap, error) { return nil, n.why }
func (n none) DumpHeap(context.Context, HeapRequest, io.Writer) (*heap.Dump, error) {
	return nil, n.why
}

func (none) Memory(mem.Ranges) model.RuntimeMemory { return model.RuntimeMemory{} }

func (none) Tracking(iter.Seq[model.Chunk]) *model.Tracking            { return nil }
func (none) Footprint() *model.RuntimeFootprint                        { return nil }
func (none) Program() model.Program                                    { return model.Program{} }
func (none) Date() time.Time                                           { return time.Time{} }
func (n none) State(bool) (model.RuntimeState, error)                  { return model.RuntimeState{}, n.why }
func (none) Pressure(context.Context, []*model.Thread) *model.Pressure { return nil }
