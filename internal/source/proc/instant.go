package proc

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// instant is the walked threads of one pause.
type instant struct {
	runtime vm.Snapshot
	// gaps collects what the runtime could not read.
	gaps *model.Gaps
	// stacks has one entry for each of the operating system's threads.
	stacks []vm.Stack
	// threads lists the runtime's threads in its own order, and then all others.
	threads []*thread
}

// thread joins the runtime's account of a thread with its stack.
type thread struct {
	*model.Thread
	// stack is nil for a thread that the operating system does not know.
	stack *vm.Stack
	// fault is the index of the physical frame that a crash is blamed on, or nil.
	fault *int
}

// pause stops the target once, walks the stacks of its threads, and runs read while it is still stopped.
// Whatever can wait, such as naming the frames, belongs after it.
func (s *Source) pause(ctx context.Context, read func(*instant) error) (*instant, error) {
	now := &instant{gaps: &model.Gaps{}}
	err := s.process.Pause(func(threads []process.Thread) error {
		now.runtime = s.runtime.Snapshot(threads, now.gaps)
		now.stacks = make([]vm.Stack, len(threads))
		for i := range threads {
			if err := ctx.Err(); err != nil {
				return err
			}
			now.stacks[i] = vm.Stack{Thread: &threads[i], Stack: s.walker.Walk(&threads[i], now.runtime.Guide(&threads[i]))}
		}
		now.threads = joinThreads(s.process, now.runtime.Threads(), now.stacks)
		return read(now)
	})
	return now, err
}

// allThreads adds the virtual threads, of which there can be millions, and finds the crash. It belongs inside the pause.
// The error says why some virtual threads are missing.
func (s *Source) allThreads(now *instant) ([]*thread, *vm.Crash, error) {
	virtual, missing := now.runtime.VirtualThreads(now.stacks, s.walker)
	threads := joinVirtualThreads(now.threads, virtual)
	crash := crashFinder{s.process, s.walker}.find(now.stacks, now.runtime)
	if th := crashedThread(threads, crash); th != nil && crash.Frame >= 0 && crash.Frame < len(th.stack.Frames) {
		th.fault = &crash.Frame
	}
	return threads, crash, missing
}

// crashedThread returns nil if there is no crash, or its thread is not known.
func crashedThread(threads []*thread, crash *vm.Crash) *thread {
	if crash == nil || crash.Stack == nil {
		return nil
	}
	return threadOn(threads, crash.Stack.Thread.TID)
}

// threadOn returns the thread that runs on one of the operating system's: a mounted one, and not its carrier.
func threadOn(threads []*thread, tid int) *thread {
	for _, th := range threads {
		if th.stack != nil && th.Carrying == nil && th.TID == tid {
			return th
		}
	}
	return nil
}

func modelsOf(threads []*thread) []*model.Thread {
	models := make([]*model.Thread, len(threads))
	for i, th := range threads {
		models[i] = th.Thread
	}
	return models
}

// choose is source.Choose for threads with their stacks.
func choose(threads []*thread, choices []string) ([]*thread, error) {
	if len(choices) == 0 {
		return threads, nil
	}
	wanted, err := source.Choose(modelsOf(threads), choices)
	var chosen []*thread
	for _, th := range threads {
		if len(chosen) < len(wanted) && th.Thread == wanted[len(chosen)] {
			chosen = append(chosen, th)
		}
	}
	return chosen, err
}
