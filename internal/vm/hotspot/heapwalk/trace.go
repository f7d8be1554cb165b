package heapwalk

import (
	"cmp"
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
	// queue has room for every part in which objects wait, and queued says whether a part is in it.
	queue  chan int
	queued []atomic.Bool
	// unfinished counts the parts that are queued or being swept, and the roots as one more.
	unfinished atomic.Int64
	meter      *heap.Meter

	lock sync.Mutex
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
		queue: make(chan int, len(h.parts)), meter: heap.NewMeter(progress, "Tracing the heap", mem.Offset(h.Account.Used)),
	}
	t.unfinished.Add(1)
	t.newMarker().markRoots()
	t.finish()
	guard.Parallel(heap.Workers(), func(int) {
		m := t.newMarker()
		for part := range t.queue {
			t.queued[part].Store(false)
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
	t.broken, t.why = t.broken+1, cmp.Or(t.why, err)
}

func (t *tracer) enqueue(part int) {
	if !t.queued[part].Load() && !t.queued[part].Swap(true) {
		t.unfinished.Add(1)
		t.queue <- part
	}
}

// finish ends the tracing after the last piece of work. Only work that is unfinished adds to the queue.
func (t *tracer) finish() {
	if t.unfinished.Add(-1) == 0 {
		close(t.queue)
	}
}
