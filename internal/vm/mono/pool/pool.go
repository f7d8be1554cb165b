// Package pool reads Mono's thread pool. The runtime keeps its workers, and the class library its queues.
package pool

import (
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

const word = eglib.Word

// Reader implements vm.PoolReader.
type Reader struct {
	*engine.Engine
	loader  *loader.Loader
	globals *layout.Globals
	threads *threads.List
}

// NewReader returns a Reader for the threads of one instant.
func NewReader(e *engine.Engine, l *loader.Loader, globals *layout.Globals, list *threads.List) *Reader {
	return &Reader{e, l, globals, list}
}

// Pools implements vm.PoolReader.
func (pr *Reader) Pools(stacks []*vm.Stack) []vm.Pool {
	var pool vm.Pool
	for _, stack := range stacks {
		if t := pr.threads.ByTID(stack.Thread.TID); t != nil && t.Pooled && dispatchFrame(stack.Frames) >= 0 {
			pool.Workers = append(pool.Workers, stack)
		}
	}
	if len(pool.Workers) == 0 {
		return nil
	}
	// Only these counts tell a parked worker from the pool's own helpers, such as the one that adds workers.
	counts, found := pr.readCounts()
	if !found || counts.working < len(pool.Workers) {
		return nil
	}
	if pool.Least, pool.Limit, pool.Grows, pool.Idle = counts.least, counts.limit, true, counts.parked; pool.Idle > 0 {
		return []vm.Pool{pool}
	}
	if queued, known := pr.readQueues(pool.Workers); known {
		pool.Queued, pool.AwaitQueued = new(queued.count()), pr.awaitQueued(pool.Workers, queued)
	}
	return []vm.Pool{pool}
}

// dispatchFrame returns the index of the frame that takes work items from the queues, or -1.
func dispatchFrame(frames []unwind.Frame) int {
	const framesBelow = 24 // with the interpreter's native ones
	for i := len(frames) - 1; i >= max(0, len(frames)-framesBelow); i-- {
		if callstack.AnyRuns(frames[i:i+1], queueClass, "Dispatch") {
			return i
		}
	}
	return -1
}

// instanceIn returns the first object of a class to which a frame points, or zero.
func (pr *Reader) instanceIn(frames []unwind.Frame, frame int, class string) mem.Addr {
	for _, addr := range callstack.ObjectWords(pr.Engine, frames, frame) {
		if pr.loader.IsInstance(addr, class) {
			return addr
		}
	}
	return 0
}
