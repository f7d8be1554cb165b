// Package crash tells a JVM's fatal error from the faults that it takes as a matter of routine.
package crash

import (
	"regexp"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Diagnoser implements vm.CrashReader.
type Diagnoser struct {
	Process *process.Process
	Libjvm  *process.Module
	Tables  *vmstructs.Tables
	Meta    *meta.Metadata
	Code    *code.Cache
	Threads *threads.List
	Frames  *stack.Frames
	// HeapBase is what compressed references count from.
	HeapBase mem.Addr
	Gaps     *model.Gaps
}

// Diagnose implements vm.CrashReader.
func (d *Diagnoser) Diagnose(stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	crash := suspected
	switch record := d.findErrorRecord(stacks); {
	case record == nil:
		if crash != nil && d.isRoutine(crash) {
			return nil
		}
		if crash != nil && crash.Cause == model.CauseAbort && crash.Message == "" {
			d.explainJNIFatalError(crash)
		}
	case record.id.isInternal():
		crash = d.internalError(record, stacks, suspected)
	default:
		// Other threads can be in the middle of routine faults, or have faulted since.
		if reported, _, _ := findSignalFrame(stacks, record.context); crash != nil && crash.Stack != reported {
			return nil
		}
		if crash != nil && d.wasRaisedAgain(crash, record) {
			crash.Handling.Delivery = model.RaisedAgain
		}
	}
	if crash == nil {
		return nil
	}
	crash.GaveUp = GivenUpFor(crash.Message)
	if thread := d.Threads.ByTID[crash.Stack.Thread.TID]; thread != nil {
		if crash.Cause == model.CauseFault && crash.Signal.HasAddr && crash.Signal.Name == "SIGSEGV" && thread.Stack.Contains(crash.Signal.Addr) {
			crash.Cause = model.CauseStackOverflow // only guard pages fault there
		}
		crash.Subject = d.methodBeingCompiled(thread)
		d.explainLateThread(crash, thread)
	}
	d.explainForeignCall(crash)
	return crash
}

// isRoutine reports whether a fault that the VM has not reported is in the hands of its own signal
// handler. It takes faults for null checks, safepoint polls, stack probes and safe reads.
func (d *Diagnoser) isRoutine(crash *vm.Crash) bool {
	if !crash.Signal.Fault {
		return false
	}
	frames := crash.Stack.Frames
	signalFrame := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Signal != nil && f.Signal.Signal.Fault })
	if fatal := crash.Stack.Thread.Fatal; signalFrame < 0 || fatal != nil && (fatal.Fault || fatal.SenderPID == d.Process.OwnPID) {
		return false // the handler did not save the process
	}
	if signalFrame == 0 { // the handler is returning
		return true
	}
	if d.Libjvm.Contains(frames[signalFrame-1].Regs.PC) {
		return true
	}
	// Another library's handler may be about to pass the fault on, or have done so.
	passesOn := slices.ContainsFunc(frames[:signalFrame], d.RunsOwnCode) || signalFrame+1 < len(frames) && frames[signalFrame+1].Code != nil
	return passesOn && !d.Process.CPU.SleepsInSystemCall(d.Process.Memory, &crash.Stack.Thread.Regs)
}

func (d *Diagnoser) internalError(record *errorRecord, stacks []vm.Stack, suspected *vm.Crash) *vm.Crash {
	explained, thrown := record.failure().Explain()
	crash := &vm.Crash{Crash: explained, Stack: d.failingStack(record, stacks)}
	if crash.Stack == nil {
		if suspected == nil {
			d.Gaps.Add("the thread on which the JVM failed", model.Because(crash.Message, "the JVM's hs_err file names it"))
			return nil
		}
		crash.Stack = suspected.Stack
	}
	if fatal := crash.Stack.Thread.Fatal; fatal != nil && fatal.SenderPID == d.Process.OwnPID {
		crash.Signal = *fatal
	}
	frames := crash.Stack.Frames
	crash.Frame = d.callerOfReporting(frames)
	if allocating := slices.IndexFunc(frames, stack.IsJava); thrown && allocating >= 0 {
		crash.Frame = allocating
	}
	return crash
}

func (d *Diagnoser) failingStack(record *errorRecord, stacks []vm.Stack) *vm.Stack {
	tid := d.Threads.TIDOf(d.Process.Memory.Reader(), record.thread)
	if i := slices.IndexFunc(stacks, func(walked vm.Stack) bool { return walked.Thread.TID == tid }); i >= 0 {
		return &stacks[i]
	}
	return nil
}

// reportingFunction matches the linker names of the functions through which the VM reports an error.
var reportingFunction = regexp.MustCompile(`^_ZN7VMError|^_ZL?\d+report_`)

// callerOfReporting returns the frame that found the error. If libjvm has no symbols, it is the youngest frame in libjvm.
func (d *Diagnoser) callerOfReporting(frames []unwind.Frame) int {
	caller := max(0, slices.IndexFunc(frames, func(f unwind.Frame) bool { return d.Libjvm.Contains(f.Regs.PC) }))
	for i := range frames[:max(0, len(frames)-1)] {
		if stack.IsJava(frames[i]) {
			break
		}
		if symbol, ok := d.Libjvm.SymbolAt(frames[i].LookupPC()); ok && reportingFunction.MatchString(symbol.Name) {
			caller = i + 1
		}
	}
	return caller
}

type compilerLayout struct {
	Environment mem.Offset `vm:"CompilerThread::_env"`
	Task        mem.Offset `vm:"ciEnv::_task"`
	Method      mem.Offset `vm:"CompileTask::_method"`
}

var compilerThreadName = regexp.MustCompile(`^(C[12]|JVMCI(-native)?) CompilerThread\d+$`)

// methodBeingCompiled returns the method on which a compiler thread is working, or "".
func (d *Diagnoser) methodBeingCompiled(thread *threads.Java) string {
	var l compilerLayout
	if vmstructs.Bind(d.Tables, &l) != nil || !compilerThreadName.MatchString(thread.Described.Name) {
		return ""
	}
	r := d.Process.Memory.Reader()
	task := r.Ptr(r.Ptr(thread.Addr.Add(l.Environment)).Add(l.Task))
	method, err := d.Meta.Method(r.Ptr(task.Add(l.Method)))
	if err != nil { // it is between two tasks
		return ""
	}
	return method.String()
}
