package pools

import (
	"math"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

const (
	concurrent    = "java.util.concurrent."
	forkJoinClass = concurrent + "ForkJoinPool"
	// mostTasksRead bounds the walk of a queue that keeps no count, and the search for an awaited task.
	mostTasksRead = 2000
)

// executor is the object that a pool's workers share.
type executor struct {
	// identity is equal for the workers of one pool. It is zero if no pool was found.
	identity mem.Addr
	// queue is zero for a ForkJoinPool, which has many.
	object, queue mem.Addr
}

// executorAt looks in a worker's object, and then in the one that encloses it, for the only queue.
func (p *Reader) executorAt(self mem.Addr) executor {
	r := p.Objects.Memory.Metadata().Reader()
	for object := p.Objects.Instance(r, self); object.Class != nil; {
		if object.Is(forkJoinClass) {
			return executor{identity: object.Addr, object: object.Addr}
		}
		var queues []meta.Field
		for _, field := range p.Objects.Meta.AllFields(r, object.Class) {
			if !field.Static && strings.HasPrefix(field.Descriptor, "Ljava/util/concurrent/") && (strings.HasSuffix(field.Descriptor, "Queue;") || strings.HasSuffix(field.Descriptor, "Deque;")) {
				queues = append(queues, field)
			}
		}
		switch {
		case len(queues) == 1:
			queue := p.Objects.Ref(r, object.Addr.Add(queues[0].Offset))
			return executor{identity: queue, object: object.Addr, queue: queue}
		case len(queues) > 1 || object.Addr != self || !object.Has("this$0"):
			return executor{}
		}
		object = object.Ref("this$0")
	}
	return executor{}
}

// limitOf returns zero for a pool that can grow at will, or whose limit is not known.
func (p *Reader) limitOf(found executor) int {
	r := p.Objects.Memory.Metadata().Reader()
	object, names := p.Objects.Instance(r, found.object), []string{"maximumPoolSize", "maxThreads", "_maxThreads"}
	if object.Is(concurrent + "ScheduledThreadPoolExecutor") {
		names = []string{"corePoolSize"}
	}
	if i := slices.IndexFunc(names, object.Has); i >= 0 {
		if limit := object.Int(names[i]); r.Err() == nil && limit > 0 && limit < math.MaxInt32 {
			return int(limit)
		}
	}
	return 0
}

// queuedIn returns nil if the number is not known. Which of a scheduler's tasks are due, only a clock could tell.
func (p *Reader) queuedIn(found executor) *int {
	r := p.Objects.Memory.Metadata().Reader()
	var count int64
	switch queue := p.Objects.Instance(r, found.queue); {
	case found.queue == 0:
		for work := range p.elementsOf(r, p.Objects.Instance(r, found.object).Ref("queues", "workQueues")) {
			count += int64(max(int32(work.Int("top")-work.Int("base")), 0))
		}
	case queue.Class == nil, strings.Contains(queue.Class.Name, "Delay"):
		return nil
	case queue.Is(concurrent + "SynchronousQueue"):
	case queue.Is(concurrent+"ConcurrentLinkedQueue") || queue.Is(concurrent+"LinkedTransferQueue"):
		if count = int64(len(p.tasksIn(r, found))); count == mostTasksRead {
			return nil
		}
	default:
		count = p.sizeOf(queue)
	}
	if r.Err() != nil || count < 0 {
		return nil
	}
	return new(int(count))
}

// sizeOf reads the field in which a queue counts its elements. It returns -1 if there is none.
func (p *Reader) sizeOf(queue oop.Instance) int64 {
	for _, name := range []string{"count", "size", "_size"} {
		switch field, err := p.Objects.Meta.FindField(queue.Class, name); {
		case err != nil || field.Static:
		case field.Descriptor == "I":
			return queue.Int(name)
		case field.Descriptor == "Ljava/util/concurrent/atomic/AtomicInteger;":
			return queue.Ref(name).Int("value")
		}
	}
	return -1
}
