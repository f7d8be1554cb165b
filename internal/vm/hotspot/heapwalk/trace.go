package heapwalk

import (
	"context"
	"fmt"
	"sync"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/vm/hotspot/gc"
)

const (
	// packetSize is the work that goroutines hand each other.
	packetSize = 1024
	// With more packets waiting, the oldest go first. That keeps a long list's payloads from piling up.
	manyPackets = 1024
)

// task is an object whose references are still to be followed: for an array, from an element on.
type task struct {
	object mem.Addr
	from   int
}

// tracer marks the objects that can be reached from the roots, through weak references too.
type tracer struct {
	*Heap
	marked *heap.AddrSet
	meter  *heap.Meter

	queue   sync.Mutex
	changed *sync.Cond
	packets [][]task
	busy    int
	// broken counts the references that lead to no object, and why is the first one's reason.
	broken int
	why    error
}

func (h *Heap) trace(ctx context.Context, regions []gc.Region, progress report.Progress) error {
	var ranges []mem.Range
	for _, region := range regions {
		ranges = append(ranges, region.Range)
		for start := region.Start; start < region.End; start += pieceSize {
			h.parts = append(h.parts, part{Region: gc.Region{Range: mem.Range{Start: start, End: min(start+pieceSize, region.End)}}, limit: region.End})
		}
	}
	t := &tracer{Heap: h, marked: heap.NewAddrSet(ranges), meter: heap.NewMeter(progress, "Tracing the heap", mem.Offset(h.Account.Used))}
	t.changed = sync.NewCond(&t.queue)
	t.packets = [][]task{t.rootTasks()}
	err := heap.Share(ctx, heap.Workers(), func(func() (int, bool)) {
		s := h.NewScanner(heap.Scattered)
		s.followWeak = true
		for tasks := t.take(); tasks != nil; tasks = t.take() {
			t.work(ctx, s, tasks)
			t.finish()
		}
	})
	if h.live = t.marked; t.broken > 0 {
		h.addGap(fmt.Sprintf("what %d references lead to, in up to %d bytes not walked", t.broken, max(h.Account.Used-t.meter.Done(), 0)), t.why)
	}
	return err
}

func (t *tracer) rootTasks() []task {
	s, tasks := t.NewScanner(heap.Scattered), []task{}
	for _, root := range t.AllRoots() {
		if _, err := s.Read(root.Object); err == nil || root.Kind != Guess {
			tasks = t.mark(tasks, root.Object)
		}
	}
	// Classes that nothing refers to are still there until they are unloaded.
	for holder := range t.held {
		tasks = t.mark(tasks, holder)
	}
	return tasks
}

func (t *tracer) mark(tasks []task, object mem.Addr) []task {
	if added, inside := t.marked.Add(object); added {
		return append(tasks, task{object: object})
	} else if !inside {
		t.fail(fmt.Errorf("%v is not in the heap", object))
	}
	return tasks
}

func (t *tracer) fail(err error) {
	t.queue.Lock()
	defer t.queue.Unlock()
	if t.broken++; t.why == nil {
		t.why = err
	}
}

// work follows tasks depth first until there are none, and gives away those that it has too many of.
func (t *tracer) work(ctx context.Context, s *Scanner, tasks []task) {
	const meterStep = 1 << 20
	var bytes mem.Offset
	for len(tasks) > 0 {
		next := tasks[len(tasks)-1]
		tasks = tasks[:len(tasks)-1]
		o, err := s.Read(next.object)
		if err != nil {
			t.marked.Remove(next.object)
			t.fail(err)
			continue
		}
		if next.from == 0 {
			bytes += o.Size
		}
		if o.Type.hasRefs {
			tasks = t.follow(s, &o, next.from, tasks)
		}
		if len(tasks) >= 2*packetSize {
			tasks = t.share(tasks)
		}
		if bytes >= meterStep {
			if t.meter.Advance(bytes); ctx.Err() != nil {
				return
			}
			bytes = 0
		}
	}
	t.meter.Advance(bytes)
}

func (t *tracer) follow(s *Scanner, o *Object, from int, tasks []task) []task {
	more, err := s.references(o, from)
	if err != nil {
		t.fail(err)
	}
	if more {
		tasks = append(tasks, task{o.Addr, from + elementsAtOnce})
	}
	for _, ref := range s.refs {
		tasks = t.mark(tasks, ref.target)
	}
	return tasks
}

// share gives away the older half of tasks, and returns those to go on with.
func (t *tracer) share(tasks []task) []task {
	half := len(tasks) / 2
	t.queue.Lock()
	defer t.queue.Unlock()
	t.packets = append(t.packets, append([]task(nil), tasks[:half]...))
	t.changed.Signal()
	if tasks = append(tasks[:0], tasks[half:]...); len(t.packets) > manyPackets {
		oldest := t.packets[0]
		t.packets[0] = nil
		t.packets = append(t.packets[1:], tasks)
		return oldest
	}
	return tasks
}

// take waits for a packet. It returns nil when all work is done.
func (t *tracer) take() []task {
	t.queue.Lock()
	defer t.queue.Unlock()
	for len(t.packets) == 0 {
		if t.busy == 0 {
			return nil
		}
		t.changed.Wait()
	}
	last := len(t.packets) - 1
	tasks := t.packets[last]
	t.packets[last], t.packets = nil, t.packets[:last]
	t.busy++
	return tasks
}

func (t *tracer) finish() {
	t.queue.Lock()
	defer t.queue.Unlock()
	if t.busy--; t.busy == 0 {
		t.changed.Broadcast()
	}
}
