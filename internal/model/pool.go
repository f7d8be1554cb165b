package model

// Pool is a set of threads that take their tasks from one queue.
type Pool struct {
	Workers []*Thread
	// Limit is the most workers that it may have. It is zero if there is no limit, or that is not known.
	Limit int
	// Queued counts the tasks that are due and have no worker. It is nil if that is not known.
	Queued *int
	// AwaitQueued has the workers that wait for a task which only this pool can run, and which it has not begun.
	AwaitQueued []*Thread
}
