package state

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
)

// Footprint implements vm.StateReader.
func (s *Reader) Footprint() *model.RuntimeFootprint {
	if s.Collector == nil {
		return nil
	}
	heap := s.Collector.Reserved()
	var inFile []mem.Range // by offset, since ZGC may map its file three times
	for _, m := range s.Process.Mappings {
		if m.Path != "" && m.Write && heap.Contains(m.Start) {
			inFile = append(inFile, mem.Span(mem.Addr(m.FileOffset), m.Size()))
		}
	}
	metadata, _ := s.Counters().Number("sun.gc.metaspace.capacity")
	footprint := &model.RuntimeFootprint{Code: mem.Union(s.Code.Reserved()), HeapInFiles: int64(mem.Union(inFile).Size()), Metadata: metadata}
	if s.Collector.Kind != gc.Z { // whose range is only a bound, with room for other mappings
		footprint.Heap = mem.Ranges{heap}
	}
	return footprint
}
