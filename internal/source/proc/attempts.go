package proc

import (
	"context"
	"errors"
	"slices"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

const (
	// mostAttempts is for what is sure to pass: a collection, or a running thread between two states.
	mostAttempts = 32
	// mostDoubts is for what may as well last, so that a process which always has it pays little.
	mostDoubts = 3
	// No further instant is taken after so much time, or after pauses that add up to so much.
	longestSearch, longestRefused = 3 * time.Second, time.Second
	// The wait for a collection to end doubles with each attempt.
	firstCollectionWait, longestCollectionWait = 25 * time.Millisecond, 400 * time.Millisecond
	// A thread needs leastRun of a processor to get past the place where it was caught. It is looked at after each stride.
	leastRun, stride, longestStride = 100 * time.Microsecond, time.Millisecond, 100 * time.Millisecond
	// collectionsShunned is how many are let go at once. To tell a collection's phase takes symbols, and so a longer pause.
	collectionsShunned = 2
)

var errMidChange = errors.New("the process was caught in the middle of a change")

// attempt is the search for an instant at which a running process can be read whole. Its checks belong
// inside the pause, and return errMidChange to refuse the instant.
type attempt struct {
	*Source
	// final says that this instant must do.
	final               bool
	doubts, collections int
	// caught is the host's id of the thread for which the last instant was refused, or zero.
	caught int
	// stalled says that it was refused for a wait that only time can judge.
	stalled bool
}

// atWholeInstant repeats try, which pauses the process, for as long as it returns errMidChange.
func (s *Source) atWholeInstant(ctx context.Context, try func(*attempt) error) error {
	live, isLive := s.process.Backend.(process.Live)
	if !isLive || s.process.Stopped {
		return try(&attempt{Source: s, final: true})
	}
	began, pausedBefore, a := time.Now(), live.Pauses().Total, &attempt{Source: s}
	for count := 1; ; count++ {
		a.final = count == mostAttempts || time.Since(began) > longestSearch || live.Pauses().Total-pausedBefore > longestRefused
		if err := try(a); !errors.Is(err, errMidChange) {
			return err
		}
		if a.letRun(ctx, live); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// letRun waits until the thread that was caught has had a processor, which takes a while on a loaded machine.
func (a *attempt) letRun(ctx context.Context, live process.Live) {
	if a.stalled {
		source.Sleep(ctx, longestStride)
	}
	before, err := live.Glance(a.caught, true)
	source.Sleep(ctx, stride)
	for end := time.Now().Add(longestStride); a.caught != 0 && err == nil && time.Now().Before(end) && ctx.Err() == nil; source.Sleep(ctx, stride) {
		if now, err := live.Glance(a.caught, true); err != nil || now.Sleep != "" || now.Used-before.Used > leastRun {
			break
		}
	}
	a.caught, a.stalled = 0, false
}

// hold pauses the process when no collection is moving its objects. It waits for that with no pause.
func (a *attempt) hold(ctx context.Context, read func([]process.Thread) error) error {
	if a.final {
		return a.process.Pause(read)
	}
	end := time.Now().Add(min(firstCollectionWait<<a.collections, longestCollectionWait))
	for a.runtime.IsCollecting() && time.Now().Before(end) && ctx.Err() == nil {
		source.Sleep(ctx, stride)
	}
	return a.process.Pause(func(threads []process.Thread) error {
		if a.runtime.IsCollecting() {
			// A runtime that thrashes is hardly ever outside a collection, but is mostly marking.
			if a.collections++; a.collections <= collectionsShunned || a.runtime.Snapshot(threads, &model.Gaps{}).Collection() == vm.Moving {
				return errMidChange
			}
		}
		return read(threads)
	})
}

// pause is Source.pause by way of hold.
func (a *attempt) pause(ctx context.Context, read func(*instant) error) (*instant, error) {
	now := &instant{gaps: &model.Gaps{}}
	return now, a.hold(ctx, func(threads []process.Thread) error { return a.walk(ctx, now, threads, read) })
}

// checkStacks refuses an instant at which a stack could not be walked, if another may do better.
func (a *attempt) checkStacks(stacks []vm.Stack) error {
	doubtful := false
	for i := 0; i < len(stacks) && !a.final; i++ {
		stack := &stacks[i]
		if stack.Err == nil || stack.Thread.Err != nil { // one that can't be stopped would be waited for each time
			continue
		}
		switch fix, runs := (model.Gap{Why: stack.Err}).Fix(), a.runs(stack.Thread); {
		case fix == model.FixOtherInstant && runs:
			a.caught = stack.Thread.HostTID
			return errMidChange
		case fix == model.FixOtherInstant, runs && a.runtime.Info().Name != "" && fix != model.FixOverLimit && fix != model.FixMissingFile:
			doubtful, a.caught = true, stack.Thread.HostTID
		}
	}
	return a.doubt(doubtful)
}

// checkStall refuses an instant at which the runtime awaits a thread, unless that is known to have lasted.
func (a *attempt) checkStall(stall *vm.Stall) error {
	err := a.doubt(stall != nil && stall.Lasted < longestStride*mostDoubts)
	a.stalled = err != nil
	return err
}

// checkUnread is for a pause that needs no stacks of its own. It walks none if every thread sleeps.
func (a *attempt) checkUnread(runtime vm.Snapshot, threads []process.Thread) error {
	if a.final || a.runtime.Info().Name == "" || !slices.ContainsFunc(threads, func(thread process.Thread) bool { return a.runs(&thread) }) {
		return nil
	}
	stacks := make([]vm.Stack, len(threads))
	for i := range threads {
		stacks[i] = vm.Stack{Thread: &threads[i], Stack: a.walker.Walk(&threads[i], runtime.Guide(&threads[i]))}
	}
	if err := a.checkStacks(stacks); err != nil {
		return err
	}
	return a.checkStall(runtime.Stall(stacks))
}

// checkRecords refuses an instant at which the runtime's records made no sense. The threads are for those with no carrier.
func (a *attempt) checkRecords(now *instant, threads []*thread, locksErr error) error {
	mayPass := func(gap model.Gap) bool {
		return gap.Why != nil && (gap.Fix() == model.FixOtherInstant || gap.Fix() == model.FixUnreadable)
	}
	return a.doubt(mayPass(model.Gap{Why: locksErr}) || slices.ContainsFunc(now.gaps.List(), mayPass) ||
		slices.ContainsFunc(threads, func(th *thread) bool { return th.Virtual && th.Carrier == nil && mayPass(model.Gap{Why: th.Err}) }))
}

func (a *attempt) doubt(doubtful bool) error {
	if !doubtful || a.final || a.doubts == mostDoubts {
		return nil
	}
	a.doubts++
	return errMidChange
}

func (a *attempt) runs(thread *process.Thread) bool {
	return thread.Err == nil && !a.process.CPU.InSystemCall(a.process.Memory, thread.Regs.PC)
}
