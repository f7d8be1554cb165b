package proc

import (
	"context"
	"errors"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/unwind"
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
	// fault is the crash that is blamed on one of the thread's frames, or nil.
	fault *vm.Crash
}

// From manyThreads on, it pays to have memory for their frames made ready while they are walked.
const manyThreads, usualFrames = 150, 32

// pause stops the target once, walks the stacks of its threads, and runs read while it is still stopped.
// Whatever can wait, such as naming the frames, belongs after it.
func (s *Source) pause(ctx context.Context, read func(*instant) error) (*instant, error) {
	now := &instant{gaps: &model.Gaps{}}
	return now, s.process.Pause(func(threads []process.Thread) error { return s.walk(ctx, now, threads, read) })
}

// walk fills in an instant, and runs read. It belongs inside the pause.
func (s *Source) walk(ctx context.Context, now *instant, threads []process.Thread, read func(*instant) error) error {
	walker := s.walker
	if len(threads) > manyThreads {
		walker = walker.WithRoomFor(len(threads) * usualFrames)
	}
	now.runtime = s.runtime.Snapshot(threads, now.gaps)
	now.stacks = make([]vm.Stack, len(threads))
	for i := range threads {
		if err := ctx.Err(); err != nil {
			return err
		}
		now.stacks[i] = vm.Stack{Thread: &threads[i], Stack: walker.Walk(&threads[i], now.runtime.Guide(&threads[i]))}
	}
	now.threads = joinThreads(s.process, now.runtime.Threads(), now.stacks)
	return read(now)
}

// allThreads adds the virtual threads, of which there can be millions, and finds the crash. It belongs inside the pause.
// The error says why some virtual threads are missing.
func (s *Source) allThreads(now *instant) ([]*thread, *vm.Crash, error) {
	virtual, missing := now.runtime.VirtualThreads(now.stacks, s.walker)
	threads := joinVirtualThreads(now.threads, virtual)
	crash := crashFinder{s.process, s.walker}.find(now.stacks, now.runtime)
	if th := crashedThread(threads, crash); th != nil && crash.Frame >= 0 && crash.Frame < len(th.stack.Frames) {
		th.fault = crash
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

var errNoRegisters = errors.New("the runtime lists the thread, but the target has no registers for it")

// joinThreads gives each of the runtime's threads its stack, and adds a thread for each stack that is left.
func joinThreads(p *process.Process, known []model.Thread, stacks []vm.Stack) (threads []*thread) {
	unclaimed := make(map[int]*vm.Stack, len(stacks))
	for i := range stacks {
		unclaimed[stacks[i].Thread.TID] = &stacks[i]
	}
	claimed := make(map[*vm.Stack]bool, len(stacks))
	for i := range known {
		th := newThread(&known[i], unclaimed[known[i].TID])
		delete(unclaimed, th.TID)
		th.Main, claimed[th.stack] = th.ID != 0 && th.TID == p.OwnPID, true
		threads = append(threads, th)
	}
	borrowKernelNames(threads)
	for i := range stacks {
		if stack := &stacks[i]; !claimed[stack] {
			native := &model.Thread{TID: stack.Thread.TID, Name: stack.Thread.Name, State: model.StateNative}
			if stack.Thread.IsKernelWorker(p.CPU) {
				native.State = model.StateKernelWorker
			}
			threads = append(threads, newThread(native, stack))
		}
	}
	for _, th := range threads {
		th.First = th.TID == p.OwnPID
	}
	return threads
}

func newThread(known *model.Thread, stack *vm.Stack) *thread {
	switch {
	case stack != nil:
		known.Err, known.HostTID = stack.Err, stack.Thread.HostTID
	case known.TID != 0 && known.State != model.StateNew && known.State != model.StateTerminated:
		known.Err = errNoRegisters
	}
	return &thread{Thread: known, stack: stack}
}

// borrowKernelNames names the runtime's unnamed threads as the kernel does. A thread inherits that name from
// the one that started it, so the program's name, or another thread's, says nothing of a managed thread.
func borrowKernelNames(threads []*thread) {
	inherited := map[string]bool{}
	for _, th := range threads {
		if th.stack != nil && (th.Main || th.Name != "") {
			inherited[th.stack.Thread.Name] = true
		}
	}
	for _, th := range threads {
		if th.Name == "" && th.stack != nil && (th.ID == 0 || !inherited[th.stack.Thread.Name]) {
			th.Name = th.stack.Thread.Name
		}
	}
}

// joinVirtualThreads adds the runtime's own threads. A mounted one takes over its carrier's whole
// stack and stands before it in the list; the carrier keeps only its own frames.
func joinVirtualThreads(platform []*thread, virtuals []vm.VirtualThread) []*thread {
	threads := append(make([]*thread, 0, len(platform)+len(virtuals)), platform...)
	for i := range virtuals {
		virtual := &virtuals[i]
		virtual.Stack.Virtual = virtual
		joined, at := newThread(&virtual.Thread, virtual.Stack), -1
		if virtual.TID != 0 {
			at = slices.IndexFunc(threads, func(th *thread) bool { return th.stack == virtual.Stack && !th.Virtual })
		}
		if at < 0 {
			threads = append(threads, joined)
			continue
		}
		carrier := threads[at]
		carrier.stack = &vm.Stack{
			Thread: virtual.Stack.Thread,
			Stack:  unwind.Stack{Frames: virtual.Stack.Frames[virtual.CarrierFrame:], Err: virtual.Stack.Err},
		}
		joined.Carrier, carrier.Carrying = carrier.Thread, joined.Thread
		threads = slices.Insert(threads, at, joined)
	}
	return threads
}
