// Package pools reads the executors whose workers are all at a task. It knows a worker by its loop, and not by its class.
package pools

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// mostCallsBeforeLoop bounds the wrappers between a thread's first method and its loop.
const mostCallsBeforeLoop = 8

// Reader implements vm.PoolReader.
type Reader struct {
	Objects *oop.Objects
	Frames  *stack.Frames
	Threads *threads.List
}

// worker is a thread with the oldest of its calls that is in a loop.
type worker struct {
	*threads.Java
	stack       *vm.Stack
	frame, call int
	inTask      bool
}

// Pools implements vm.PoolReader.
func (p *Reader) Pools(stacks []*vm.Stack) (pools []vm.Pool) {
	var loops []*meta.Method
	byLoop := map[*meta.Method][]worker{}
	for _, walked := range stacks {
		if thread := p.Threads.ByTID[walked.Thread.TID]; thread != nil && walked.Virtual == nil && !thread.Described.Internal {
			if found, loop := p.workerOf(thread, walked); loop != nil {
				if byLoop[loop] == nil {
					loops = append(loops, loop)
				}
				byLoop[loop] = append(byLoop[loop], found)
			}
		}
	}
	for _, loop := range loops {
		pools = append(pools, p.busyPools(byLoop[loop])...)
	}
	return pools
}

func (p *Reader) workerOf(thread *threads.Java, walked *vm.Stack) (_ worker, loop *meta.Method) {
	var room [8]meta.Position
	left := mostCallsBeforeLoop
	for frame := len(walked.Frames) - 1; frame >= 0 && left > 0; frame-- {
		for call, at := range slices.Backward(stack.AppendPositions(room[:0], walked.Frames[frame].Code)) {
			if place := p.Frames.LoopAt(at); place == model.LoopDispatches || place == model.LoopRepeats {
				return worker{thread, walked, frame, call, place == model.LoopDispatches}, at.Method
			}
			left--
		}
	}
	return worker{}, nil
}

// busyPools sorts the workers of one loop into their pools. Each worker costs a read, so idle ones are read only
// while a pool is left that they could belong to.
func (p *Reader) busyPools(workers []worker) (pools []vm.Pool) {
	var executors []executor
	members, bySelf := map[mem.Addr][]worker{}, map[mem.Addr]executor{}
	executorOf := func(w worker) executor {
		self := p.selfOf(w)
		return memo.Get(bySelf, self, func() executor { return p.executorAt(self) })
	}
	for _, w := range workers {
		if !w.inTask {
			continue
		}
		found := executorOf(w)
		if found.identity == 0 { // it may be of any of them
			return nil
		}
		if members[found.identity] == nil {
			executors = append(executors, found)
		}
		members[found.identity] = append(members[found.identity], w)
	}
	for _, w := range workers {
		if len(members) > 0 && !w.inTask {
			delete(members, executorOf(w).identity)
		}
	}
	for _, found := range executors {
		if busy := members[found.identity]; busy != nil {
			pools = append(pools, p.describe(found, busy))
		}
	}
	return pools
}

// selfOf returns the object whose method the loop is, or zero.
func (p *Reader) selfOf(w worker) mem.Addr {
	calls := p.Frames.Activation(w.stack.Frames, w.frame).Calls()
	if w.call >= len(calls) || calls[w.call].Method.Static || len(calls[w.call].Locals) == 0 {
		return 0
	}
	return calls[w.call].Locals[0].Object
}

func (p *Reader) describe(found executor, workers []worker) (pool vm.Pool) {
	pool.Limit, pool.Queued = p.limitOf(found), p.queuedIn(found)
	for _, w := range workers {
		pool.Workers = append(pool.Workers, w.stack)
	}
	if pool.Queued != nil && *pool.Queued > 0 {
		pool.AwaitQueued = p.awaitingQueued(found, workers)
	}
	return pool
}
