package state

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/pressure"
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
	case kind == gc.Shenandoah: // its counters take in the concurrent phases, and some twice
		if totals.Paused = 0; totals.Count == 0 {
			totals.Count, counted = s.numberedCycles()
		}
	case kind == gc.CMS: // which lists the pauses of its concurrent cycles with the full collections
	case kind != gc.Z && hasFull:
		totals.Count, totals.Full, counted = young.Count+full.Count, full.Count, true
	}
	if !counted {
		return nil
	}
	return totals
}

// Pressure implements vm.StateReader.
func (s *Reader) Pressure(ctx context.Context, threads []*model.Thread) *model.Pressure {
	if s.Collector == nil {
		return nil
	}
	reader := pressure.Reader{Process: s.Process, Libjvm: s.Libjvm, Tables: s.Tables, Code: s.Code, Collector: s.Collector, Counters: s.Counters()}
	return reader.Read(ctx, threads)
}

// numberedCycles reads the number that the next cycle will have in the log. Up to JDK 25 Shenandoah keeps no other count.
func (s *Reader) numberedCycles() (count int64, known bool) {
	addr, found := s.Libjvm.Lookup("_ZN4GCId8_next_idE")
	r := s.Memory.Metadata().Reader()
	return int64(r.U32(addr)), found && r.Err() == nil
}
