package inspect

import "corewalk/internal/report"

// markAllLocks puts the threads' locks on their described frames. Threads that shared their frames
// and wait for the same lock, as those of a pool do, go on sharing them.
func markAllLocks(threads []*thread) {
	type waiting struct {
		frames   *report.Frame
		lock     *lock
		relation report.LockRelation
	}
	marked := map[waiting]*thread{}
	for _, th := range threads {
		if len(th.locks) != 1 || len(th.Frames) == 0 || th.locks[0].lock == nil {
			th.markLocks()
			continue
		}
		key := waiting{&th.Frames[0], th.locks[0].lock, th.locks[0].Relation}
		if twin := marked[key]; twin != nil {
			th.Frames, th.shared, twin.shared = twin.Frames, true, true
			continue
		}
		th.markLocks()
		marked[key] = th
	}
}

// markLocks puts a thread's locks on its described frames.
func (th *thread) markLocks() {
	for _, use := range th.locks {
		call, ok := use.call()
		if !ok {
			continue
		}
		mark := report.FrameLock{LockID: use.Lock, Relation: use.Relation}
		switch {
		case use.lock == nil || use.Relation == report.LockWaiting:
		case use.Relation == report.LockHeld:
			mark.Blocked = len(use.lock.blocked)
		case use.lock.owner != nil:
			mark.Owner = new(use.lock.owner.user())
		}
		th.ownFrames()
		th.Frames[call].Locks = append(th.Frames[call].Locks, mark)
	}
}
