package inspect

import (
	"context"
	"errors"

	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// instant is what one pause found.
type instant struct {
	*Target
	// snapshot is nil if there is no readable runtime.
	snapshot vm.Snapshot
	// stacks has one entry for each of the operating system's threads.
	stacks []vm.Stack
	// threads lists the runtime's threads in its own order, and then all others.
	threads []*thread
	// crash is nil if the process was healthy.
	crash *vm.Crash
	// locks and stall are set by their readers.
	locks lockTable
	stall *vm.Stall
}

// thread joins the runtime's account of a thread with its stack.
type thread struct {
	// Thread has no Frames until describe has run.
	report.Thread
	// stack is nil for a thread that the operating system does not know.
	stack *vm.Stack
	// calls holds, for each frame of stack, the index of its first call in Frames, and at last their number.
	calls []int32
	locks []*lockUse
	// blockedOn is the lock that the thread waits to take with no time limit.
	blockedOn *lock
	// shared says that another thread has the same slice as its Frames.
	shared bool
}

// observe pauses the target once. It walks every stack and looks for a crash, and then runs the
// readers, which are still inside the pause. Whatever can wait, such as describe, belongs after it.
func (t *Target) observe(ctx context.Context, readers ...func(*instant) error) (*instant, error) {
	return t.observeStacks(ctx, append([]func(*instant) error{(*instant).interpret}, readers...)...)
}

func (now *instant) interpret() error {
	now.joinVirtualThreads()
	now.crash = now.diagnose()
	return nil
}

// observeStacks is observe without the crash, and without the virtual threads, of which there can be millions.
func (t *Target) observeStacks(ctx context.Context, readers ...func(*instant) error) (*instant, error) {
	now := &instant{Target: t}
	err := t.process.Pause(func(threads []process.Thread) error {
		if t.runtime != nil {
			now.snapshot = t.runtime.Snapshot(threads)
		}
		now.joinThreads(threads)
		if err := now.walk(ctx); err != nil {
			return err
		}
		for _, read := range readers {
			if err := read(now); err != nil {
				return err
			}
		}
		return nil
	})
	return now, err
}

func (now *instant) joinThreads(threads []process.Thread) {
	now.stacks = make([]vm.Stack, len(threads))
	unclaimed := make(map[int]*vm.Stack, len(threads))
	for i := range threads {
		now.stacks[i].Thread = &threads[i]
		unclaimed[threads[i].TID] = &now.stacks[i]
	}
	claimed := make(map[*vm.Stack]bool, len(threads))
	if now.snapshot != nil {
		for _, known := range now.snapshot.Threads() {
			stack := unclaimed[known.TID]
			delete(unclaimed, known.TID)
			claimed[stack] = true
			known.Main = known.ID != 0 && known.TID == now.process.OwnPID
			now.threads = append(now.threads, &thread{Thread: known, stack: stack})
		}
	}
	now.borrowKernelNames()
	for i := range now.stacks {
		if stack := &now.stacks[i]; !claimed[stack] {
			native := report.Thread{TID: stack.Thread.TID, Name: stack.Thread.Name, State: report.StateNative}
			if stack.Thread.IsKernelWorker(now.process.CPU) {
				native.State = report.StateKernelWorker
			}
			now.threads = append(now.threads, &thread{Thread: native, stack: stack})
		}
	}
}

// borrowKernelNames names the runtime's unnamed threads as the kernel does. A thread inherits that name from
// the one that started it, so the program's name, or another thread's, says nothing of a managed thread.
func (now *instant) borrowKernelNames() {
	inherited := map[string]bool{}
	for _, th := range now.threads {
		if th.stack != nil && (th.Main || th.Name != "") {
			inherited[th.stack.Thread.Name] = true
		}
	}
	for _, th := range now.threads {
		if th.Name == "" && th.stack != nil && (th.ID == 0 || !inherited[th.stack.Thread.Name]) {
			th.Name = th.stack.Thread.Name
		}
	}
}

func (now *instant) walk(ctx context.Context) error {
	for i := range now.stacks {
		if err := ctx.Err(); err != nil {
			return err
		}
		stack := &now.stacks[i]
		var guide unwind.Guide
		if now.snapshot != nil {
			guide = now.snapshot.Guide(stack.Thread)
		}
		stack.Stack = now.walker.Walk(stack.Thread, guide)
	}
	return nil
}

var errNoRegisters = errors.New("the runtime lists the thread, but the target has no registers for it")

// problem says why a thread's stack is incomplete, or is nil.
func (th *thread) problem() error {
	switch {
	case th.stack != nil:
		return th.stack.Err
	case th.TID == 0 || th.State == report.StateNew || th.State == report.StateTerminated:
		return nil
	default:
		return errNoRegisters
	}
}
