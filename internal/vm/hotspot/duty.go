package hotspot

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/origin"
)

// Classify implements vm.Runtime.
func (j *jvm) Classify(call *model.Frame, module *process.Module) {
	home := origin.Elsewhere
	switch {
	case module == nil:
	case j.isRuntime(module):
		home = origin.InVM
	case j.isInJDK(module):
		home = origin.InJDK
	}
	origin.Classify(call, home)
}

// launcherLibrary holds all of a launcher but its main function.
const launcherLibrary = "libjli.so"

// isRuntime reports whether a module is the VM or its launcher. A program that links the VM statically is
// neither, since nothing tells the VM's code from its own.
func (j *jvm) isRuntime(module *process.Module) bool {
	if module == j.process.Executable {
		return j.launched()
	}
	return module == j.libjvm || module.Name == launcherLibrary
}

// isInJDK reports whether a module is one of the JDK's native libraries, such as libzip.so. They lie in the folder
// above the VM's own, which is named for its variant: lib/server/libjvm.so.
func (j *jvm) isInJDK(module *process.Module) bool {
	return j.libjvm != j.process.Executable && path.Dir(module.Path) == path.Dir(path.Dir(j.libjvm.Path))
}

// isLauncher reports whether the executable hands the process over to JLI_Launch, whose name it then holds, as an
// import or for dlsym. That libjli is loaded proves nothing: -javaagent loads it into any program that embeds the VM.
func isLauncher(p *process.Process, libjvm *process.Module) bool {
	const entry, searched = "JLI_Launch\x00", 1 << 20
	if p.Executable.Name == "java" { // all that tells in an older pack, or in a static JDK
		return true
	}
	if p.Executable == libjvm || !slices.ContainsFunc(p.Modules, func(m *process.Module) bool { return m.Name == launcherLibrary }) {
		return false
	}
	for _, segment := range p.Executable.Segments() {
		for start, piece := range p.Memory.Search().Pieces(mem.Span(segment.Start, min(segment.Size(), searched))) {
			if at := bytes.Index(piece, []byte(entry)); at >= 0 {
				_, err := p.Memory.Bytes(start.Add(mem.Offset(at)), len(entry)) // so that a pack has it too
				return err == nil
			}
		}
	}
	return false
}

// DutyOf implements vm.Runtime.
func (j *jvm) DutyOf(thread *model.Thread) model.Duty {
	switch frames := thread.Frames; {
	case thread.ID != 0 && runsFinalizer(frames):
		return model.DutyFinalizing
	case vm.RunsOnlyRuntime(frames) && (thread.Internal || thread.ID == 0 || thread.Daemon) && vmThreadAwaitsWork(thread),
		thread.Internal && origin.JDKThreadAwaitsWork(frames):
		return model.DutyIdle
	}
	return ""
}

// runsFinalizer leaves out a thread that calls a cleaner by itself, as to close something. No other cleaner waits for that.
func runsFinalizer(frames []*model.Frame) bool {
	return vm.Calls(frames, "java.lang.ref.Finalizer.runFinalizer") ||
		vm.Calls(frames, "sun.misc.Cleaner.clean", "jdk.internal.ref.Cleaner.clean", "jdk.internal.ref.PhantomCleanable.clean") &&
			vm.Calls(frames, "java.lang.ref.Reference$ReferenceHandler.run", "jdk.internal.ref.CleanerImpl.run")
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
