package verdict

import (
	"slices"

	"corewalk/internal/model"
)

// blame names the frame at fault, and the callers that make it the program's business: its first native function outside the
// C library and the runtime, the function that was called through a binding, its first managed method with code of its own,
// and the program's call if that method is a dependency's.
// Callers come with their lines, and so does a frame that requested the end.
func blame(frames []*model.Frame, requested bool) string {
	method := blamedMethod(frames)
	chain := blamedFunctions(frames, method >= 0)
	if method != 0 {
		chain = withNamedCaller(foreignCallIn(frames, method).addTo(chain), frames)
	}
	if method > 0 {
		// A method with the function's own name most likely only wraps it, so its caller matters too.
		chain = append(chain, frames[method])
		callee := chain[len(chain)-2]
		wraps := callee.Function == frames[method].Function || callee.BriefName() == frames[method].BriefName()
		if caller := blamedMethod(frames[method+1:]); caller >= 0 && wraps && !frames[0].Managed() {
			chain = append(chain, frames[method+1+caller])
		}
	}
	var named []*model.Frame
	var names []string
	for i, frame := range chain {
		switch {
		case i == len(chain)-1 || frame.Line > 0 && (i > 0 || requested):
			named, names = append(named, frame), append(names, frame.NameAndSource())
		case frame.BriefName() != chain[i+1].BriefName(): // overloads read alike
			named, names = append(named, frame), append(names, frame.BriefName())
		}
	}
	return endWithOwnCall(named, names, ownCaller(frames, method))
}

// blamedMethod returns the index of the first method that someone wrote, the application's before the class library's, or -1.
func blamedMethod(frames []*model.Frame) int {
	if method := slices.IndexFunc(frames, func(f *model.Frame) bool { return isWritten(f) && f.Origin != model.OriginLibrary }); method >= 0 {
		return method
	}
	return slices.IndexFunc(frames, isWritten)
}

func isWritten(f *model.Frame) bool {
	return f.Managed() && !f.NativeMethod && f.Wrapper == "" && f.Role != model.RoleGlue && f.Callee == ""
}

// blamedFunctions returns the first frame and, if that is the platform's, the program's native function that led to it.
func blamedFunctions(frames []*model.Frame, hasMethod bool) []*model.Frame {
	native := frames[:nativeCount(frames)]
	// The runtime's copy loops are assembly with no name, and the native method that they serve says more.
	if len(native) == 2 && len(frames) > 2 && frames[2].NativeMethod && native[0].Function == "" && native[1].Function != "" &&
		native[0].Origin == model.OriginRuntime && native[1].Origin == model.OriginRuntime {
		return []*model.Frame{native[1]}
	}
	function := slices.IndexFunc(native, func(f *model.Frame) bool { return isFunction(f) && !f.InPlatform() })
	if function < 0 && !hasMethod {
		function = slices.IndexFunc(native, func(f *model.Frame) bool { return isFunction(f) && f.Origin != model.OriginSystem })
	}
	if function <= 0 {
		return []*model.Frame{frames[0]}
	}
	// Below an entry point, the runtime's own functions tell a reader less than which one was misused.
	if entry := lastBefore(frames, function); entry >= 0 && frames[entry].Role == model.RoleRuntimeEntry {
		return []*model.Frame{frames[entry], frames[function]}
	}
	return []*model.Frame{frames[0], frames[function]}
}

// nativeCount returns the number of frames above the first managed one.
func nativeCount(frames []*model.Frame) int {
	if count := slices.IndexFunc(frames, (*model.Frame).Managed); count >= 0 {
		return count
	}
	return len(frames)
}

// isFunction leaves out glue, and code that is in no library, as JNR generates it.
func isFunction(f *model.Frame) bool {
	return f.Kind == model.FrameNative && f.Role != model.RoleGlue && (f.Module != "" || f.Function != "")
}

// lastBefore returns the index of the oldest function that is younger than frames[caller], or -1.
func lastBefore(frames []*model.Frame, caller int) int {
	for i, frame := range slices.Backward(frames[:caller]) {
		if isFunction(frame) {
			return i
		}
	}
	return -1
}
