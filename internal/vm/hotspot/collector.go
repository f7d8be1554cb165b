package hotspot

import (
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// openCollector lets references be followed under a collector that moves objects or colours pointers.
func (s *snapshot) openCollector() {
	if s.collectorErr = s.formatErr; s.collectorErr == nil {
		s.collector, s.collectorErr = gc.Open(s.tables, s.objects)
	}
	if s.collectorErr != nil {
		s.doubtReferences()
		return
	}
	if s.collector.Collecting() && s.inYoungCollection() {
		s.collector.FollowCopies()
	}
	s.objects.Resolver = s.collector.Resolver
}

// doubtReferences makes a gap of a collector whose state can't be read, if it may move objects while the program runs.
func (s *snapshot) doubtReferences() {
	if kind, err := gc.KindOf(s.tables.Flags); s.formatErr == nil && (err != nil || kind == gc.Z || kind == gc.Shenandoah) {
		s.gaps.Add("where the collector has moved objects, so that names and values may be stale", s.collectorErr)
	}
}

// inYoungCollection tells a collection that copies objects from one that compacts them in place.
// Both write new addresses into headers, and only jstat's counters say which is under way.
func (s *snapshot) inYoungCollection() bool {
	counters := s.perfCounters()
	young, _ := counters.collecting(youngCollector)
	full, _ := counters.collecting(fullCollector)
	return young && !full
}

// mayBeCompacting reports whether references may point to where their objects will be, or were.
func (s *snapshot) mayBeCompacting() bool {
	if s.collectorErr != nil || !s.collector.Collecting() || s.objects.Resolver != nil {
		return false
	}
	full, known := s.perfCounters().collecting(fullCollector)
	return full || !known
}

// heapUsage returns nil if the collector's account can't be read.
func (s *snapshot) heapUsage() *model.HeapUsage {
	if s.collectorErr != nil {
		return nil
	}
	used, limit, err := s.collector.Usage()
	if err != nil {
		return nil
	}
	return &model.HeapUsage{Used: int64(used), Max: int64(limit)}
}

// collectorName is empty if the collector is not known, which is an error of whatever needs it.
func collectorName(flags vmstructs.Flags) string {
	kind, _ := gc.KindOf(flags)
	return string(kind)
}
