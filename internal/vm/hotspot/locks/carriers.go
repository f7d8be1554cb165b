package locks

import (
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/threads"
)

// carriersTaken reports whether virtual threads are ready to run, and can't until one that is mounted gives way.
func (l *reading) carriersTaken() bool {
	var mounted, others []*thread
	ready := false
	for _, t := range l.all {
		switch {
		case t.runsOn == nil:
			ready = ready || t.status == threads.StatusAlive
		case t.stack.Virtual != nil:
			mounted = append(mounted, t)
		default:
			others = append(others, t)
		}
	}
	if !ready || len(mounted) == 0 {
		return false
	}
	spares := 0
	for _, t := range others {
		if l.Objects.Instance(l.Memory.Reader(), t.object).Is(carrierClass) {
			if spares++; t.status&threads.StatusParked == 0 {
				return false
			}
		}
	}
	// The scheduler starts carriers up to its parallelism, and wakes no spare one while so many are active.
	r, active, parallelism := l.Memory.Metadata().Reader(), 0, 0
	for _, t := range mounted {
		carrier := l.Objects.Instance(r, t.runsOn.Object).As(carrierClass)
		if parallelism = int(carrier.Ref("pool").Int("parallelism")); !isCompensated(carrier) {
			active++
		}
	}
	if r.Err() != nil { // a scheduler of the program's own, or an older pack
		return spares == 0
	}
	return active >= parallelism || spares == 0 && len(mounted) >= parallelism
}

// isCompensated reports whether a carrier has told its pool that it blocks, so that another may take its place.
func isCompensated(carrier oop.Instance) bool {
	if carrier.Has("compensating") { // from JDK 23
		return carrier.Int("compensating") != 0
	}
	return carrier.Int("blocking") != 0
}
