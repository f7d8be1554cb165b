package inspect

import (
	"slices"

	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// mayHoldUnlisted returns the threads that may hold locks which the runtime could not find.
func (now *instant) mayHoldUnlisted() (threads []report.ThreadRef) {
	hides := func(frame unwind.Frame) bool {
		code, ok := frame.Code.(vm.LockHider)
		return ok && code.HidesLocks()
	}
	for _, th := range now.threads {
		if th.stack != nil && th.Carrying == nil && slices.ContainsFunc(th.stack.Frames, hides) {
			threads = append(threads, th.Ref())
		}
	}
	return threads
}
