package findings

import (
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// callbackFreed finds native code that called back through a function pointer whose code had been freed.
func callbackFreed(e *Evidence) []Finding {
	crash, thread := e.Crash, e.Crash.Thread
	if thread == nil || thread.AtFault == nil {
		return nil
	}
	finding := Finding{Kind: model.FindingCallbackFreed, Threads: []*model.Thread{thread}, Bearing: ClearsPlace}
	frames := thread.Frames
	freed := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.Role == model.RoleFreedCallback })
	switch {
	case crash.Callback == nil:
		evidence := "libffi faulted on its own record of the callback, before it reached the program's code"
		if freed = brokenClosure(crash); crash.Site.InFreedCode {
			freed, evidence = *thread.AtFault, "the thread ran a freed block of the executable memory in which callbacks are kept"
		}
		if freed < 0 || e.Target.Runtime == nil {
			return nil
		}
		finding.Summary = "probably a callback that was collected or freed"
		finding.Evidence = []string{evidence}
		finding.Next = "keep a reference to the callback's object, as in a field, for as long as native code may call it"
	case crash.Callback.Kind == model.CallbackDelegate:
		finding.Summary = "a delegate that was given to native code and then collected"
		if freed > 0 && frames[freed-1].Managed() && frames[freed-1].Wrapper == "" {
			finding.Summary = "a delegate for " + frames[freed-1].ShortName() + " that was given to native code and then collected"
		}
		finding.Evidence = []string{"the runtime freed the delegate's code with it; native code that holds its function pointer does not keep it alive"}
		finding.Next = "keep the delegate in a field or a GCHandle for as long as native code may call it"
	default:
		finding.Summary = "a freed upcall stub"
		finding.Evidence = []string{"a stub is freed when its arena is closed, or is collected if it is an automatic one"}
		finding.Next = "keep the arena that was given to Linker.upcallStub open and reachable for as long as native code may call the stub"
	}
	if crash.Callback != nil && crash.Callback.Likely {
		finding.Summary = "probably " + finding.Summary
	}
	if freed >= 0 {
		finding.Callers = frames[freed+1:]
		if own := slices.IndexFunc(finding.Callers, (*model.Frame).InProgram); own >= 0 {
			finding.Frame = finding.Callers[own]
		}
	}
	return []Finding{finding}
}

// brokenClosure returns the frame at which native code entered a closure of libffi, if the fault came before that called anything else.
// Its entry is not exported, unlike the functions through which a program calls out. The result is -1 for any other crash.
func brokenClosure(crash *model.Crash) int {
	// An older libffi leaves no frame of ffi_call, so a call of a wild function through it would look alike.
	if !crash.Signal.Fault || crash.Cause == model.CauseStackOverflow || crash.Signal.Access == arch.AccessExecute {
		return -1
	}
	frames, fault := crash.Thread.Frames, *crash.Thread.AtFault
	caller := fault
	for caller < len(frames) && frames[caller].Kind == model.FrameNative && frames[caller].Role == model.RoleGlue {
		caller++
	}
	if caller == fault || caller == len(frames) || frames[caller].Kind != model.FrameNative || frames[caller].Module == "" || frames[caller].Origin == model.OriginRuntime {
		return -1
	}
	if entry := frames[caller-1].Function; entry != "" && !strings.HasPrefix(entry, "ffi_closure_") || entry == "ffi_closure_free" || entry == "ffi_closure_alloc" {
		return -1
	}
	return caller - 1
}
