package heapwalk

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
)

// Following references where they lead reads memory at random, and for a live process each read is a
// system call. So while there is much to do, an object in another part only gets a bit in a second
// bitmap, and each part's objects are later taken together, in order.

const (
	tracedPartSize = 2 << 20
	// With fewer objects waiting in a part, as along a linked list, their references are followed at once.
	manyWaiting = 16
)

// tracer marks the objects that can be reached from the roots, through weak references too.
type tracer struct {
	*Heap
	// waiting holds the marked objects whose references are still to be followed.
	marked, waiting *heap.AddrSet
	// queued says, for each part, whether it is in queue.
	queued []atomic.Bool
	meter  *heap.Meter

	lock    sync.Mutex
	changed *sync.Cond
	queue   []int
	busy    int
	// broken counts the references that lead to no object, and why is the first one's reason.
	broken int
	why    error
}

// marker traces for one goroutine.
type marker struct {
	*tracer
	scanner *Scanner
	// own is the part whose objects it follows itself.
	own          mem.Range
	taken, stack []mem.Addr
	unmetered    mem.Offset
}

func (h *Heap) trace(ctx context.Context, regions []gc.Region, progress model.Progress) error {
	var ranges []mem.Range
	for _, region := range regions {
		ranges = append(ranges, region.Range)
		for start := region.Start; start < region.End; start += tracedPartSize {
			h.parts = append(h.parts, part{Region: gc.Region{Range: mem.Range{Start: start, End: min(start+tracedPartSize, region.End)}}, limit: region.End})
		}
	}
	t := &tracer{
		Heap: h, marked: heap.NewAddrSet(ranges), waiting: heap.NewAddrSet(ranges), queued: make([]atomic.Bool, len(h.parts)),
		meter: heap.NewMeter(progress, "Tracing the heap", mem.Offset(h.Account.Used)),
	}
	t.changed = sync.NewCond(&t.lock)
	t.newMarker().markRoots()
	guard.Parallel(heap.Workers(), func(int) {
		m := t.newMarker()
		for part, ok := t.take(); ok; part, ok = t.take() {
			m.sweep(ctx, part)
			t.finish()
		}
		t.meter.Advance(m.unmetered)
	})
	h.live = t.marked
	if t.broken > 0 || h.Collector.Collecting() {
		h.Account.NotWalked = max(h.Account.Used-t.meter.Done(), 0)
	}
	if t.broken > 0 {
		h.addGap(fmt.Sprintf("what %d references lead to, in up to %d bytes not walked", t.broken, h.Account.NotWalked), t.why)
	}
	return context.Cause(ctx)
}

func (t *tracer) newMarker() *marker {
	m := &marker{tracer: t, scanner: t.NewScanner(heap.Scattered)}
	m.scanner.followWeak = true
	return m
}

func (m *marker) markRoots() {
	for _, root := range m.AllRoots() {
		if _, err := m.scanner.Read(root.Object); err == nil || root.Kind != Guess {
			m.mark(root.Object, true)
		}
	}
	// Classes that nothing refers to are still there until they are unloaded.
	for holder := range m.held {
		m.mark(holder, true)
	}
}

func (m *marker) mark(object mem.Addr, mayWait bool) {
	added, inside := m.marked.Add(object)
	switch {
	case !inside:
		m.fail(object, notInHeap(object))
	case !added:
	case m.own.Contains(object) || (!mayWait && len(m.stack) < manyWaiting):
		m.stack = append(m.stack, object)
	default:
		if part, found := m.scanner.partAt(object); found {
			m.waiting.Add(object)
			m.enqueue(part)
		} else {
			m.fail(object, notInHeap(object))
		}
	}
}

// sweep follows the references of the objects that wait in a part.
func (m *marker) sweep(ctx context.Context, part int) {
	const meterStep = 1 << 20
	m.own = m.parts[part].Range
	m.taken = m.waiting.Drain(m.taken[:0], m.own)
	for _, first := range m.taken {
		for m.stack = append(m.stack[:0], first); len(m.stack) > 0; {
			object := m.stack[len(m.stack)-1]
			m.stack = m.stack[:len(m.stack)-1]
			m.follow(object)
			if m.unmetered < meterStep {
				continue
			}
			m.meter.Advance(m.unmetered)
			if ctx.Err() != nil {
				return
			}
			m.unmetered = 0
		}
	}
}

func (m *marker) follow(object mem.Addr) {
	o, err := m.scanner.Read(object)
	if err != nil {
		m.fail(object, err)
		return
	}
	m.unmetered += o.Size
	for from, more := 0, o.Type.hasRefs; more; from += elementsAtOnce {
		if more, err = m.scanner.references(&o, from); err != nil {
			m.fail(0, err)
		}
		for _, ref := range m.scanner.refs {
			m.mark(ref.target, len(m.taken) >= manyWaiting)
		}
	}
}

// fail counts a reference that can't be followed, and unmarks its target.
func (t *tracer) fail(target mem.Addr, err error) {
	t.marked.Remove(target)
	t.lock.Lock()
	defer t.lock.Unlock()
	t.broken++
	if t.why == nil {
		t.why = err
	}
}

func (t *tracer) enqueue(part int) {
	if !t.queued[part].Load() && !t.queued[part].Swap(true) {
		t.lock.Lock()
		defer t.lock.Unlock()
		t.queue = append(t.queue, part)
		t.changed.Signal()
	}
}

// take waits for a part in which objects wait. It fails when all work is done.
func (t *tracer) take() (part int, ok bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	for len(t.queue) == 0 {
		if t.busy == 0 {
			return 0, false
		}
		t.changed.Wait()
	}
	part, t.queue = t.queue[0], t.queue[1:]
	t.queued[part].Store(false)
	t.busy++
	return part, true
}

func (t *tracer) finish() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.busy--
	if t.busy == 0 {
		t.changed.Broadcast()
	}
}
