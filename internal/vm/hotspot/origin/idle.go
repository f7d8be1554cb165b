package origin

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// JDKThreadAwaitsWork reports whether a thread runs only the JDK's code, and stands where that takes its next task.
func JDKThreadAwaitsWork(frames []*model.Frame) bool {
	const concurrent = "java.util.concurrent."
	if slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() && f.Origin != model.OriginLibrary }) {
		return false
	}
	return vm.Calls(frames, "java.lang.ref.ReferenceQueue.remove", "java.lang.ref.Reference.waitForReferencePendingList",
		"java.lang.ref.Reference.tryHandlePending", concurrent+"ThreadPoolExecutor.getTask", concurrent+"ForkJoinPool.awaitWork",
		concurrent+"DelayScheduler.loop", "java.lang.VirtualThread.takeVirtualThreadListToUnblock", "sun.nio.ch.EPollPoller.poll")
}
