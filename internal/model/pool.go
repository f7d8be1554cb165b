package model

// Pool is a set of threads that take their tasks from one queue.
type Pool struct {
	Workers []*Thread
	// Idle counts further workers, which wait for a task. Such a pool is listed only if their stacks can't show
	// that they belong to it, and its queue is then not read.
	Idle int
	// Limit is the most workers that it may have. It is zero if there is no limit, or that is not known.
	Limit int
	// Grows says that it adds a worker or two each second while tasks are queued, up to its limit. Up to Least, it adds them at once.
	Grows bool
	Least int
	// Queued counts the tasks that are due and have no worker. It is nil if that is not known.
	Queued *int
	// AwaitQueued has the workers that wait for a task which only this pool can run, and which it has not begun.
	AwaitQueued []*Thread
}

// CatchesUp reports whether a pool of so many workers will grow to serve its queue within seconds. One new worker can
// run the continuations for which all the others wait, so only the rest counts.
func (p Pool) CatchesUp(workers int) bool {
	const soonServed = 10
	return p.Grows && workers < p.Limit && p.Queued != nil && *p.Queued < min(workers+soonServed, p.Limit-workers)
}
