package hotspot

import (
	"corewalk/internal/report"
	"corewalk/internal/vm/hotspot/gc"
)

// openCollector lets references be followed under a collector that moves objects or colours pointers.
func (s *snapshot) openCollector() {
	if s.collectorErr = s.formatErr; s.collectorErr == nil {
		s.collector, s.collectorErr = gc.Open(s.tables, s.objects)
	}
	if s.collectorErr != nil {
		return
	}
	if s.collector.Collecting() && s.inYoungCollection() {
		s.collector.FollowCopies()
	}
	s.objects.Resolver = s.collector.Resolver
}

// inYoungCollection tells a collection that copies objects from one that compacts them in place.
// Both write new addresses into headers, and only jstat's counters say which is under way.
func (s *snapshot) inYoungCollection() bool {
	counters := s.readPerfCounters()
	young, _ := counters.collecting("0")
	full, _ := counters.collecting("1")
	return young && !full
}

// mayBeCompacting reports whether references may point to where their objects will be, or were.
func (s *snapshot) mayBeCompacting() bool {
	if s.collectorErr != nil || !s.collector.Collecting() || s.objects.Resolver != nil {
		return false
	}
	full, known := s.readPerfCounters().collecting("1")
	return full || !known
}

func (c perfCounters) collecting(collector string) (running, known bool) {
	entered, _ := c.number("sun.gc.collector." + collector + ".lastEntryTime")
	left, known := c.number("sun.gc.collector." + collector + ".lastExitTime")
	return known && entered > left, known
}

// heapUsage returns nil if the collector's account can't be read.
func (s *snapshot) heapUsage() *report.HeapUsage {
	if s.collectorErr != nil {
		return nil
	}
	used, limit, err := s.collector.Usage()
	if err != nil {
		return nil
	}
	return &report.HeapUsage{Used: int64(used), Max: int64(limit)}
}
