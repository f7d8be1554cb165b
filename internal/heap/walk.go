package heap

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// maxWorkers bounds the memory of their buffers. More would only wait for the memory bus.
const maxWorkers = 32

// Workers returns the number of goroutines that share the work on a heap.
func Workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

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

// Consumer takes the batches of one goroutine. The slices are valid only during the call.
type Consumer interface {
	Begin(part int)
	Consume(objects []Object, refs []Reference)
}

// Pass describes one walk of a heap.
type Pass struct {
	// Step names the pass to Progress.
	Step     string
	Progress model.Progress
	WithRefs bool
	// Only, unless it is nil, has the stretches to walk by the index of their part. Other objects may come too, even twice.
	Only map[int][]Stretch
}

// Walk walks the parts. It returns each goroutine's consumer, and what could not be walked.
func Walk[C Consumer](ctx context.Context, h Heap, p Pass, newConsumer func() C) ([]C, Loss, error) {
	parts := h.Parts()
	var total mem.Offset
	var chosen []int
	for i, part := range parts {
		if p.Only == nil || p.Only[i] != nil {
			chosen, total = append(chosen, i), total+part.Size()
		}
	}
	meter := NewMeter(p.Progress, p.Step, total)
	var mutex sync.Mutex
	var consumers []C
	var lost Loss
	err := guard.Share(ctx, Workers(), len(chosen), func(indexes iter.Seq[int]) error {
		const meterStep = 1 << 20
		walker, own, batch := h.NewWalker(), newConsumer(), &Batch{WithRefs: p.WithRefs}
		var left mem.Range // of the part
		batch.consume = func(objects []Object, refs []Reference) {
			own.Consume(objects, refs)
			if len(objects) > 0 && left.Contains(objects[0].Addr) && objects[0].Addr.Sub(left.Start) >= meterStep {
				meter.Advance(objects[0].Addr.Sub(left.Start))
				left.Start, batch.stopped = objects[0].Addr, ctx.Err() != nil
			}
		}
		for i := range indexes {
			part := chosen[i]
			left = parts[part]
			own.Begin(part)
			stretches := p.Only[part]
			if p.Only == nil {
				stretches = []Stretch{{}}
			}
			for _, batch.Stretch = range stretches {
				walker(part, batch)
			}
			batch.flush()
			meter.Advance(left.Size())
		}
		mutex.Lock()
		defer mutex.Unlock()
		consumers = append(consumers, own)
		lost.Merge(batch.lost)
		return nil
	})
	return consumers, lost, err
}

// finder gathers the objects of some classes.
type finder struct {
	wanted  func(ClassID) bool
	answers ByClass[bool]
	found   []mem.Addr
}

func (f *finder) Begin(int) {}

func (f *finder) Consume(objects []Object, _ []Reference) {
	for i := range objects {
		if *f.answers.Get(objects[i].Class, f.wanted) {
			f.found = append(f.found, objects[i].Addr)
		}
	}
}

// Find returns, in ascending order, the objects whose class is wanted. It calls wanted concurrently.
func Find(ctx context.Context, h Heap, progress model.Progress, wanted func(ClassID) bool) ([]mem.Addr, Loss, error) {
	finders, lost, err := Walk(ctx, h, Pass{Step: "Searching the heap", Progress: progress}, func() *finder { return &finder{wanted: wanted} })
	var found []mem.Addr
	for _, own := range finders {
		found = append(found, own.found...)
	}
	slices.Sort(found)
	return found, lost, err
}
