package activity

import (
	"slices"

	"corewalk/internal/model"
)

// position picks the frames that say best where a thread is. With none of the program's own, the library's
// is the youngest that tells one wait from another. In a thread with no managed frames, a native library of the
// runtime's, such as its debugger agent, stands for the program.
func position(thread *model.Thread) (own, library int) {
	if thread.AtFault != nil {
		return *thread.AtFault, model.NoFrame
	}
	method := slices.IndexFunc(thread.Frames, (*model.Frame).Managed)
	if own, library = inOwnNativeMethod(thread.Frames, method); own != model.NoFrame {
		return own, library
	}
	telling := model.NoFrame
	for i, frame := range thread.Frames {
		switch {
		case method >= 0 && !frame.Managed(), frame.Kind == model.FrameSignal, frame.Kind == model.FrameStub, frame.Role == model.RoleGlue:
			continue
		case frame.Origin != model.OriginSystem && (frame.Origin != model.OriginLibrary || !frame.Managed()) && frame.Wrapper == "":
			return i, library
		case telling == model.NoFrame && !frame.Primitive:
			telling = i
		}
		library = i
	}
	return model.NoFrame, telling
}

// inOwnNativeMethod is position for a thread inside a native method of the program's, which is frames[method].
func inOwnNativeMethod(frames []*model.Frame, method int) (own, library int) {
	if library = model.NoFrame; method < 0 || !frames[method].NativeMethod || frames[method].Origin == model.OriginLibrary {
		return model.NoFrame, model.NoFrame
	}
	for i, frame := range frames[:method] {
		switch {
		case frame.Origin == model.OriginSystem:
			library = i
		case frame.Origin == model.OriginRuntime || frame.Kind != model.FrameNative:
			library = model.NoFrame
		case frame.Function != "":
			return i, library
		default:
			return method, library
		}
	}
	return model.NoFrame, model.NoFrame
}
