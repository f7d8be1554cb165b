package mono

import (
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

const failFast = "System.Environment.FailFast"

// explainFailFast recognises an abort that managed code asked for. The caller of FailFast is at fault.
func (s *Snapshot) explainFailFast(crash *vm.Crash) bool {
	frames := crash.Stack.Frames
	first := crash.Frame + len(nativeRun(frames[crash.Frame:]))
	caller := first
	for caller < len(frames) && runs(&frames[caller], failFast) {
		caller++
	}
	if caller == first {
		return false
	}
	crash.Cause, crash.Request, crash.Frame = model.CauseAssertion, "Environment.FailFast", min(caller, len(frames)-1)
	// Each overload has the message first. The frames also hold strings that earlier calls left behind.
	for i := first; i < caller && crash.Message == ""; i++ {
		message, ok := s.process.CPU.Argument(s.memory, siteOf(&frames[i]).unit.Code.Start, &frames[i].Regs, 0)
		if ok && s.isInstance(message, "System.String") {
			crash.Message, _ = s.loader.String(s.memory.Reader(), message, maxMessage)
		}
	}
	return true
}

// runs reports whether a frame runs the method of this full name.
func runs(frame *unwind.Frame, name string) bool {
	at := siteOf(frame)
	if at == nil {
		return false
	}
	method, _ := at.unit.Method()
	return method != nil && method.FullName() == name
}
