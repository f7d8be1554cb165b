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
