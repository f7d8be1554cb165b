package pools

import (
	"iter"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// mostLinks bounds the references from a queued task to the object on which a worker waits for it.
const mostLinks = 8

// awaitingQueued returns the workers that wait for a task in their own pool's queue.
func (p *Reader) awaitingQueued(found executor, workers []worker) (waiting []*vm.Stack) {
	r := p.Objects.Memory.Metadata().Reader()
	search := taskSearch{Reader: p, r: r, waiters: map[mem.Addr][]worker{}, seen: map[mem.Addr]bool{}}
	parked := 0
	for _, w := range workers {
		if w.Status&threads.StatusParked == 0 {
			continue
		}
		blocker := p.Objects.Instance(r, w.Object).As("java.lang.Thread").Ref("parkBlocker")
		if blocker.Is(concurrent+"FutureTask") || blocker.Is(concurrent+"CompletableFuture$Signaller") || blocker.Is(latchSync) || w.awaitsAnyOfItsTasks() {
			search.waiters[blocker.Addr] = append(search.waiters[blocker.Addr], w)
			parked++
			search.forLatches = search.forLatches || blocker.Is(latchSync)
		}
	}
	// With few such waits the pool is not starved, and its queue is not worth the time.
	if 2*parked < len(workers) {
		return nil
	}
	for _, task := range p.tasksIn(r, found) {
		if len(search.waiters) > 0 {
			search.follow(task, mostLinks, false)
		}
	}
	for _, w := range workers {
		if r.Err() == nil && slices.Contains(search.found, w.stack) {
			waiting = append(waiting, w.stack)
		}
	}
	return waiting
}

const latchSync = concurrent + "CountDownLatch$Sync"

// awaitsAnyOfItsTasks reports whether a worker waits on the queue into which its tasks put themselves when they are done.
func (w worker) awaitsAnyOfItsTasks() bool {
	return slices.ContainsFunc(w.stack.Frames, func(frame unwind.Frame) bool {
		return stack.RunsAny(frame, func(class, _ string) bool { return class == concurrent+"ExecutorCompletionService" })
	})
}

// taskSearch follows what queued tasks will complete.
type taskSearch struct {
	*Reader
	r *mem.Reader
	// waiters leads from an object to the workers that are parked on it, and have not been found yet.
	waiters    map[mem.Addr][]worker
	forLatches bool
	seen       map[mem.Addr]bool
	found      []*vm.Stack
}

// follow goes through the fields by which a task leads to its result, and a result to those that depend on it.
// What a task has captured it may as well wait for. So that counts only if it is a latch with a single waiter.
func (s *taskSearch) follow(object oop.Instance, links int, captured bool) {
	if object.Class == nil || links == 0 || s.seen[object.Addr] {
		return
	}
	s.seen[object.Addr] = true
	if waiters := s.waiters[object.Addr]; !captured || len(waiters) == 1 && object.Is(latchSync) {
		for _, w := range waiters {
			s.found = append(s.found, w.stack)
		}
		delete(s.waiters, object.Addr)
	}
	for class, field := range s.Objects.Meta.AllFields(s.r, object.Class) {
		if field.Static || field.Descriptor[0] != 'L' {
			continue
		}
		if leads, captures := s.linkOf(class, field); leads && !captured || captures {
			s.follow(s.Objects.Instance(s.r, s.Objects.Ref(s.r, object.Addr.Add(field.Offset))), links-1, captures)
		}
	}
}

// linkOf says whether a field leads to something that its object completes, or to something that it has captured.
func (s *taskSearch) linkOf(class *meta.Class, field meta.Field) (leads, captures bool) {
	if !strings.HasPrefix(class.Name, concurrent) {
		return false, s.forLatches && (field.Descriptor == "Ljava/util/concurrent/CountDownLatch;" || field.Descriptor == "Ljava/lang/Runnable;")
	}
	switch field.Name {
	case "dep", "stack", "next", "completionQueue", "notEmpty":
		return true, false
	case "this$0":
		return strings.HasSuffix(class.Name, "$QueueingFuture"), false
	case "callable", "task", "runnable", "fn", "sync":
		return false, s.forLatches
	default:
		return false, false
	}
}

// tasksIn returns the first tasks of a queue, or nil if its form is not known.
func (p *Reader) tasksIn(r *mem.Reader, found executor) (tasks []oop.Instance) {
	switch queue := p.Objects.Instance(r, found.queue); {
	case found.queue == 0:
		for work := range p.elementsOf(r, p.Objects.Instance(r, found.object).Ref("queues", "workQueues")) {
			tasks = slices.AppendSeq(tasks, p.elementsOf(r, work.Ref("array")))
		}
	case queue.Is(concurrent + "ArrayBlockingQueue"):
		tasks = slices.Collect(p.elementsOf(r, queue.Ref("items")))
	case queue.Is(concurrent + "PriorityBlockingQueue"):
		tasks = slices.Collect(p.elementsOf(r, queue.Ref("queue")))
	case queue.Has("head") || queue.Has("first"):
		node := queue.Ref("head", "first")
		for steps := 0; steps < 2*mostTasksRead && len(tasks) < mostTasksRead && node.Has("item"); steps++ {
			if item := node.Ref("item"); item.Class != nil && item.Addr != node.Addr {
				tasks = append(tasks, item)
			}
			node = node.Ref("next")
		}
	}
	return tasks
}

// elementsOf yields the first objects in an array, which may be null.
func (p *Reader) elementsOf(r *mem.Reader, array oop.Instance) iter.Seq[oop.Instance] {
	const mostSlots = 1 << 16
	return func(yield func(oop.Instance) bool) {
		if array.Class == nil {
			return
		}
		left := mostTasksRead
		for i := range min(array.Length(), mostSlots) {
			if element := p.Objects.Instance(r, p.Objects.Ref(r, array.Element(i))); element.Class != nil {
				if left--; !yield(element) || left == 0 {
					return
				}
			}
		}
	}
}
