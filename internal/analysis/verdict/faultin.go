package verdict

import (
	"slices"

	"corewalk/internal/model"
)

// faultIn says whose instruction faulted. Code of the runtime that a program calls mostly faults
// for what it was given, so that is never called the runtime's own.
func faultIn(crash *model.Crash, runtime *model.Runtime) string {
	thread := crash.Thread
	if thread == nil || crash.Handling.Delivery == model.RaisedAgain || thread.AtFault == nil || crash.Signal.Name == "" || crash.Signal.Name == "SIGABRT" {
		return ""
	}
	frames, terms := thread.Frames[*thread.AtFault:], runtime.TermsOrDefault()
	_, signal, _ := splitAtSignal(frames)
	switch fault := frames[0]; {
	case fault.FoundBy == model.FoundByAnchor && *thread.AtFault == 0: // the frames above it are lost
		return ""
	case signal != nil:
		return "in a signal handler"
	case fault.NativeMethod && *thread.AtFault > 0: // a log can lack the function that implements it
		return "in native code called from " + terms.Caller
	case fault.Managed() && fault.Approximate:
		return "in compiled " + terms.Code + ": that method's, or that of a call inlined into it"
	case fault.Managed():
		return "in " + terms.Code
	case fault.Kind == model.FrameStub:
		return "in generated code" + calledFrom(thread, frames, terms)
	case fault.Origin == model.OriginRuntime:
		return "in the " + terms.Noun + calledFrom(thread, frames, terms)
	case fault.Kind == model.FrameNative && slices.ContainsFunc(frames, (*model.Frame).Managed):
		return "in native code called from " + terms.Caller
	default:
		return ""
	}
}

func calledFrom(thread *model.Thread, frames []*model.Frame, terms model.Terms) string {
	i := slices.IndexFunc(frames, func(f *model.Frame) bool { return !f.InPlatform() })
	switch {
	case i < 0, thread.Err != nil && frames[i].FoundBy == model.FoundByAnchor: // the true caller may be among the lost frames
		return ""
	case frames[i].Managed():
		return ", called from " + terms.Caller
	case frames[i].Kind == model.FrameNative:
		return ", called from native code"
	default:
		return ""
	}
}
