package state

import (
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/perfdata"
)

// collectionTotals returns nil if the collections can't be counted.
func (s *Reader) collectionTotals() *model.CollectionTotals {
	young, _ := s.Counters().Pauses(perfdata.Young)
	full, hasFull := s.Counters().Pauses(perfdata.Full)
	concurrent, _ := s.Counters().Pauses(perfdata.Concurrent)
	totals := &model.CollectionTotals{Paused: young.Total + full.Total + concurrent.Total}
	var counted bool
	totals.Count, counted = s.Collector.Collections()
	switch kind := s.Collector.Kind; {
	case kind == gc.Shenandoah: // its counters take in the concurrent phases, and early releases keep no other count
		totals.Paused, counted = 0, counted && (totals.Count > 0 || hasFull && full.Count == 0)
	case kind == gc.CMS: // which lists the pauses of its concurrent cycles with the full collections
	case kind != gc.Z && hasFull:
		totals.Count, totals.Full, counted = young.Count+full.Count, full.Count, true
	}
	if !counted {
		return nil
	}
	return totals
}
