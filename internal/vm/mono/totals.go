package mono

import (
	"iter"

	"corewalk/internal/model"
	"corewalk/internal/vm/mono/counters"
)

// Footprint implements vm.StateReader.
func (s *stateReader) Footprint() *model.RuntimeFootprint {
	if mapped := counters.MappedByCollector(s.loader, s.globals); mapped > 0 {
		return &model.RuntimeFootprint{UnplacedHeap: mapped}
	}
	return nil
}

// Tracking implements vm.StateReader. Mono keeps no account of its native memory.
func (s *stateReader) Tracking(iter.Seq[model.Chunk]) *model.Tracking { return nil }
