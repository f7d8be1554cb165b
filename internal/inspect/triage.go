package inspect

import (
	"context"
	"math"
	"time"

	"corewalk/internal/report"
)

// cpuSampleTime is how long triage watches a live process to see which threads are busy.
const cpuSampleTime = 200 * time.Millisecond

// Triage says what happened, with every thread as evidence.
func (t *Target) Triage(ctx context.Context) (*report.Triage, error) {
	now, err := t.observeForTriage(ctx)
	if err != nil {
		return nil, err
	}
	return now.triage(), nil
}

func (t *Target) observeForTriage(ctx context.Context) (*instant, error) {
	cpu := t.sampleCPU(ctx)
	now, err := t.observe(ctx, (*instant).readLocks, (*instant).findStall)
	if err != nil {
		return nil, err
	}
	now.resolveLocks()
	for _, th := range now.threads {
		th.CPUPercent = cpu[th.TID]
	}
	return now, nil
}

func (now *instant) triage() *report.Triage {
	answer := &report.Triage{Target: now.info(), Threads: now.describe(now.threads), Deadlocks: now.locks.cycles}
	answer.Verdict = now.verdict()
	if now.crash != nil {
		answer.Problems = now.crash.Problems
	}
	if now.snapshot != nil {
		answer.Program = new(now.snapshot.Program())
	}
	answer.Header = now.header(now.threads)
	return answer
}

// sampleCPU returns, by TID, the percentage of one CPU that each thread of a live process is using.
func (t *Target) sampleCPU(ctx context.Context) map[int]float64 {
	start, before := time.Now(), t.process.CPUTimes()
	if before == nil {
		return nil
	}
	sleep(ctx, cpuSampleTime)
	elapsed, percents := time.Since(start), map[int]float64{}
	for tid, used := range t.process.CPUTimes() {
		if earlier, ok := before[tid]; ok && used > earlier {
			percents[tid] = min(math.Floor(100*float64(used-earlier)/float64(elapsed)), 100)
		}
	}
	return percents
}
