package hotspot

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Diagnose implements vm.Snapshot.
func (s *snapshot) Diagnose(stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := suspected
	switch record := s.findErrorRecord(stacks); {
	case record == nil:
		if crash != nil && s.isRoutine(crash) {
			return nil
		}
		if crash != nil && crash.Cause == model.CauseAbort && crash.Message == "" {
			s.explainJNIFatalError(crash)
		}
	case record.id.isInternal():
		crash = s.internalError(record, stacks, suspected)
	default:
		// Other threads can be in the middle of routine faults, or have faulted since.
		if reported, _, _ := findSignalFrame(stacks, record.context); crash != nil && crash.Stack != reported {
			return nil
		}
	}
	if crash == nil {
		return nil
	}
	if thread := s.byTID[crash.Stack.Thread.TID]; thread != nil {
		if crash.Cause == model.CauseFault && crash.Signal.HasAddr && crash.Signal.Name == "SIGSEGV" && thread.stack.Contains(crash.Signal.Addr) {
			crash.Cause = model.CauseStackOverflow // only guard pages fault there
		}
		crash.Subject = s.methodBeingCompiled(thread)
	}
	return crash
}

// isRoutine reports whether a fault that the VM has not reported is in the hands of its own signal
// handler. It takes faults for null checks, safepoint polls, stack probes and safe reads.
func (s *snapshot) isRoutine(crash *vm.Crash) bool {
	if !crash.Signal.Fault {
		return false
	}
	frames := crash.Stack.Frames
	signalFrame := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault })
	if fatal := crash.Stack.Thread.Fatal; signalFrame < 0 || fatal != nil && (fatal.Fault || fatal.SenderPID == s.process.OwnPID) {
		return false // the handler did not save the process
	}
	if signalFrame == 0 { // the handler is returning
		return true
	}
	return s.libjvm.Contains(frames[signalFrame-1].Regs.PC)
}

func (s *snapshot) internalError(record *errorRecord, stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := &vm.Crash{Crash: model.Crash{Cause: model.CauseAssertion, Message: record.text()}, Stack: s.failingStack(record, stacks)}
	if crash.Stack == nil {
		if suspected == nil {
			s.gaps.Add("the thread on which the JVM failed", errors.New(crash.Message))
			return nil
		}
		crash.Stack = suspected.Stack
	}
	if fatal := crash.Stack.Thread.Fatal; fatal != nil && fatal.SenderPID == s.process.OwnPID {
		crash.Signal = *fatal
	}
	frames := crash.Stack.Frames
	crash.Frame = s.callerOfReporting(frames)
	if heapFull := strings.Contains(record.detail, "OutOfMemory encountered"); heapFull || record.id != errorInternal {
		crash.Cause = model.CauseOutOfMemory
		crash.HeapFull = strings.Contains(crash.Message, "Java heap space") || strings.Contains(crash.Message, "GC overhead")
		if allocating := slices.IndexFunc(frames, isJavaFrame); heapFull && allocating >= 0 {
			crash.Frame = allocating
		}
	}
	return crash
}

func (s *snapshot) failingStack(record *errorRecord, stacks []vm.Stack) *vm.Stack {
	tid := s.tidOf(s.memory.Reader(), record.thread)
	if i := slices.IndexFunc(stacks, func(stack vm.Stack) bool { return stack.Thread.TID == tid }); i >= 0 {
		return &stacks[i]
	}
	return nil
}

// reportingFunction matches the linker names of the functions through which the VM reports an error.
var reportingFunction = regexp.MustCompile(`^_ZN7VMError|^_ZL?\d+report_`)

// callerOfReporting returns the frame that found the error. If libjvm has no symbols, it is the youngest frame in libjvm.
func (s *snapshot) callerOfReporting(frames []unwind.Frame) int {
	caller := max(0, slices.IndexFunc(frames, func(f unwind.Frame) bool { return s.libjvm.Contains(f.Regs.PC) }))
	for i := range frames[:max(0, len(frames)-1)] {
		if isJavaFrame(frames[i]) {
			break
		}
		if symbol, ok := s.libjvm.SymbolAt(frames[i].LookupPC()); ok && reportingFunction.MatchString(symbol.Name) {
			caller = i + 1
		}
	}
	return caller
}

func isJavaFrame(frame unwind.Frame) bool { return stack.MethodOf(frame) != nil }

type compilerLayout struct {
	Environment mem.Offset `vm:"CompilerThread::_env"`
	Task        mem.Offset `vm:"ciEnv::_task"`
	Method      mem.Offset `vm:"CompileTask::_method"`
}

var compilerThreadName = regexp.MustCompile(`^(C[12]|JVMCI(-native)?) CompilerThread\d+$`)

// methodBeingCompiled returns the method on which a compiler thread is working, or "".
func (s *snapshot) methodBeingCompiled(thread *javaThread) string {
	var l compilerLayout
	if vmstructs.Bind(s.tables, &l) != nil || !compilerThreadName.MatchString(thread.described.Name) {
		return ""
	}
	r := s.memory.Reader()
	task := r.Ptr(r.Ptr(thread.addr.Add(l.Environment)).Add(l.Task))
	method, err := s.meta.Method(r.Ptr(task.Add(l.Method)))
	if err != nil { // it is between two tasks
		return ""
	}
	return method.String()
}
