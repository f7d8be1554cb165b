package locks

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// forgetHeapOwners withdraws the holders that were found through references in the heap. During a compaction one
// may lead to another object of the same class, and so to a deadlock or an abandoned lock that does not exist.
func (l *reading) forgetHeapOwners() {
	inHeap := func(use vm.LockUse) bool {
		return use.Lock.Kind == model.LockSynchronizer || use.Lock.Kind == model.LockTask
	}
	l.Uses = slices.DeleteFunc(l.Uses, func(use vm.LockUse) bool { return inHeap(use) && use.Relation == model.LockHeld })
	for i := range l.Uses {
		if use := &l.Uses[i]; inHeap(*use) {
			use.Free, use.MoreHolders, use.NoOwner = false, false, "a full collection was moving the objects that tell who holds it"
		}
	}
}
