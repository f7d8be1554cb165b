package proc

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// lockReading is what a pause finds of the locks.
type lockReading struct {
	vm.Locks
	process *process.Process
	native  *libc.Waits
	// threads leaves out carriers, whose locks are those of the threads that they carry.
	threads map[*vm.Stack]*thread
	stacks  []*vm.Stack
}

func readLocks(ctx context.Context, p *process.Process, runtime vm.LockReader, threads []*thread, search *vm.HeapRequest) (read lockReading, err error) {
	read = lockReading{process: p, threads: make(map[*vm.Stack]*thread, len(threads))}
	for _, th := range threads {
		if th.stack != nil && th.Carrying == nil {
			read.stacks, read.threads[th.stack] = append(read.stacks, th.stack), th
		}
	}
	read.native = libc.Read(p, read.stacks)
	read.Locks, err = runtime.Locks(ctx, read.stacks, search)
	for stack, role := range read.Awaits {
		read.threads[stack].Awaits = role
	}
	return read, err
}

// withNative returns the runtime's uses, and then those of native code, which need symbols and so belong after the pause.
func (read lockReading) withNative(runtime vm.LockReader) []vm.LockUse {
	acquiring, owned := map[*vm.Stack]bool{}, map[model.LockID]bool{}
	note := func(use vm.LockUse) {
		if use.Relation == model.LockHeld {
			owned[use.Lock] = true
		} else if acquires(use) {
			acquiring[use.Stack] = true
		}
	}
	uses := slices.Clip(read.Uses)
	for _, use := range uses {
		note(use)
	}
	skipped := false
	for _, use := range slices.Concat(read.native.Locks(), runtime.RuntimeWaits(read.native.Stacks())) {
		// A runtime makes its own waits of the C library's. An owner follows its waiter.
		if use.Relation != model.LockHeld {
			skipped = acquiring[use.Stack]
		}
		if !skipped && (use.Relation != model.LockHeld || !owned[use.Lock]) {
			uses = append(uses, use)
			note(use)
		}
	}
	return uses
}

// acquires leaves out a wait for a thread that has a time limit, which is no more than a sleep.
func acquires(use vm.LockUse) bool {
	return use.Relation.Acquires() && (use.Relation != model.LockAcquiringTimed || !use.Lock.Kind.IsThread())
}

// users lists each thread once.
func (read lockReading) users(uses []vm.LockUse) (users []*thread) {
	seen := map[*vm.Stack]bool{nil: true}
	for _, use := range uses {
		if !seen[use.Stack] {
			seen[use.Stack], users = true, append(users, read.threads[use.Stack])
		}
	}
	return users
}

// resolve ties the uses to threads and their named calls. It changes no thread.
func (read lockReading) resolve(uses []vm.LockUse, named map[*vm.Stack]namedStack, crashed bool) (resolved []model.LockUse, unlisted []model.FrameRef) {
	resolved = make([]model.LockUse, len(uses))
	for i, use := range uses {
		resolved[i] = model.LockUse{Lock: use.Lock, Relation: use.Relation, EndedOwner: use.EndedOwner, LockAccess: use.LockAccess, Free: use.Free}
		resolved[i].Lock.Field = cmp.Or(use.Lock.Field, read.Fields[use.Lock])
		resolved[i].Frame = named[use.Stack].callAt(use.Frame, use.Call)
		if use.NoOwner != "" {
			resolved[i].NoOwner = errors.New(use.NoOwner)
		}
		if read.packLacks(use.Lock) {
			resolved[i].NoOwner = model.Because("the pack does not hold it", "make a new pack from the core or the process")
			resolved[i].Free = use.Free || crashed // such a pack was whole when it was made, and no deadlock ended its process
		}
		if th := read.threads[use.Stack]; th != nil {
			resolved[i].Thread = th.Thread
		}
		if use.Relation == model.LockHeld {
			resolved[i].Sleep = read.native.SleepOf(use.Stack)
		}
	}
	for _, at := range read.Unlisted {
		unlisted = append(unlisted, model.FrameRef{Thread: read.threads[at.Stack].Thread, Frame: named[at.Stack].callAt(at.Frame, vm.OutermostCall)})
	}
	return resolved, unlisted
}

// resolvePools ties pools to their threads.
func (read lockReading) resolvePools(pools []vm.Pool) (resolved []model.Pool) {
	threadsOn := func(stacks []*vm.Stack) (threads []*model.Thread) {
		for _, stack := range stacks {
			threads = append(threads, read.threads[stack].Thread)
		}
		return threads
	}
	for _, pool := range pools {
		pool.Pool.Workers, pool.Pool.AwaitQueued = threadsOn(pool.Workers), threadsOn(pool.AwaitQueued)
		resolved = append(resolved, pool.Pool)
	}
	return resolved
}

// awaitedLocks lists, by stack, the kinds of lock that a thread waits to take.
func awaitedLocks(uses []vm.LockUse) map[*vm.Stack][]model.LockKind {
	awaited := map[*vm.Stack][]model.LockKind{}
	for _, use := range uses {
		if acquires(use) {
			awaited[use.Stack] = append(awaited[use.Stack], use.Lock.Kind)
		}
	}
	return awaited
}

// packLacks reports whether the target is a pack from before the locks of native code were read.
func (read lockReading) packLacks(lock model.LockID) bool {
	if read.process.Kind != model.TargetPack || lock.Kind != model.LockNative || lock.Address == 0 {
		return false
	}
	_, err := read.process.Memory.Bytes(lock.Address, 1)
	return err != nil
}
