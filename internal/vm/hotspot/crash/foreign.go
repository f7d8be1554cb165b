package crash

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/libc"
)

// explainForeignCall adds what the calls between Java and native code tell of a crash.
func (d *Diagnoser) explainForeignCall(crash *vm.Crash) {
	frames := crash.Stack.Frames
	if crash.Frame >= len(frames) {
		return
	}
	for i := range frames {
		if freed, ok := frames[i].Code.(*stack.FreedUpcall); ok {
			crash.Callback = &model.FreedCallback{Kind: model.CallbackUpcallStub, Likely: !freed.Whole}
			return
		}
	}
	d.nameDowncall(frames, crash.Frame)
	crash.Misuse = d.jniMisuse(crash)
}

// nameDowncall gives the stub below the frame at fault the name of the function that it called.
func (d *Diagnoser) nameDowncall(frames []unwind.Frame, fault int) {
	i := fault + max(0, slices.IndexFunc(frames[fault:], func(f unwind.Frame) bool { return f.Code != nil }))
	stub, ok := frames[i].Code.(*stack.Stub)
	if !ok || stub.Name != origin.DowncallStub {
		return
	}
	for _, target := range d.Frames.DowncallTargets(frames, i) {
		if stub.Callee = libc.FunctionName(d.Process, target); stub.Callee != "" {
			return
		}
	}
}
