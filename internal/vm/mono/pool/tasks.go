package pool

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/loader"
)

const taskClass = "System.Threading.Tasks.Task"

// awaitQueued lists the workers that block on tasks, unless nothing in the queues could complete one. The task
// of an async method does not lead back to what it awaits, so that can't be told for each worker.
func (pr *Reader) awaitQueued(workers []*vm.Stack, queued queues) []*vm.Stack {
	var waiters []*vm.Stack
	awaitsAll := false
	for _, worker := range workers {
		all := callstack.AnyRuns(worker.Frames, taskClass, "WaitAllBlockingCore")
		if awaitsAll = awaitsAll || all; all || callstack.AnyRuns(worker.Frames, taskClass, "SpinThenBlockingWait") {
			waiters = append(waiters, worker)
		}
	}
	if len(waiters) == 0 || queued.local == 0 && !pr.mayResume(queued.global, awaitsAll) {
		return nil
	}
	return waiters
}

// mayResume reports whether the global queue may hold more than new work. Only its newest items are read.
func (pr *Reader) mayResume(global []segment, awaitsAll bool) bool {
	const mostItems = 1024
	r, left := pr.Memory.Metadata().Reader(), mostItems
	for _, segment := range slices.Backward(global) {
		items := r.Ptr(pr.loader.Field(r, segment.addr, "nodes")).Add(loader.ArrayData)
		for i := segment.upper - 1; i >= segment.lower; i-- {
			if left--; left < 0 {
				return true
			}
			if item := r.Ptr(items.Add(mem.Offset(i) * word)); item != 0 && !pr.isNewWork(r, item, awaitsAll) {
				return r.Err() == nil
			}
		}
	}
	return false
}

// isNewWork holds for a task that no worker awaits, and for a callback that is given nothing of the class library's to continue.
func (pr *Reader) isNewWork(r *mem.Reader, item mem.Addr, awaitsAll bool) bool {
	switch pr.className(r, item) {
	case taskClass, taskClass + "`1":
		next := pr.className(r, r.Ptr(pr.loader.Field(r, item, "m_continuationObject")))
		return next == "" || next == taskClass+"+SetOnCountdownMres" && !awaitsAll
	case "System.Threading.QueueUserWorkItemCallback":
		state := pr.className(r, r.Ptr(pr.loader.Field(r, item, "state")))
		return !prefix.Any(state, "System.Action", "System.Threading.Timer", "System.Threading.Tasks.", "System.Net.")
	default:
		return false
	}
}

// className leaves out generic arguments. It is empty for null.
func (pr *Reader) className(r *mem.Reader, object mem.Addr) string {
	if object == 0 {
		return ""
	}
	class, err := pr.loader.KnownClassOf(object)
	if r.Fail(err); err != nil {
		return ""
	}
	return class.Name.Path.String()
}
