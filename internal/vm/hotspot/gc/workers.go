package gc

import "corewalk/internal/prefix"

// IsCollectorThread reports whether the VM gives a name only to threads that work on the heap for a collector.
func IsCollectorThread(name string) bool {
	return prefix.Any(name, "GC Thread#", "GC task thread#", "ParGC Thread#", "Gang worker#", "G1 Conc", "G1 Main ", "G1 Marker#", "G1 Refine",
		"Concurrent Mark-Sweep GC Thread", "CMS Main Thread", "CMS Thread#", "ZWorker", "ZDriver", "XWorker", "XDriver",
		"Shenandoah GC Threads", "Shenandoah Control Thread", "ShenandoahControlThread")
}
