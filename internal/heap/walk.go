package heap

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// mostWorkers bounds the memory of their buffers. More would only wait for the memory bus.
const mostWorkers = 32

// Workers returns the number of goroutines that share the work on a heap.
func Workers() int { return min(runtime.GOMAXPROCS(0), mostWorkers) }

// Meter reports the progress of work that goroutines share.
type Meter struct {
	progress model.Progress
	step     string
	total    int64
	done     atomic.Int64
}

// NewMeter returns the meter of a step that has total bytes to do.
func NewMeter(progress model.Progress, step string, total mem.Offset) *Meter {
	return &Meter{progress: progress, step: step, total: int64(total)}
}

// Advance counts more bytes as done.
func (m *Meter) Advance(bytes mem.Offset) {
	const reportShift = 20
	if done := m.done.Add(int64(bytes)); done>>reportShift != (done-int64(bytes))>>reportShift {
		m.progress.Update(m.step, min(done, m.total), m.total)
	}
}

// Done returns the bytes that are done.
func (m *Meter) Done() int64 { return m.done.Load() }

// Share runs work on each of Workers goroutines. They take the numbers below count from next, which
// has no more once ctx is done.
func Share(ctx context.Context, count int, work func(next func() (int, bool))) error {
	var taken atomic.Int64
	next := func() (int, bool) {
		index := int(taken.Add(1) - 1)
		return index, index < count && ctx.Err() == nil
	}
	guard.Parallel(min(Workers(), count), func(int) { work(next) })
	return context.Cause(ctx)
}

// consumer takes the batches of one goroutine.
type consumer interface {
	begin(part int)
	consume(objects []object, refs []reference)
}

// pass is one walk of a whole heap.
type pass struct {
	step     string
	progress model.Progress
	withRefs bool
}

// run walks every part. It returns each goroutine's consumer, and what could not be walked.
func run[C consumer](ctx context.Context, h Heap, p pass, newConsumer func() C) ([]C, Loss, error) {
	parts := h.Parts()
	meter := NewMeter(p.progress, p.step, sizeOf(parts))
	var mutex sync.Mutex
	var consumers []C
	var lost Loss
	err := Share(ctx, len(parts), func(next func() (int, bool)) {
		const meterStep = 1 << 20
		walker, own, batch := h.NewWalker(), newConsumer(), &Batch{WithRefs: p.withRefs}
		var metered mem.Addr
		batch.consume = func(objects []object, refs []reference) {
			own.consume(objects, refs)
			if len(objects) > 0 && objects[0].addr.Sub(metered) >= meterStep {
				meter.Advance(objects[0].addr.Sub(metered))
				metered, batch.stopped = objects[0].addr, ctx.Err() != nil
			}
		}
		for part, ok := next(); ok; part, ok = next() {
			metered = parts[part].Start
			own.begin(part)
			walker(part, batch)
			batch.flush()
			meter.Advance(parts[part].End.Sub(metered))
		}
		mutex.Lock()
		defer mutex.Unlock()
		consumers = append(consumers, own)
		lost.Merge(batch.lost)
	})
	return consumers, lost, err
}

func sizeOf(ranges []mem.Range) mem.Offset {
	var size mem.Offset
	for _, r := range ranges {
		size += r.Size()
	}
	return size
}
