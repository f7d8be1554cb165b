package inspect

import (
	"slices"

	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// joinVirtualThreads adds the runtime's own threads. A mounted one takes over its carrier's whole
// stack and stands before it in the list; the carrier keeps only its own frames.
func (now *instant) joinVirtualThreads() {
	scheduler, ok := now.snapshot.(vm.Scheduler)
	if !ok {
		return
	}
	for _, virtual := range scheduler.VirtualThreads(now.stacks, now.walker) {
		joined := &thread{Thread: virtual.Thread, stack: virtual.Stack}
		at := -1
		if virtual.TID != 0 {
			at = slices.IndexFunc(now.threads, func(th *thread) bool { return th.stack == virtual.Stack && !th.Virtual })
		}
		if at < 0 {
			now.threads = append(now.threads, joined)
			continue
		}
		carrier := now.threads[at]
		carrier.stack = &vm.Stack{
			Thread: virtual.Stack.Thread,
			Stack:  unwind.Stack{Frames: virtual.Stack.Frames[virtual.CarrierFrame:], Err: virtual.Stack.Err},
		}
		joined.Carrier, carrier.Carrying = new(carrier.Ref()), new(joined.Ref())
		now.threads = slices.Insert(now.threads, at, joined)
	}
}
