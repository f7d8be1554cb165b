package hotspot

import (
	"slices"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// Classify implements vm.Runtime.
func (j *jvm) Classify(call *model.Frame, module *process.Module) {
	switch {
	case call.Managed():
		java.Classify(call)
	case module == nil:
	case module == j.libjvm, module.Name == "libjli.so", module.Name == "java":
		call.Origin = model.OriginRuntime
		if strings.Contains(call.Function, "jni_") {
			call.Role = model.RoleRuntimeEntry
		}
	}
}

// DutyOf implements vm.Runtime.
func (j *jvm) DutyOf(thread *model.Thread) model.Duty {
	switch frames := thread.Frames; {
	case thread.ID != 0 && vm.Calls(frames, finalizingCalls()...):
		return model.DutyFinalizing
	case thread.ID != 0 && vm.Calls(frames, "java.lang.Shutdown.runHooks"):
		return model.DutyExiting
	case vm.RunsOnlyRuntime(frames) && (thread.Internal || thread.ID == 0 || thread.Daemon) && vmThreadAwaitsWork(thread),
		thread.Internal && jdkThreadAwaitsWork(frames):
		return model.DutyIdle
	}
	return ""
}

func finalizingCalls() []string {
	return []string{"java.lang.ref.Finalizer.runFinalizer", "sun.misc.Cleaner.clean", "jdk.internal.ref.Cleaner.clean", "jdk.internal.ref.PhantomCleanable.clean"}
}

// vmThreadAwaitsWork is for a thread with no Java frames. Those wait in the same way for work as in the midst of it.
func vmThreadAwaitsWork(thread *model.Thread) bool {
	frames := thread.Frames
	if thread.Name == "VM Thread" && !vm.Calls(frames, "VMThread::") { // a stripped libjvm does not show which
		return false
	}
	inTask := slices.ContainsFunc(frames, func(f *model.Frame) bool {
		return strings.HasSuffix(f.Function, "::work") || strings.HasSuffix(f.Function, "::do_it") || strings.HasSuffix(f.Function, "::run_task")
	})
	return !inTask && !vm.Calls(frames, "VM_Operation::evaluate", "VMThread::evaluate_operation", "VMThread::inner_execute", "VMThread::execute",
		"SafepointSynchronize::", "CompileBroker::invoke_compiler_on_method", "VMError::", "before_exit", "vm_exit", "VM_Exit::", "JvmtiExport::post")
}

// jdkThreadAwaitsWork reports whether a thread runs only the JDK's code, and stands where that takes its next task.
func jdkThreadAwaitsWork(frames []*model.Frame) bool {
	const concurrent = "java.util.concurrent."
	if slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() && f.Origin != model.OriginLibrary }) {
		return false
	}
	return vm.Calls(frames, "java.lang.ref.ReferenceQueue.remove", "java.lang.ref.Reference.waitForReferencePendingList",
		"java.lang.ref.Reference.tryHandlePending", concurrent+"ThreadPoolExecutor.getTask", concurrent+"ForkJoinPool.awaitWork",
		concurrent+"DelayScheduler.loop", "java.lang.VirtualThread.takeVirtualThreadListToUnblock", "sun.nio.ch.EPollPoller.poll")
}
