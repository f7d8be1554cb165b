package proc

import (
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// Footprint implements source.Source. The runtime's part is only bounds and totals, so it needs no pause.
func (s *Source) Footprint() *model.Footprint {
	counted := s.process.Footprint.Take(true)
	if counted == nil {
		return nil
	}
	return withRuntime(counted, s.runtime.Snapshot(nil, &model.Gaps{}))
}

func withRuntime(counted *model.Footprint, runtime vm.Snapshot) *model.Footprint {
	if counted == nil {
		return nil
	}
	whole := *counted
	if whole.Runtime = runtime.Footprint(); whole.Runtime != nil {
		whole.Runtime.Threads = len(runtime.Threads())
	}
	return &whole
}
