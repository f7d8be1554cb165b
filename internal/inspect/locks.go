package inspect

import (
	"cmp"
	"context"
	"slices"

	"corewalk/internal/report"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// Locks says who holds what, who waits, and which threads are deadlocked.
func (t *Target) Locks(ctx context.Context) (*report.Locks, error) {
	now, err := t.observe(ctx, (*instant).readLocks)
	if err != nil {
		return nil, err
	}
	return now.locksAnswer(), nil
}

func (now *instant) locksAnswer() *report.Locks {
	now.resolveLocks()
	answer := &report.Locks{Target: now.info(), Deadlocks: now.locks.cycles, MayHoldMore: now.mayHoldUnlisted()}
	involved := map[*thread]bool{}
	var owners []*thread
	for _, lock := range now.locks.list {
		if lock.owner != nil && lock.owner.thread != nil && len(lock.blocked) > 0 && !involved[lock.owner.thread] {
			involved[lock.owner.thread], owners = true, append(owners, lock.owner.thread)
		}
	}
	now.describe(now.locks.users())
	answer.Threads = now.describe(owners)
	for _, lock := range now.locks.list {
		answer.Locks = append(answer.Locks, lock.describe())
	}
	slices.SortStableFunc(answer.Locks, func(a, b report.Lock) int { return cmp.Compare(len(b.Blocked), len(a.Blocked)) })
	answer.Header = newHeader(slices.Concat(now.header(now.threads).Gaps, now.unownedGaps()))
	return answer
}

// lockTable is every lock that a thread holds or waits for.
type lockTable struct {
	// list is in the order in which the locks were met.
	list []*lock
	// joins has the threads that others wait for. Every program has some, so only those of a cycle are also in list.
	joins   []*lock
	byID    map[report.LockID]*lock
	byStack map[*vm.Stack]*thread
	// native is what resolveLocks has yet to add. That sets cycles and unowned.
	native  *libc.Waits
	cycles  []report.Deadlock
	unowned []*unownedWaits
	// lost says why the table is not whole.
	lost error
}

type lock struct {
	id               report.LockID
	owner            *lockUse
	blocked, waiting []*lockUse
}

type lockUse struct {
	vm.LockUse
	lock *lock
	// thread is nil for an owner that has ended.
	thread *thread
}

// readLocks is a reader for observe. resolveLocks must follow it.
func (now *instant) readLocks() error {
	var stacks []*vm.Stack
	byStack := make(map[*vm.Stack]*thread, len(now.threads))
	for _, th := range now.threads {
		if th.stack != nil && th.Carrying == nil {
			stacks, byStack[th.stack] = append(stacks, th.stack), th
		}
	}
	now.locks = lockTable{byID: map[report.LockID]*lock{}, byStack: byStack, native: libc.Read(now.process, stacks)}
	if locker, ok := now.snapshot.(vm.Locker); ok {
		var uses []vm.LockUse
		uses, now.locks.lost = locker.Locks(stacks)
		for _, use := range uses {
			now.locks.add(&lockUse{LockUse: use, thread: byStack[use.Stack]})
		}
	}
	return nil
}

// resolveLocks adds the locks of native code, and finds the cycles. It belongs after the pause.
func (now *instant) resolveLocks() {
	table := &now.locks
	if table.native == nil {
		return
	}
	uses, skipped := table.native.Locks(), false
	if waiter, ok := now.snapshot.(vm.RuntimeWaiter); ok {
		uses = append(uses, waiter.RuntimeWaits(table.native.Stacks())...)
	}
	for _, use := range uses {
		th := table.byStack[use.Stack]
		// A runtime makes its own waits of the C library's. An owner follows its waiter.
		if use.Relation != report.LockHeld {
			skipped = th.isAcquiring()
		}
		if known := table.byID[use.Lock]; !skipped && (use.Relation != report.LockHeld || known.owner == nil) {
			table.add(&lockUse{LockUse: use, thread: th})
		}
	}
	table.native = nil
	table.cycles, table.unowned = table.deadlocks(), table.findUnowned()
	table.listJoinsOfCycles()
}

func (th *thread) isAcquiring() bool {
	return th.blockedOn != nil || slices.ContainsFunc(th.locks, func(use *lockUse) bool { return use.Relation == report.LockAcquiringTimed })
}

func (table *lockTable) listJoinsOfCycles() {
	for _, cycle := range table.cycles {
		for _, id := range cycle.Locks {
			if join := table.byID[id]; id.Kind.IsThread() {
				table.list = append(table.list, join)
				for _, use := range join.blocked {
					use.thread.locks = append(use.thread.locks, use)
				}
			}
		}
	}
}

func (table *lockTable) add(use *lockUse) {
	list := &table.list
	if use.Lock.Kind.IsThread() {
		list = &table.joins
	} else if use.thread != nil {
		use.thread.locks = append(use.thread.locks, use)
	}
	if use.Relation == report.LockEliminated || use.Relation == report.LockReleased {
		return
	}
	if use.lock = table.byID[use.Lock]; use.lock == nil {
		use.lock = &lock{id: use.Lock}
		table.byID[use.Lock], *list = use.lock, append(*list, use.lock)
	}
	switch use.Relation { //nolint:exhaustive // the others are ways to wait for it
	case report.LockHeld:
		use.lock.owner = use // of a lock taken several times, the oldest frame took it first
	case report.LockWaiting:
		use.lock.waiting = append(use.lock.waiting, use)
	default:
		use.lock.blocked = append(use.lock.blocked, use)
		if use.Lock.Kind == report.LockMonitor && use.thread != nil {
			use.thread.State = report.StateBlocked // Mono has one state for every kind of wait
		}
		if use.Relation != report.LockAcquiringTimed && use.thread != nil {
			use.thread.blockedOn = use.lock
		}
	}
}

// users returns each thread that has to do with a lock, perhaps several times.
func (table *lockTable) users() []*thread {
	var threads []*thread
	for _, lock := range table.list {
		for _, use := range slices.Concat(lock.blocked, lock.waiting, []*lockUse{lock.owner}) {
			if use != nil && use.thread != nil {
				threads = append(threads, use.thread)
			}
		}
	}
	return threads
}

func (table *lockTable) gaps() []report.Gap {
	if table.lost == nil {
		return nil
	}
	return []report.Gap{{What: "some locks, which may hide a deadlock", Why: table.lost.Error(), Fix: fixFor(table.lost)}}
}

func (l *lock) describe() report.Lock {
	described := report.Lock{LockID: l.id}
	if l.owner != nil {
		described.Owner = new(l.owner.describe())
	}
	for _, use := range l.blocked {
		described.Blocked = append(described.Blocked, use.describe())
	}
	for _, use := range l.waiting {
		described.Waiting = append(described.Waiting, use.describe())
	}
	return described
}

func (use *lockUse) user() report.ThreadRef {
	if use.thread == nil {
		return use.EndedOwner
	}
	return use.thread.Ref()
}

// describe needs the thread to have been described.
func (use *lockUse) describe() report.LockUser {
	user := report.LockUser{ThreadRef: use.user(), Timed: use.Relation == report.LockAcquiringTimed}
	call, ok := use.call()
	if !ok {
		return user
	}
	frames := use.thread.Frames[call:]
	if use.Relation != report.LockHeld {
		own := slices.IndexFunc(frames, func(f report.Frame) bool {
			return f.Managed() && !f.InClassLibrary() || !frames[0].Managed() && f.Kind == report.FrameNative && !f.InSystemLibrary()
		})
		frames = frames[max(own, 0):]
	}
	user.At = frames[0].NameAndSource()
	return user
}

// call returns the index of the use's call among the thread's described frames.
func (use *lockUse) call() (int, bool) {
	if use.thread == nil || use.Frame < 0 || use.Frame+1 >= len(use.thread.calls) {
		return 0, false
	}
	call := int(use.thread.calls[use.Frame]) + use.Call
	if use.Call == vm.OutermostCall {
		call = max(int(use.thread.calls[use.Frame+1])-1, call+1)
	}
	return call, call < int(use.thread.calls[use.Frame+1])
}
