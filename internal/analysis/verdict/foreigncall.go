package verdict

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// foreignCall is a call of native code through a binding, such as JNA or P/Invoke. Its zero value is none.
type foreignCall struct {
	// entry is the oldest function above the glue, or nil. It is another than the one that was called, if that ended in a jump.
	entry *model.Frame
	// callee is the name that the binding gives for the function, or "".
	callee string
}

// foreignCallIn finds the call by which frames[method] came to the youngest native frames. Method is negative if there is none.
func foreignCallIn(frames []*model.Frame, method int) (call foreignCall) {
	native := nativeCount(frames)
	if native == 0 || native == len(frames) {
		return call
	}
	entry := lastBefore(frames, native)
	if entry >= 0 && frames[entry].Origin == model.OriginRuntime {
		return call
	}
	if method < 0 {
		method = len(frames)
	}
	glued, declared := false, frames[native]
	for _, frame := range frames[entry+1 : method] {
		glued = glued || frame.Role == model.RoleGlue
		if frame.Callee != "" && (glued || frame.NativeMethod || frame.Origin == model.OriginApplication) {
			call.callee = frame.Callee
		}
		if frame.Managed() && frame.Role != model.RoleGlue && frame.Callee == "" { // older glue is another call's
			break
		}
	}
	switch {
	case call.callee != "" || !declared.NativeMethod || declared.Role == model.RoleGlue:
	case glued && declared.Origin == model.OriginApplication: // JNA's direct mapping
		call.callee = declared.Function
	case glued, declared.Origin == model.OriginApplication && entry >= 0 && frames[entry].Origin == model.OriginSystem:
		return foreignCall{callee: declared.BriefName()} // the method's own function is glue, or has left no frame
	}
	if entry >= 0 && (glued || call.callee != "") {
		call.entry = frames[entry]
	}
	return call
}

// addTo adds the function that was called to the younger frames that a summary names.
func (c foreignCall) addTo(chain []*model.Frame) []*model.Frame {
	called := &model.Frame{Kind: model.FrameNative, Function: c.callee}
	last := chain[len(chain)-1]
	listed := last == c.entry || c.entry != nil && last.Function != "" && last.Function == c.entry.Function // as in a recursion
	switch {
	case len(chain) == 1 && chain[0].Elided && chain[0].Module == "" && c.callee != "":
		return []*model.Frame{{Kind: model.FrameNative, Function: c.callee + " or a function that it calls"}}
	case c.entry != nil && c.entry.Origin == model.OriginSystem && c.callee != "" && (c.entry.Function == "" || isVariant(c.entry, c.callee)):
		if listed || len(chain) == 1 && chain[0].Function == "" && chain[0].Module == c.entry.Module {
			return append(chain[:len(chain)-1], called)
		}
	case c.entry != nil && c.entry.Function != "" && (c.callee == "" || isVariant(c.entry, c.callee)):
		if called = c.entry; listed {
			return chain
		}
	case c.callee == "":
		return chain
	}
	return append(chain, called)
}

// isVariant reports whether a frame runs the function that a binding names. The C library has forms such as
// __strlen_evex and _IO_new_fclose, and a binding may spell read_meter as readMeter.
func isVariant(frame *model.Frame, callee string) bool {
	name := frame.PublicName()
	return strings.EqualFold(strings.ReplaceAll(name, "_", ""), strings.ReplaceAll(callee, "_", "")) ||
		frame.Origin == model.OriginSystem && (strings.HasPrefix(name, callee+"_") || strings.HasSuffix(name, "_"+callee))
}

// withCalleeOfGlue is framesAtFault, but where a function has ended the process for a call from glue, it begins with that call.
// Where glue has jumped to a bad address, it begins with the caller that asked for that.
func withCalleeOfGlue(crash *model.Crash) []*model.Frame {
	frames, thread := framesAtFault(crash), crash.Thread
	if len(crash.Thrown) > 0 || len(frames) == 0 || frames[0].Role != model.RoleGlue && (frames[0].Managed() || isFunction(frames[0])) || *thread.AtFault == 0 {
		return frames
	}
	if callee := thread.Frames[*thread.AtFault-1]; callee.Origin == model.OriginSystem && !crash.Signal.Fault ||
		crash.Failure != nil && isOwnFunction(callee) {
		return slices.Concat([]*model.Frame{callee}, frames)
	}
	if crash.Signal.Access == arch.AccessExecute && frames[0].Kind == model.FrameNative && frames[0].Role == model.RoleGlue {
		if caller := slices.IndexFunc(frames, func(f *model.Frame) bool { return isFunction(f) || isWritten(f) }); caller > 0 && frames[caller].Managed() {
			return frames[caller:]
		}
	}
	return frames
}

// blameCallers names the native function that made a call, and what led to it. Where that has left no frame, a binding may name it.
func blameCallers(frames []*model.Frame) string {
	for len(frames) > 1 && frames[0].Origin == model.OriginSystem && frames[1].Origin == model.OriginSystem { // qsort says more than its helpers
		frames = frames[1:]
	}
	if first := frames[0]; first.Callee != "" {
		frames = slices.Concat([]*model.Frame{{Kind: model.FrameNative, Function: first.Callee}}, frames)
	} else if first := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Role != model.RoleGlue }); first > 0 {
		return blameCallers(frames[first:])
	}
	return blame(frames, true)
}
