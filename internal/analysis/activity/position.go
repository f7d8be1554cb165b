package activity

import (
	"slices"
	"strings"

	"corewalk/internal/model"
)

// position picks the frames that say best where a thread is: the program's own call, and the library's or dependency's
// function that it called.
func position(thread *model.Thread) (own, library int) {
	caller, library := lastOutsideLibrary(thread)
	if caller == model.NoFrame || thread.AtFault != nil {
		return caller, library
	}
	if own = OwnCall(thread.Frames, caller); own == caller {
		return caller, library
	}
	return own, entry(thread.Frames, own)
}

// OwnCall returns the index of the program's own call that led to those of a dependency, which begin at from. Failing that it returns from.
func OwnCall(frames []*model.Frame, from int) int {
	calls := programCalls(frames, from)
	if at := youngestOwn(calls); at > 0 {
		return calls[at].index
	}
	return from
}

// call is a managed frame of the program's or of a dependency.
type call struct {
	*model.Frame
	index int
	// calledBack says that the class library called it.
	calledBack bool
}

// programCalls lists those from an index on. It lists none if one's provenance is not known, since that may be the program's own.
func programCalls(frames []*model.Frame, from int) (calls []call) {
	for i := from; i < len(frames); i++ {
		switch frame := frames[i]; {
		case !frame.Managed():
		case frame.Origin == model.OriginLibrary && len(calls) > 0:
			calls[len(calls)-1].calledBack = true
		case !frame.InProgram():
		case frame.Provenance == "":
			return nil
		default:
			calls = append(calls, call{Frame: frame, index: i})
		}
	}
	return calls
}

// youngestOwn returns the index of the program's youngest call, or -1 if all are of dependencies.
// The best evidence on the stack says who the program's vendor is. Its other modules count too, wherever they came from.
func youngestOwn(calls []call) int {
	found := slices.IndexFunc(calls, func(c call) bool { return c.Provenance == model.ProvenanceOwn })
	if found < 0 {
		found = pluginEntry(calls)
	}
	if found < 0 {
		found = slices.IndexFunc(calls, isMain)
	}
	if found <= 0 || model.Vendor(calls[found].Class) == "" {
		return found
	}
	vendor := model.Vendor(calls[found].Class)
	return slices.IndexFunc(calls, func(c call) bool { return model.Vendor(c.Class) == vendor })
}

func isMain(c call) bool { return c.Provenance == model.ProvenanceMain }

// pluginEntry returns the youngest call into a plug-in from outside, or -1. A plug-in calls its libraries itself,
// while its own code is called by the host, or through the class library's reflection or threads.
func pluginEntry(calls []call) int {
	hosted := len(calls)
	if slices.ContainsFunc(calls, isMain) { // what started the host's thread is the host's, whichever loader it came by
		for calls[hosted-1].Provenance == model.ProvenancePlugin {
			hosted--
		}
	}
	for i, c := range calls[:hosted] {
		if c.Provenance == model.ProvenancePlugin && (c.calledBack || i+1 == len(calls) || calls[i+1].Provenance != model.ProvenancePlugin) {
			return i
		}
	}
	return -1
}

// entry returns the function that frames[own] called. Where that only passes the call on to a namesake, as a
// facade or a proxy does, it is the one that does the work.
func entry(frames []*model.Frame, own int) int {
	entry := model.NoFrame
	for i, frame := range slices.Backward(frames[:own]) {
		switch {
		case !frame.Managed(), frame.Role == model.RoleGlue, frame.Wrapper != "" && !frame.NativeMethod:
		case entry == model.NoFrame, frame.Function == frames[entry].Function && frame.Origin == frames[entry].Origin:
			entry = i
		default:
			return entry
		}
	}
	return entry
}

// lastOutsideLibrary returns the youngest frame of the program or its dependencies, and the call that it made. With none of the program's own, the library's
// is the youngest that tells one wait from another. In a thread with no managed frames, a native library of the
// runtime's, such as its debugger agent, stands for the program.
func lastOutsideLibrary(thread *model.Thread) (own, library int) {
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
		case frame.Role == model.RoleRunsTasks: // older calls only started the worker
			return model.NoFrame, telling
		case isGoRuntime(frame) && slices.ContainsFunc(thread.Frames[i:], isGoProgram):
		case frame.Origin != model.OriginSystem && (frame.Origin != model.OriginLibrary || !frame.Managed()) && frame.Wrapper == "":
			return i, library
		case telling == model.NoFrame && !frame.Primitive:
			telling = i
		}
		library = i
	}
	return model.NoFrame, telling
}

// inOwnNativeMethod is lastOutsideLibrary for a thread inside a native method of the program's, which is frames[method].
func inOwnNativeMethod(frames []*model.Frame, method int) (own, library int) {
	if library = model.NoFrame; method < 0 || !frames[method].NativeMethod || frames[method].Origin == model.OriginLibrary {
		return model.NoFrame, model.NoFrame
	}
	for i, frame := range frames[:method] {
		switch {
		case frame.Origin == model.OriginSystem, isGoRuntime(frame):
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

// isGoRuntime reports whether a call is of Go's runtime, which is linked into every library written in Go. All of
// its threads sleep in the same function, whether they are idle or wait inside a call of the program's.
func isGoRuntime(frame *model.Frame) bool {
	return frame.Kind == model.FrameNative && strings.HasPrefix(frame.Function, "runtime.")
}

// isGoProgram goes by the package in a name. Those of C and C++ have no dot.
func isGoProgram(frame *model.Frame) bool {
	return frame.Kind == model.FrameNative && strings.Contains(frame.Function, ".") && !isGoRuntime(frame)
}
