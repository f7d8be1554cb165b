package hotspot

import (
	"context"

	"corewalk/internal/vm"
)

// Locks implements a part of vm.LockReader.
func (r lockReader) Locks(ctx context.Context, stacks []*vm.Stack, search *vm.HeapRequest) (vm.Locks, error) {
	locks, err := r.Reader.Locks(ctx, stacks, search)
	locks.Uses = append(locks.Uses, r.MutexWaits(stacks)...)
	return locks, err
}
