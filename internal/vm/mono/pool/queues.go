package pool

import (
	"errors"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/loader"
)

const (
	queueClass = "System.Threading.ThreadPoolWorkQueue"
	// mostSegments bounds the pause. Each holds 256 work items.
	mostSegments = 1 << 14
	mostWorkers  = 1 << 16
)

var errUnknownQueue = errors.New("the queue is too long or of an unknown shape")

// queued counts the work items that wait. Each domain has its own queues, to which its workers lead.
func (pr *Reader) queued(workers []*vm.Stack) (count int, known bool) {
	r, counted := pr.Memory.Metadata().Reader(), map[mem.Addr]bool{}
	for _, worker := range workers {
		queue := pr.instanceIn(worker.Frames, dispatchFrame(worker.Frames), queueClass)
		if queue == 0 || counted[queue] {
			continue
		}
		count += pr.inGlobalQueue(r, queue) + pr.inLocalQueues(r, queue)
		if counted[queue] = true; len(counted) == len(pr.loader.Domains()) {
			break
		}
	}
	return count, len(counted) > 0 && r.Err() == nil
}

// inGlobalQueue walks a list of segments. Each has the bounds of its items in the halves of one field.
func (pr *Reader) inGlobalQueue(r *mem.Reader, queue mem.Addr) (count int) {
	first := r.Ptr(pr.loader.Field(r, queue, "queueTail"))
	bounds, next := pr.loader.Field(r, first, "indexes").Sub(first), pr.loader.Field(r, first, "Next").Sub(first)
	for segment, seen := first, 0; segment != 0 && r.Err() == nil; segment, seen = r.Ptr(segment.Add(next)), seen+1 {
		lower, upper := r.U16(segment.Add(bounds)), r.U16(segment.Add(bounds+2))
		if seen == mostSegments || lower > upper {
			r.Fail(errUnknownQueue)
		}
		count += int(upper - lower)
	}
	return count
}

// inLocalQueues counts the tasks that workers have started, which each keeps in a queue from which the others steal.
func (pr *Reader) inLocalQueues(r *mem.Reader, queue mem.Addr) (count int) {
	array := r.Ptr(pr.loader.Field(r, r.Ptr(pr.staticBeside(r, queue, "allThreadQueues")), "m_array"))
	locals, err := eglib.Words(pr.Memory.Metadata(), array.Add(loader.ArrayData), int(min(r.U32(array.Add(loader.ArrayLength)), mostWorkers)))
	r.Fail(err)
	for _, local := range locals {
		if local != 0 { // the owner lowers the tail for a moment to see whether there is an item
			count += max(0, int(r.I32(pr.loader.Field(r, local, "m_tailIndex"))-r.I32(pr.loader.Field(r, local, "m_headIndex"))))
		}
	}
	return count
}

// staticBeside returns the address of a static field of an object's class, in the object's domain.
func (pr *Reader) staticBeside(r *mem.Reader, object mem.Addr, name string) mem.Addr {
	class, err := pr.loader.ClassOf(object)
	if r.Fail(err); err != nil {
		return 0
	}
	fields, err := pr.loader.Fields(class)
	r.Fail(err)
	i := slices.IndexFunc(fields, func(field loader.Field) bool { return field.Name == name })
	if i < 0 {
		r.Fail(errUnknownQueue)
		return 0
	}
	statics, err := pr.loader.Statics(class, r.Ptr(object)&^loader.VTableTags)
	r.Fail(err)
	return statics.Add(fields[i].Offset)
}
