package crash

import (
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
)

// explainInterop adds what the calls between managed and native code tell of a crash.
func (d *Diagnoser) explainInterop(crash *vm.Crash) {
	frames := crash.Stack.Frames
	// Managed code keeps alive what it calls, so only a function pointer leads to code that was freed.
	if slices.ContainsFunc(frames, func(f unwind.Frame) bool { at := callstack.SiteOf(&f); return at != nil && at.Unit.Freed }) {
		crash.Callback = &model.FreedCallback{Kind: model.CallbackDelegate}
	} else if crash.Frame < len(frames) {
		crash.Misuse = freedResult(frames[crash.Frame:])
	}
}

// freedResult recognises a P/Invoke that failed as it freed the string which its function returned. It may be nil.
func freedResult(frames []unwind.Frame) *model.Misuse {
	frames = frames[len(engine.NativeFrames(frames)):]
	if len(frames) < 2 {
		return nil
	}
	helper, wrapper := callstack.SiteOf(&frames[0]), callstack.SiteOf(&frames[1])
	if helper == nil || wrapper == nil || !helper.Unit.IsNamed("__icall_wrapper_mono_marshal_free") {
		return nil
	}
	misuse := &model.Misuse{Kind: model.MisuseFreedResult, Function: wrapper.Unit.Callee()}
	for _, declaration := range wrapper.Unit.PInvokes() {
		r := wrapper.Unit.Metadata().Reader()
		signature := r.MethodSig(r.MethodDef(declaration).Signature)
		if signature.Return == nil || signature.Return.Kind != cil.KindString {
			return nil
		}
		// The wrapper also frees the copies of such arguments.
		misuse.Likely = misuse.Likely || slices.ContainsFunc(signature.Params, func(t *cil.Type) bool { return t.Kind == cil.KindString || !t.Kind.IsPrimitive() })
	}
	if misuse.Function == "" {
		return nil
	}
	return misuse
}
