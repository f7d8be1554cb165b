package crash

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// RunsOwnCode implements vm.CrashReader.
func (d *Diagnoser) RunsOwnCode(frame unwind.Frame) bool { return d.Libjvm.Contains(frame.LookupPC()) }

// Routine implements vm.CrashReader. It makes the tests that the VM's own handler makes.
func (d *Diagnoser) Routine(crash *vm.Crash) model.RoutineFault {
	signal := crash.Signal
	if crash.Frame >= len(crash.Stack.Frames) || !crash.Stack.Frames[crash.Frame].Interrupted {
		return ""
	}
	frame := &crash.Stack.Frames[crash.Frame]
	pc, generated := frame.Regs.PC, d.Code.Contains(frame.Regs.PC)
	switch {
	case signal.IsMemory() && d.isSafeFetch(pc):
		return model.RoutineSafeRead
	case !generated:
	case signal.Name == "SIGFPE" && !signal.IsFloatTrap() && d.checksDivisor(pc):
		return model.RoutineZeroDivisor
	case signal.Name != "SIGSEGV" || !signal.HasAddr || signal.Access == arch.AccessExecute:
	case d.isNull(signal.Addr) && d.isCPUProbe(pc):
		return model.RoutineCPUProbe
	case d.isNull(signal.Addr) && d.checksNull(pc):
		return model.RoutineNullCheck
	case d.isStackBang(crash.Stack.Thread.TID, frame, signal.Addr):
		return model.RoutineStackCheck
	case signal.Access != arch.AccessWrite && d.isPoll(frame, signal.Addr):
		return model.RoutinePoll
	}
	return ""
}

// wasRaisedAgain reports whether a handler raised a fault's signal for Java code that the walk did not reach. The VM's
// report can overflow the small stack of such a handler, and a further signal then overwrites the fault's own record.
func (d *Diagnoser) wasRaisedAgain(crash *vm.Crash, record *errorRecord) bool {
	signal, frames, l := crash.Signal, crash.Stack.Frames, d.Threads.Layout
	if !signal.SentByProcess() || signal.Name != "SIGSEGV" && signal.Name != "SIGFPE" || crash.Stack.Err == nil || slices.ContainsFunc(frames, stack.IsJava) {
		return false
	}
	r := d.Process.Memory.Reader()
	return int64(r.I32(record.thread.Add(l.State))) == l.InJava && r.Err() == nil
}

func (d *Diagnoser) pageOf(addr mem.Addr) mem.Addr {
	const usualPage = 4096
	return addr.AlignDown(mem.Offset(cmp.Or(d.Process.Auxv[process.AuxPageSize], usualPage)))
}

// isNull includes the page to which a compressed null expands.
func (d *Diagnoser) isNull(addr mem.Addr) bool {
	return d.pageOf(addr) == 0 || d.pageOf(addr) == d.HeapBase
}

func (d *Diagnoser) checksNull(pc mem.Addr) bool {
	if d.Code.Interpreter.Contains(pc) {
		return true
	}
	blob, err := d.Code.BlobAt(pc)
	switch {
	case err != nil:
		return false
	case blob.Compiled == nil: // these read the class of a call's receiver
		return blob.Name == "vtable chunks" || strings.HasSuffix(blob.Name, " adapters")
	case pc < blob.FrameComplete, blob.Compiled.Method.Native && blob.Compiled.Method.Class.Name == "java.lang.invoke.MethodHandle":
		return true // and so do a method's entry and the code that links a handle
	default:
		return d.isImplicitCheck(blob, pc)
	}
}

func (d *Diagnoser) checksDivisor(pc mem.Addr) bool {
	if codelet := d.Code.Interpreter.CodeletAt(pc); codelet != nil {
		return slices.Contains([]string{"idiv", "irem", "ldiv", "lrem"}, codelet.Name)
	}
	blob, err := d.Code.BlobAt(pc)
	return err == nil && blob.Compiled != nil && d.isImplicitCheck(blob, pc)
}

func (d *Diagnoser) isImplicitCheck(blob *code.Blob, pc mem.Addr) bool {
	_, listed := d.Code.ImplicitHandler(blob, pc)
	return listed
}

// isStackBang reports whether generated code reached below its stack pointer, into the guard pages of its own stack.
func (d *Diagnoser) isStackBang(tid int, frame *unwind.Frame, addr mem.Addr) bool {
	thread := d.Threads.ByTID[tid]
	sp, known := d.Process.CPU.StackPointer(&frame.Regs)
	return known && thread != nil && thread.Stack.Contains(addr) && addr < sp
}

// isPoll knows the page up to JDK 15. Later releases keep it to themselves, but poll it only at safepoints.
func (d *Diagnoser) isPoll(frame *unwind.Frame, addr mem.Addr) bool {
	compiled, ok := frame.Code.(*stack.Compiled)
	if !ok {
		return false
	}
	var l struct {
		Page mem.Addr `vm:"os::_polling_page"`
	}
	if vmstructs.Bind(d.Tables, &l) == nil {
		if page := d.Process.Memory.Metadata().Reader().Ptr(l.Page); page != 0 {
			return d.pageOf(addr) == page
		}
	}
	// Exact is not set where the bytes before the poll happen to look like a call.
	const test, testWithPrefix = "\x85", "\x41\x85"
	oopMap, _ := d.Code.OopMapAt(compiled.Blob, frame.Regs.PC)
	tests := prefix.Any(string(d.Process.Memory.Reader().Bytes(frame.Regs.PC, len(testWithPrefix))), test, testWithPrefix)
	return (compiled.Exact || oopMap != nil && tests && d.Process.CPU.Name == "amd64") && addr != 0 && addr == d.pageOf(addr)
}

// isCPUProbe reports whether pc is in the stub that faults on purpose, to see whether vector registers survive a signal.
func (d *Diagnoser) isCPUProbe(pc mem.Addr) bool {
	blob, err := d.Code.BlobAt(pc)
	return err == nil && (blob.Name == "get_cpu_info_stub" || blob.Name == "VM_Version stub")
}

// isSafeFetch knows the stubs of older releases by name, and the functions of newer ones by name or by their code on x86-64.
func (d *Diagnoser) isSafeFetch(pc mem.Addr) bool {
	if d.Libjvm.Contains(pc) {
		const fetch32, fetchWord = "\x8b\x07\xc3\x89\xf0\xc3", "\x48\x8b\x07\xc3\x48\x89\xf0\xc3"
		symbol, _ := d.Libjvm.SymbolAt(pc)
		instructions := string(d.Process.Memory.Reader().Bytes(pc, len(fetchWord)))
		return strings.Contains(symbol.Name, "SafeFetch") || instructions == fetchWord || strings.HasPrefix(instructions, fetch32)
	}
	blob, err := d.Code.BlobAt(pc)
	if err != nil {
		return false
	}
	routine, _ := d.Code.RoutineAt(blob, pc)
	return strings.HasPrefix(routine.Name, "SafeFetch")
}
