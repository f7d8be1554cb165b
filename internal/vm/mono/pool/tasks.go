package pool

import (
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
)

const taskClass = "System.Threading.Tasks.Task"

// awaitsPool reports whether a worker blocks on a task that only the pool can complete.
func (pr *Reader) awaitsPool(frames []unwind.Frame) bool {
	return callstack.AnyRuns(frames, taskClass, "SpinThenBlockingWait") || callstack.AnyRuns(frames, taskClass, "WaitAllBlockingCore")
}
