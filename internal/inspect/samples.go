package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"corewalk/internal/report"
)

const (
	sampleInterval = 250 * time.Millisecond
	// idleShare is more of a CPU than a waiting thread uses to resume its wait after each pause.
	idleShare = 0.005
)

var errNotLive = errors.New("--samples needs a running process: a core holds one instant")

// stillness follows which threads have stood in one place since the first sample.
type stillness struct {
	started time.Time
	cpu     map[int]time.Duration
	frames  map[report.ThreadRef][]report.Frame
}

// watch takes all samples but the last, which the caller then gives to mark.
func (t *Target) watch(ctx context.Context, samples int) (*stillness, error) {
	if samples <= 1 {
		return nil, nil //nolint:nilnil // there is nothing to compare
	}
	if t.process.Kind != report.TargetProcess {
		return nil, errNotLive
	}
	still := &stillness{started: time.Now(), cpu: t.process.CPUTimes()}
	for range samples - 1 {
		now, err := t.observe(ctx)
		if err != nil {
			return nil, err
		}
		unmoved := map[report.ThreadRef][]report.Frame{}
		for _, th := range now.describe(now.threads) {
			if still.frames == nil || still.holds(&th) {
				unmoved[th.Ref()] = th.Frames
			}
		}
		still.frames = unmoved
		sleep(ctx, sampleInterval)
	}
	return still, nil
}

// sleep waits, unless the context ends. The next pause then reports that.
func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func (still *stillness) holds(th *report.Thread) bool {
	before, seen := still.frames[th.Ref()]
	return seen && slices.EqualFunc(before, th.Frames, func(a, b report.Frame) bool {
		return a.PC == b.PC && a.Class == b.Class && a.Function == b.Function && a.Line == b.Line
	})
}

// mark sets Moved on the threads of the last sample. A thread that was always found in one place
// has still moved if it used a CPU, as a loop does that sleeps in each round.
func (still *stillness) mark(threads []report.Thread, cpu map[int]time.Duration) {
	mostIdle := time.Duration(idleShare * float64(time.Since(still.started)))
	for i := range threads {
		th := &threads[i]
		th.Moved = new(!still.holds(th) || cpu[th.TID]-still.cpu[th.TID] > mostIdle)
	}
}
