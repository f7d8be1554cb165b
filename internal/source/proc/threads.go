package proc

import (
	"errors"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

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
