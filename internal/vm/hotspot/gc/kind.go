package gc

import "corewalk/internal/vm/hotspot/vmstructs"

// Kind is a collector, by the name that reports give it.
type Kind string

// The collectors.
const (
	Serial     Kind = "Serial"
	Parallel   Kind = "Parallel"
	CMS        Kind = "CMS"
	G1         Kind = "G1"
	Z          Kind = "ZGC"
	Shenandoah Kind = "Shenandoah"
	Epsilon    Kind = "Epsilon"
)

// KindOf returns the collector that a VM runs.
func KindOf(flags vmstructs.Flags) (Kind, error) {
	for _, collector := range []struct {
		flag string
		kind Kind
	}{
		{"UseG1GC", G1},
		{"UseZGC", Z},
		{"UseShenandoahGC", Shenandoah},
		{"UseConcMarkSweepGC", CMS},
		{"UseParallelGC", Parallel},
		{"UseEpsilonGC", Epsilon},
		{"UseSerialGC", Serial},
	} {
		if on, err := flags.Bool(collector.flag); err != nil {
			return "", err
		} else if on {
			return collector.kind, nil
		}
	}
	if flags.Release().Feature == 8 { // which sets no flag when it falls back
		return Serial, nil
	}
	return "", flags.Release().Refuse("runs a collector that is not known")
}
