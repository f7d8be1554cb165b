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

// queues is the work items that wait.
type queues struct {
	// global lists the oldest segment first.
	global []segment
	local  int
}

// segment is a part of the global queue. Its items have the indices from lower up to upper.
type segment struct {
	addr         mem.Addr
	lower, upper int
}

func (q queues) count() int {
	count := q.local
	for _, segment := range q.global {
		count += segment.upper - segment.lower
	}
	return count
}

// readQueues reads those of each domain, to which its workers lead.
func (pr *Reader) readQueues(workers []*vm.Stack) (queued queues, known bool) {
	r, read := pr.Memory.Metadata().Reader(), map[mem.Addr]bool{}
	for _, worker := range workers {
		queue := pr.instanceIn(worker.Frames, dispatchFrame(worker.Frames), queueClass)
		if queue == 0 || read[queue] {
			continue
		}
		queued.global, queued.local = append(queued.global, pr.segments(r, queue)...), queued.local+pr.inLocalQueues(r, queue)
		if read[queue] = true; len(read) == len(pr.loader.Domains()) {
			break
		}
	}
	return queued, len(read) > 0 && r.Err() == nil
}

// segments walks the global queue. Each segment has its bounds in the halves of one field.
func (pr *Reader) segments(r *mem.Reader, queue mem.Addr) (list []segment) {
	first := r.Ptr(pr.loader.Field(r, queue, "queueTail"))
	bounds, next := pr.loader.Field(r, first, "indexes").Sub(first), pr.loader.Field(r, first, "Next").Sub(first)
	for addr := first; addr != 0 && r.Err() == nil; addr = r.Ptr(addr.Add(next)) {
		read := segment{addr, int(r.U16(addr.Add(bounds))), int(r.U16(addr.Add(bounds + 2)))}
		if list = append(list, read); len(list) > mostSegments || read.lower > read.upper {
			r.Fail(errUnknownQueue)
		}
	}
	return list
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
