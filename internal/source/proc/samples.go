package proc

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
)

const (
	// cpuSampleTime is how long a live process is watched to see which threads are busy.
	cpuSampleTime  = 200 * time.Millisecond
	sampleInterval = 250 * time.Millisecond
	// idleShare is more of a CPU than a waiting thread uses to resume its wait after each pause.
	idleShare = 0.005
)

// sampleCPU returns, by TID, the percentage of one CPU that each thread of a live process is using.
func sampleCPU(ctx context.Context, p *process.Process) map[int]float64 {
	start, before := time.Now(), p.CPUTimes()
	if before == nil {
		return nil
	}
	source.Sleep(ctx, cpuSampleTime)
	elapsed, percents := time.Since(start), map[int]float64{}
	for tid, used := range p.CPUTimes() {
		if earlier, ok := before[tid]; ok && used > earlier {
			percents[tid] = min(math.Floor(100*float64(used-earlier)/float64(elapsed)), 100)
		}
	}
	return percents
}

// samples follows which threads have stood in one place since the first sample.
type samples struct {
	started time.Time
	cpu     map[int]time.Duration
	unmoved map[model.ThreadRef][]*model.Frame
}

// takeSamples looks at a live process so many times. For none it returns nil.
func (s *Source) takeSamples(ctx context.Context, count int) (*samples, error) {
	if count <= 0 {
		return nil, nil
	}
	if s.process.Kind != model.TargetProcess {
		return nil, errors.New("--samples needs a running process: a core holds one instant")
	}
	taken := &samples{started: time.Now(), cpu: s.process.CPUTimes()}
	for range count {
		var threads []*thread
		_, err := s.pause(ctx, func(now *instant) error {
			threads, _, _ = s.allThreads(now)
			return nil
		})
		if err != nil {
			return nil, err
		}
		describer, unmoved := s.newDescriber(), map[model.ThreadRef][]*model.Frame{}
		for _, th := range threads {
			describer.describe(th, nil)
			if taken.unmoved == nil || taken.stoodStill(th.Thread) {
				unmoved[th.Ref()] = th.Frames
			}
		}
		taken.unmoved = unmoved
		source.Sleep(ctx, sampleInterval)
	}
	return taken, nil
}

func (taken *samples) stoodStill(thread *model.Thread) bool {
	before, seen := taken.unmoved[thread.Ref()]
	return seen && slices.EqualFunc(before, thread.Frames, func(a, b *model.Frame) bool {
		return a.PC == b.PC && a.Class == b.Class && a.Function == b.Function && a.Line == b.Line
	})
}

// markMoved takes the threads of one more sample. A thread that was always found in one place
// has still moved if it used a CPU, as a loop does that sleeps in each round.
func (taken *samples) markMoved(threads []*model.Thread, cpu map[int]time.Duration) {
	mostIdle := time.Duration(idleShare * float64(time.Since(taken.started)))
	for _, thread := range threads {
		thread.Moved = new(!taken.stoodStill(thread) || cpu[thread.TID]-taken.cpu[thread.TID] > mostIdle)
	}
}
