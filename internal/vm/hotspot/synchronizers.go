package hotspot

import (
	"cmp"
	"context"
	"fmt"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

func (s *snapshot) findLocks(ctx context.Context, request vm.HeapRequest) error {
	h, err := s.openHeap(ctx, &rootReader{snapshot: s, request: request})
	if err != nil {
		return err
	}
	var lost heap.Loss
	s.synchronizers, lost, err = heap.Find(ctx, h, request.Progress, func(class heap.ClassID) bool { return h.Extends(class, ownableClass) })
	s.gaps.Merge(h.Gaps()...)
	s.gaps.Merge(lost.Gaps()...)
	return err
}

// readSynchronizers notes the owners of the locks that findLocks found.
func (l *lockReader) readSynchronizers() {
	for _, addr := range l.synchronizers {
		r := l.memory.Reader()
		l.readSynchronizer(r, addr)
		if err := r.Err(); err != nil {
			l.lost = cmp.Or(l.lost, fmt.Errorf("the lock at %v: %w", addr, err))
		}
	}
}

func (l *lockReader) readSynchronizer(r *mem.Reader, addr mem.Addr) {
	object := l.objects.Instance(r, addr)
	owner := object.As(ownableClass).Ref("exclusiveOwnerThread")
	if owner.Class == nil {
		return
	}
	lock := model.LockID{Kind: model.LockSynchronizer, Address: addr, Class: object.Class.Name}
	use := vm.LockUse{Lock: lock, Relation: model.LockHeld, Frame: model.NoFrame}
	if a := l.byObject[owner.Addr]; a != nil {
		use.Stack = a.stack
	} else {
		use.EndedOwner = l.absentOwner(owner)
	}
	l.owners = append(l.owners, use)
}
